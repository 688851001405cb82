package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// layoutFlags holds the flags that define a source or a target: a schema file, and overrides to apply to it.
type layoutFlags struct {
	schemaPath string
	overrides  []func(*record.Schema) error
}

// defineOverride defines a flag that modifies the schema. Its value is validated when the flag is parsed.
func (l *layoutFlags) defineOverride(set *pflag.FlagSet, name, shorthand, usage string, apply func(s *record.Schema, text string) error) *pflag.Flag {
	set.FuncP(name, shorthand, usage, func(text string) error {
		l.overrides = append(l.overrides, func(s *record.Schema) error { return apply(s, text) })
		err := apply(new(record.Schema), text)
		if recordErr, ok := errors.AsType[*record.Error](err); ok && recordErr.Hint != "" {
			return fmt.Errorf("%s; %s", recordErr.Cause, recordErr.Hint)
		}
		return err
	})
	return set.Lookup(name)
}

// defineBoolOverride is defineOverride for a boolean flag.
func (l *layoutFlags) defineBoolOverride(set *pflag.FlagSet, name, usage string, apply func(s *record.Schema, on bool)) {
	set.BoolFunc(name, usage, func(text string) error {
		on, off := text == "true" || text == "yes", text == "false" || text == "no"
		if !on && !off {
			return errors.New("expected true or false")
		}
		l.overrides = append(l.overrides, func(s *record.Schema) error {
			apply(s, on)
			return nil
		})
		return nil
	})
}

// defineCommonFlags defines the flags that sources and targets share. usage maps each unprefixed name to its description.
func (l *layoutFlags) defineCommonFlags(set *pflag.FlagSet, prefix, shorthand string, usage map[string]string) {
	l.defineOverride(set, prefix+"delimiter", shorthand, usage["delimiter"], func(s *record.Schema, text string) (err error) {
		if s.IsFixedWidth() {
			s.Length, s.NoEOL = 0, false
		}
		s.Delimiter, err = format.ParseDelimiter(text)
		return err
	})
	l.defineOverride(set, prefix+"escape", "", usage["escape"], func(s *record.Schema, text string) (err error) {
		s.Escape, err = format.ParseCharacter(text)
		return err
	}).NoOptDefVal = `\`
	l.defineOverride(set, prefix+"encoding", "", usage["encoding"], func(s *record.Schema, text string) error {
		s.Encoding = text
		_, err := charset.Lookup(text)
		return err
	})
	l.defineOverride(set, prefix+"null", "", usage["null"], func(s *record.Schema, text string) error {
		s.Nulls = append([]string{text}, s.Nulls...)
		return nil
	})
	l.defineOverride(set, prefix+"widths", "", usage["widths"], func(s *record.Schema, text string) (err error) {
		s.Name = "--" + prefix + "widths"
		s.Columns, err = format.ParseWidths(text)
		return err
	})
	set.StringVar(&l.schemaPath, prefix+"schema", "", usage["schema"])
}

// buildSchema returns the schema that the flags define, or nil if none of them is set.
func (l *layoutFlags) buildSchema() (s *record.Schema, err error) {
	if l.schemaPath != "" {
		s, err = format.LoadSchema(l.schemaPath)
	} else if len(l.overrides) > 0 {
		s = new(record.Schema)
	}
	for _, override := range l.overrides {
		if err == nil {
			err = override(s)
		}
	}
	return s, err
}

func (f *sharedFlags) defineInputLayoutFlags(set *pflag.FlagSet) {
	l := &f.inputLayout
	set.BoolVar(&f.hasHeader, "has-header", false, "treat the first record as the column names")
	set.BoolVar(&f.noHeader, "no-header", false, "treat the first record as data")
	set.Func("repeated-header", "`ACTION` for a row that equals the header, as in concatenated files: drop or keep", func(text string) error {
		f.repeatedHeader = reader.RepeatedHeaderPolicy(text)
		if f.repeatedHeader != reader.DropRepeatedHeader && f.repeatedHeader != reader.KeepRepeatedHeader {
			return errors.New("expected drop or keep")
		}
		return nil
	})
	set.BoolVar(&f.lines, "lines", false, "read plain lines, with no fields and no quoting")
	l.defineCommonFlags(set, "", "d", map[string]string{
		"delimiter": "split fields at `TEXT`, or tab (default: detected)",
		"escape":    "treat the character after `CHAR` as literal",
		"encoding":  "decode from the character set `NAME`, such as windows-1252, utf-16 or IBM037",
		"null":      "treat the value `TEXT` as null, like an empty field; may be repeated",
		"widths":    "read fixed-width fields, with widths in bytes, as in `id:4,name:10`",
		"schema":    "read the layout and the columns from the schema `FILE`, and validate every value",
	})
	l.defineOverride(set, "quote", "", "use `CHAR` as the quote character, or none", format.SetQuote)
	l.defineOverride(set, "record-length", "", "read records of `N` bytes with no line endings", func(s *record.Schema, text string) error {
		var n Count
		if n.Set(text) != nil || n == 0 || n > format.MaxRecordLength {
			return fmt.Errorf("expected a number of bytes from 1 to %d", format.MaxRecordLength)
		}
		s.Length = int(n)
		s.NoEOL = true
		return nil
	})
	l.defineBoolOverride(set, "allow-short", "allow fixed-width records without their trailing spaces", func(s *record.Schema, on bool) { s.Ragged = on })
	l.defineBoolOverride(set, "decimal-comma", "parse numbers in the format 1.234,5", func(s *record.Schema, on bool) { s.Decimal = choose(on, record.DecimalComma, 0) })
	l.defineBoolOverride(set, "decimal-point", "parse numbers in the format 1,234.5", func(s *record.Schema, on bool) { s.Decimal = choose(on, record.DecimalPoint, 0) })
	set.Var(&f.skip, "skip", "skip the first `N` records of each file")
	set.Var(&f.skipFooter, "skip-footer", "skip the last `N` records of each file")
	set.BoolVar(&f.keepEmpty, "keep-empty", false, "read a blank row as a record of nulls")
	set.BoolVar(&f.keepSpaces, "keep-spaces", false, "do not trim the spaces around unquoted values")
}

// choose returns ifTrue or ifFalse, according to condition.
func choose[T comparable](condition bool, ifTrue, ifFalse T) T {
	if condition {
		return ifTrue
	}
	return ifFalse
}

func (f *sharedFlags) defineOutputLayoutFlags(set *pflag.FlagSet) {
	l, o := &f.outputLayout, &f.target
	var kinds, descriptions []string
	for _, properties := range format.ListNamed() {
		kinds = append(kinds, string(properties.Kind))
		descriptions = append(descriptions, strings.TrimSuffix(string(properties.Kind)+", "+properties.Remark, ", "))
	}
	last := len(kinds) - 1
	set.Func("out-format", "convert to `FORMAT`: "+strings.Join(descriptions[:last], ", ")+", or "+descriptions[last], func(text string) error {
		o.Kind = format.Kind(strings.ToLower(text))
		if format.FindByKind(o.Kind) == nil {
			return fmt.Errorf("expected %s or %s", strings.Join(kinds[:last], ", "), kinds[last])
		}
		return nil
	})
	l.defineCommonFlags(set, "out-", "", map[string]string{
		"delimiter": "separate fields with `TEXT`",
		"escape":    "escape delimiters in values with `CHAR`",
		"encoding":  "encode in the character set `NAME`, such as windows-1252, utf-8-bom or IBM037",
		"null":      "write nulls as `TEXT`",
		"widths":    "write fixed-width fields, as in `id:4:right,name:10`",
		"schema":    "write the layout and the columns of the schema `FILE`, and validate every value",
	})
	l.defineOverride(set, "out-quote", "", "quote fields by `MODE`: all, needed or none", func(s *record.Schema, text string) error {
		switch quoting := format.Quoting(strings.ToLower(text)); quoting {
		case format.QuoteAll, format.QuoteNeeded:
			o.Quoting, s.NoQuote = quoting, false
		case "none":
			s.NoQuote = true
		default:
			return errors.New("expected all, needed or none")
		}
		return nil
	})
	l.defineOverride(set, "out-eol", "", "end lines with `EOL`: lf, crlf, cr, nel or none", func(s *record.Schema, text string) error {
		s.NoEOL = false
		return format.SetEOL(s, text)
	})
	l.defineOverride(set, "out-decimal-mark", "", "write numbers with the decimal `MARK`: point or comma", format.SetDecimalMark)
	l.defineBoolOverride(set, "out-last-eol", "write a line ending after the last record; =false omits it", func(s *record.Schema, on bool) { s.LastEOL = choose(on, record.Yes, record.No) })
	l.defineBoolOverride(set, "out-header", "write the column names; =false omits them", func(s *record.Schema, on bool) {
		s.Header = choose(on, record.HasHeader, record.NoHeader)
	})
	newTextSetter := func(dst **writer.Text) func(string) error {
		return func(text string) (err error) {
			*dst, err = writer.ParseText(text)
			return err
		}
	}
	set.Func("header-text", "start each target with the line `TEXT`, which may contain control totals", newTextSetter(&o.HeaderText))
	set.Func("footer-text", "end each target with the trailer `TEXT`, such as 'T,{count:06},{sum:amount}'", newTextSetter(&o.FooterText))
}

// loadLayouts builds the source and target schemas, and returns a usage error for conflicting flags.
func (s *Session) loadLayouts() (err error) {
	f := &s.flags
	for _, names := range [][]string{
		{"widths", "delimiter", "lines"}, {"widths", "schema", "lines"}, {"widths", "quote", "lines"}, {"widths", "escape", "lines"},
		{"record-length", "delimiter"}, {"decimal-comma", "decimal-point"}, {"widths", "schema", "union"},
		{"out-widths", "out-schema"}, {"out-widths", "out-delimiter"}, {"out-widths", "out-format"}, {"out-widths", "out-quote"}, {"append", "footer-text"},
	} {
		err = cmp.Or(err, s.CheckExclusive(names...))
	}
	if err = cmp.Or(err, s.RequireFlag("rejects", "max-rejects")); err != nil {
		return err
	}
	if f.sourceSchema, err = f.inputLayout.buildSchema(); err != nil {
		return err
	}
	if f.target.Schema, err = f.outputLayout.buildSchema(); err != nil {
		return err
	}
	in, out := f.sourceSchema, f.target.Schema
	f.target.FillNulls = s.HasFlag("out-null")
	switch {
	case f.rejects != "" && slices.ContainsFunc(s.Operands, func(name string) bool { return isSameRegularFile(name, f.rejects) }):
		return NewUsageError("--rejects would replace "+f.rejects+", which is also an operand", "give the rejects a file of their own")
	case in.IsFixedWidth() && in.Length > 0 && in.RecordLength() > in.Length:
		return NewUsageError(fmt.Sprintf("the columns take %d bytes, and a record has %d", in.RecordLength(), in.Length), "")
	case out != nil && f.target.Kind != "" && !f.target.Properties().IsDelimited && (s.HasFlag("out-delimiter") || s.HasFlag("out-quote") || s.HasFlag("out-escape") || s.HasFlag("out-null")):
		return NewUsageError("--out-format "+string(f.target.Kind)+" has no delimiter, quote, escape or null to choose", "")
	}
	return nil
}

func isSameRegularFile(a, b string) bool {
	first, errA := os.Stat(a)
	second, errB := os.Stat(b)
	return errA == nil && errB == nil && first.Mode().IsRegular() && os.SameFile(first, second)
}

// ReformatsRecords reports whether the flags make a target's records differ in bytes from the source's.
func (s *Session) ReformatsRecords() bool {
	f := &s.flags
	o, in := &f.target, f.sourceSchema
	changesFields := o.Kind != "" || o.Schema != nil && (len(f.outputLayout.overrides) > 1 || !s.HasFlag("out-delimiter") || o.Schema.HasCustomDialect())
	return changesFields || o.HeaderText != nil || o.FooterText != nil || f.fileColumn != "" ||
		in.HasCustomDialect() || in != nil && (len(in.Columns) > 0 || in.NoEOL)
}
