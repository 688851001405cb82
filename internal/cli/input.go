package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

func (s *Session) buildReaderOptions() reader.Options {
	f := &s.flags
	options := reader.Options{
		Hints: f.buildHints(), Skip: int(f.skip), MaxRecord: int(f.maxRecord), Lists: s.ListMode, Remote: &s.remote,
		Schema: f.sourceSchema, SkipFooter: int(f.skipFooter), KeepEmpty: f.keepEmpty, KeepSpaces: f.keepSpaces,
		RepeatedHeader: f.repeatedHeader, DeferAmbiguity: s.relaysToNextStage(),
		Union: f.union, FileColumn: f.fileColumn, Trailer: s.Trailer,
		OnList: s.remote.addListedServers, Alias: loadDroppedFileAlias(),
		Targets: &s.ownTargets, JSONLinesAsText: s.acceptsJSONLines,
		WorkDir: f.workDir, Verbatim: s.Verbatim, RefuseEmpty: s.RequiresRecords && !f.target.AllowEmpty,
		Notice: func(text string) { fmt.Fprintf(os.Stderr, "%s: %s\n", s.command.Name, text) },
	}
	if f.output == "" || f.output == "-" {
		options.Output, _ = os.Stdout.Stat()
	}
	// A verbatim source has header and footer records of other widths, so its router checks the body.
	options.CheckFieldCount = !s.Verbatim && s.NeedsFieldCount()
	options.AllowRagged = f.target.AllowRagged
	if s.rejects != nil {
		options.Rejects = s.rejects
	}
	options.Hints.NoTitle = s.HasFlag("skip") && f.skip == 0
	if f.indirect {
		options.Lists = reader.Indirect
	} else if f.direct {
		options.Lists = reader.Direct
	}
	return options
}

// OpenInput opens the operands as one source.
func (s *Session) OpenInput() (*reader.Reader, error) {
	return s.trackReader(reader.Open(s.Context, s.Operands, s.buildReaderOptions()))
}

// OpenInputParts is OpenInput for a command that reads its inputs concurrently.
func (s *Session) OpenInputParts() (*reader.Reader, error) {
	return s.trackReader(reader.OpenParts(s.Context, s.Operands, s.buildReaderOptions()))
}

// trackReader registers r for statistics, progress and cleanup, unless err is set. It returns its arguments.
func (s *Session) trackReader(r *reader.Reader, err error) (*reader.Reader, error) {
	if err == nil {
		s.addSourceAccess(r)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.readers = append(s.readers, r)
		s.trackHeaderGuess(r)
	}
	return r, err
}

// MaxRecord returns the value of --max-record.
func (s *Session) MaxRecord() int { return int(s.flags.maxRecord) }

// OpenFileIterator opens the operands for a command that processes each file separately and writes no
// records. It also returns the sink for --rejects, or nil.
func (s *Session) OpenFileIterator() (*reader.FileIterator, record.Rejecter, error) {
	var err error
	s.flagSet.Visit(func(f *pflag.Flag) {
		switch name := f.Name; {
		case strings.HasPrefix(name, "out-"), name == "header-text", name == "footer-text", name == "append", name == "union", name == "file-column":
			err = NewUsageError(fmt.Sprintf("--%s does not apply to a description of files", name), "")
		}
	})
	if err != nil {
		return nil, nil, err
	}
	s.limitsAccess = true // the report contains values from the inputs
	options := s.buildReaderOptions()
	files, err := reader.NewFileIterator(s.Context, s.Operands, options)
	_, err = s.trackReader(files.Reader(), err)
	return files, options.Rejects, err
}
