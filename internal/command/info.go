package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"

	"github.com/spf13/pflag"
	"golang.org/x/term"

	"github.com/ffkit/ffkit/internal/cli"
	"github.com/ffkit/ffkit/internal/command/inforeport"
	"github.com/ffkit/ffkit/internal/display"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// maxReportedBadRows limits the bad rows that the report lists for one file.
const maxReportedBadRows = 5

// infoCommand holds the flags of ffinfo.
type infoCommand struct {
	rowCount, width cli.Count
	json            bool
	schemaOut       string
}

// Info returns the definition of ffinfo.
func Info() cli.Command {
	o := infoCommand{rowCount: 5}
	return cli.Command{
		Name:     "ffinfo",
		Summary:  "Inspect and profile files: layout, column types, bad rows and first records.",
		Synopsis: "[flags] [FILE...]",
		Description: `The report shows how the other commands would read each file, and why. Types, null counts
and ranges cover the whole file. Bad rows are counted and do not fail the run. The input
is streamed.

If the detected layout is wrong, correct it with layout flags. --schema-out then saves the
layout and the columns, for use with --schema and --out-schema in any command.`,
		Examples: `ffinfo strange.dat
ffinfo --json 'drop/*.csv'
ffinfo --widths id:4,name:20 --encoding IBM037 --schema-out host.schema host.dat`,
		DefineFlags: func(set *pflag.FlagSet) {
			set.VarP(&o.rowCount, "rows", "n", "show the first `N` records")
			set.Var(&o.width, "width", "limit lines to `N` characters, or 0 for no limit (default: the terminal's width, or $COLUMNS)")
			set.BoolVar(&o.json, "json", false, "write one line of JSON for each file")
			set.StringVar(&o.schemaOut, "schema-out", "", "write the inferred schema of a single file to `TARGET`; - prints it instead of the report")
		},
		Run: o.run,
	}
}

func (o *infoCommand) run(s *cli.Session) error {
	files, rejects, err := s.OpenFileIterator()
	if err != nil {
		return err
	}
	if o.schemaOut != "" {
		return o.writeSchema(s, files, rejects)
	}
	write, err := s.OpenTextTarget("")
	if err != nil {
		return err
	}
	// An error in one file's data does not prevent the reports on the other files.
	var combinedErr error
	for reportCount := 0; ; {
		f, err := o.profileNextFile(s, files, rejects)
		if err == io.EOF {
			return combinedErr
		}
		if combinedErr != nil && err != nil {
			combinedErr = fmt.Errorf("%w\nffinfo: %w", combinedErr, err)
		}
		combinedErr = cmp.Or(combinedErr, err)
		if _, isDataError := errors.AsType[*record.Error](err); err != nil && !isDataError {
			return combinedErr
		} else if f == nil {
			continue
		}
		if err := write(o.formatReport(s, f, reportCount > 0)); err != nil {
			return err
		}
		reportCount++
	}
}

func (o *infoCommand) writeSchema(s *cli.Session, files *reader.FileIterator, rejects record.Rejecter) error {
	errMultipleFiles := cli.NewUsageError("--schema-out describes one file, and there are several", "name one; ffsrc --schema then checks the others against it")
	if len(s.Operands) > 1 {
		return errMultipleFiles
	}
	writeSchema, err := s.OpenTextTarget(o.schemaOut)
	if err != nil {
		return err
	}
	writeReport := func([]byte) error { return nil }
	if o.schemaOut != "-" || s.HasFlag("output") {
		if writeReport, err = s.OpenTextTarget(""); err != nil {
			return err
		}
	}
	f, err := o.profileNextFile(s, files, rejects)
	if err == io.EOF || err == nil && f.Table.IsEmpty() {
		return &record.Error{File: o.schemaOut, Cause: "not written, because the input has no rows", Hint: "check that the file is complete"}
	} else if err != nil {
		return err
	}
	if _, err := files.Next(record.Discard{}); err != io.EOF {
		return errMultipleFiles
	}
	return cmp.Or(writeSchema(f.FormatSchema(s.HasFlag("skip-footer"))), writeReport(o.formatReport(s, f, false)))
}

// profileNextFile reads the next input. With an error, it also returns the partial profile, if there is one.
func (o *infoCommand) profileNextFile(s *cli.Session, files *reader.FileIterator, rejects record.Rejecter) (*inforeport.File, error) {
	badRows := &ops.BadRows{MaxErrors: maxReportedBadRows, Next: rejects}
	src, err := files.Next(badRows)
	var f *inforeport.File
	if err == nil {
		f = &inforeport.File{Table: src.Table(), BadRows: badRows}
		f.Summary, err = ops.Profile{Resources: s.Resources(), Rows: int(o.rowCount)}.Run(s.Context, src)
		f.DetectionReport = src.DetectionReport
	}
	if dataErr, isDataError := errors.AsType[*record.Error](err); isDataError {
		dataErr.File = display.Escape(dataErr.File) // the name of an archive member is untrusted
		if f != nil {
			f.ReadErr = dataErr
		}
	}
	return f, err
}

// formatReport returns the report on f. If followsReport is set, a text report starts with a blank line.
func (o *infoCommand) formatReport(s *cli.Session, f *inforeport.File, followsReport bool) []byte {
	if o.json {
		return f.FormatJSON()
	}
	text := f.FormatText(o.getLineWidth(s))
	if followsReport {
		text = "\n" + text
	}
	return []byte(text)
}

// getLineWidth returns the maximum line width of the report, or zero for no limit.
func (o *infoCommand) getLineWidth(s *cli.Session) int {
	if s.HasFlag("width") || s.HasFlag("output") {
		return int(o.width)
	}
	if width, _, err := term.GetSize(int(os.Stdout.Fd())); err == nil && width > 0 {
		return width
	}
	width, _ := strconv.Atoi(os.Getenv("COLUMNS"))
	return max(width, 0)
}
