package record

import "github.com/ffkit/ffkit/internal/ascii"

// ValueOptions control how a table's values are interpreted. They are not encoded in the stream, so they
// apply only within one command.
type ValueOptions struct {
	Nulls      []string         // tokens that mean null, in addition to the empty value
	KeepSpaces bool             // the outer spaces of an unquoted field are part of its value
	KeepEmpty  bool             // a row whose fields are all empty is a record
	Decimal    DecimalSeparator // zero means that it is inferred from each column's sample

	// MixedSources is set if records may come from files with different delimiters.
	MixedSources bool

	// Schema is the source's schema, or nil. A target of the same command uses it to write
	// the source's format.
	Schema *Schema
	// DeclaredColumns maps the table's column names to the schema's columns.
	DeclaredColumns map[string]Column
	// HasRealNames is set if the source's header is known not to be generated, even if its names look generated.
	HasRealNames bool
	// HeaderGuess is set if detection could not tell whether the source has a header.
	HeaderGuess *HeaderGuess
	// FieldCountChecked is set if the source rejects records with the wrong number of fields, so a sink can skip that check.
	FieldCountChecked bool
	// Rejects receives the bad rows. If it is nil, the first bad row is an error.
	Rejects Rejecter
}

// HasDefaultValueRules reports whether DecodeField is equivalent to Unquote.
func (t *Table) HasDefaultValueRules() bool { return len(t.Nulls) == 0 && !t.KeepSpaces }

// DecodeField is like [Layout.Unquote], but also applies Nulls and KeepSpaces. It returns nil for a null token.
func (t *Table) DecodeField(raw []byte, scratch *[]byte) []byte {
	value := t.Unquote(raw, scratch)
	for _, null := range t.Nulls {
		if string(value) == null {
			return nil
		}
	}
	if t.KeepSpaces && len(value) == len(ascii.TrimSpaces(raw)) {
		return raw
	}
	return value
}
