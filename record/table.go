package record

import (
	"cmp"
	"slices"
	"strconv"
)

// A Table describes a stream of records. The zero Table is a stream of zero bytes.
type Table struct {
	Layout
	ValueOptions
	Name    string   // the first input's name in error messages
	Header  []byte   // the raw header, with its line end; nil if there is none
	Columns []string // from the header, or generated
	Sample  Block    // the first records, from which date and number formats are inferred; may be replaced but not modified

	// PlainLinesReason explains why detection chose plain lines. It appears in the error for an unknown column.
	PlainLinesReason string
	// LayoutUnknown is set on plain lines that may be a table. The next stage detects the layout.
	LayoutUnknown bool
	// OmitHeader is set if the columns have names but a target must not write a header.
	OmitHeader bool

	source *Table       // for a derived table, the table whose sample describes the columns of the same names
	cache  *sampleCache // nil disables caching
}

// NewTable returns the table that has the given header, which ends with a line end.
func NewTable(l Layout, header []byte) *Table {
	t := &Table{Layout: l, Header: slices.Clone(header), cache: new(sampleCache)}
	var scratch []byte
	for _, raw := range l.SplitRecord(header) {
		t.Columns = append(t.Columns, string(l.Unquote(raw, &scratch)))
	}
	t.HasRealNames = !IsGeneratedHeader(t.Columns)
	return t
}

// NewHeaderless returns a table with no header, whose columns have generated names.
func NewHeaderless(l Layout, width int) *Table {
	if l.IsPlainLines() {
		return &Table{Layout: l, Columns: []string{LineColumn}}
	}
	t := &Table{Layout: l, cache: new(sampleCache)}
	for i := range width {
		t.Columns = append(t.Columns, "_"+strconv.Itoa(i+1))
	}
	return t
}

// IsEmpty reports whether the stream has neither header nor records.
func (t *Table) IsEmpty() bool { return len(t.Columns) == 0 }

// IsWrappedLines reports whether the table is plain lines encoded as one CSV column.
func (t *Table) IsWrappedLines() bool {
	return !t.IsPlainLines() && len(t.Columns) == 1 && t.Columns[0] == LineColumn
}

// WithHeader returns the equivalent table with a header: plain lines become one CSV
// column, and a missing header is generated.
func (t *Table) WithHeader() *Table {
	if t.IsEmpty() || t.Header != nil && !t.IsPlainLines() {
		return t
	}
	named := &Table{Layout: t.Layout, ValueOptions: t.ValueOptions, Name: t.Name, Columns: t.Columns, source: cmp.Or(t.source, t)}
	if t.IsPlainLines() {
		named.Layout = t.CSV()
	}
	named.Header = named.FormatHeader(named.AppendValue)
	return named
}

// FormatHeader returns a header record for the table's columns. It calls appendName to encode each name.
func (t *Table) FormatHeader(appendName func(dst, name []byte) []byte) []byte {
	var header []byte
	for i, name := range t.Columns {
		if i > 0 {
			header = append(header, t.Delimiter)
		}
		header = appendName(header, []byte(name))
	}
	if len(header) == 0 {
		header = []byte(`""`)
	}
	return append(header, t.EOL.String()...)
}

// Derive returns an operation's output table, which has the given header and the options of t.
func (t *Table) Derive(header []byte) *Table {
	derived := NewTable(t.WithHeader().Layout, header)
	derived.Name, derived.ValueOptions, derived.source = t.Name, t.ValueOptions, cmp.Or(t.source, t)
	return derived
}

// ExtendColumns returns a derived table with names appended to the columns. The existing header bytes are preserved.
func (t *Table) ExtendColumns(names ...string) *Table {
	named := t.WithHeader()
	text, eol := named.SplitEOL(named.Header)
	header := slices.Clone(text)
	for _, name := range names {
		header = named.AppendValue(append(header, named.Delimiter), []byte(name))
	}
	return t.Derive(append(header, eol...))
}

// BuildHeader returns a header record that contains names, in layout l.
func (l Layout) BuildHeader(names []string) []byte {
	return (&Table{Layout: l, Columns: names}).FormatHeader(l.AppendValue)
}

// SourceDelimiter returns the delimiter of the file that t was read from, or zero for fixed width and for a
// delimiter of several bytes. It differs from t.Delimiter if the reader converted the file to CSV.
func (t *Table) SourceDelimiter() byte {
	if t.Schema.IsFixedWidth() || t.Schema.HasCustomDialect() {
		return t.Schema.GetDelimiterByte()
	}
	return t.Delimiter
}
