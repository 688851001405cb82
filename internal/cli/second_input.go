package cli

import (
	"slices"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A SecondInput holds the flags for the master of a join or the table of a lookup.
type SecondInput struct {
	Name, Schema string
	Keys         []record.Key
}

// DefineFlags defines the flags of the second input. role is its name in the help, and keys receives --key.
func (w *SecondInput) DefineFlags(set *pflag.FlagSet, role string, keys *[]record.Key) {
	set.StringVar(&w.Name, "with", "", "read the "+role+" from `FILE`, which may be a glob or a URL")
	set.VarP((*Keys)(keys), "key", "k", "match on `COLUMN[:MODIFIER...]`; repeat it, or use commas")
	set.Var((*Keys)(&w.Keys), "with-key", "use `COLUMNS` as the "+role+"'s key, if the names differ from --key")
	set.StringVar(&w.Schema, "with-schema", "", "read the "+role+"'s layout and columns from the schema `FILE`")
}

// SecondInputHelp is the help paragraph on how --with is read.
const SecondInputHelp = `--with is read with the same delimiter, quote, encoding, header, null and decimal flags
as the input. --widths, --schema, --skip and similar flags apply only to the input.`

// OpenSecondInput opens w, and returns its reader options as a cache stamp. If strict is set, a bad row
// fails the run; otherwise it is handled like a bad row of the input.
func (s *Session) OpenSecondInput(w SecondInput, strict bool) (_ *reader.Reader, stamp string, err error) {
	if w.Name == "" {
		return nil, "", NewUsageError("no second file", "name it with --with FILE")
	}
	if w.Name == "-" && (len(s.Operands) == 0 || slices.Contains(s.Operands, "-")) {
		return nil, "", NewUsageError("--with and the input cannot both be standard input", "")
	}
	f, inputOptions := &s.flags, s.buildReaderOptions()
	options := reader.Options{
		MaxRecord: inputOptions.MaxRecord, Lists: reader.Direct, Remote: inputOptions.Remote, KeepSpaces: inputOptions.KeepSpaces,
		CheckFieldCount: inputOptions.CheckFieldCount, AllowRagged: inputOptions.AllowRagged,
		WorkDir: inputOptions.WorkDir, Notice: inputOptions.Notice, Output: inputOptions.Output, Targets: inputOptions.Targets, Alias: inputOptions.Alias,
	}
	if !strict && inputOptions.Rejects != nil {
		options.Rejects = record.RejectCounter{Next: inputOptions.Rejects, Count: &s.secondInputRejectCount}
	}
	switch {
	case w.Schema != "":
		options.Schema, err = format.LoadSchema(w.Schema)
	case f.inputLayout.schemaPath == "" && !f.sourceSchema.IsFixedWidth() && !f.lines && (f.sourceSchema == nil || !f.sourceSchema.NoEOL):
		options.Schema, options.Hints = f.sourceSchema, f.buildHints()
	case f.sourceSchema != nil && f.inputLayout.schemaPath == "":
		options.Schema = &record.Schema{Nulls: f.sourceSchema.Nulls, Decimal: f.sourceSchema.Decimal}
	}
	if err != nil {
		return nil, "", err
	}
	options.RepeatedHeader = inputOptions.RepeatedHeader
	s.secondInput, err = reader.Open(s.Context, []string{w.Name}, options)
	if err != nil {
		return nil, "", err
	}
	s.trackHeaderGuess(s.secondInput)
	s.addSourceAccess(s.secondInput)
	return s.secondInput, formatCacheStamp(options), nil
}
