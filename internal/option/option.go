// Package option lets a library message refer to an option without knowing how the user sets it. A Go
// program sees the name in the Go API. The command layer substitutes its flags with [SetNamer].
package option

// An ID identifies an option. Its value is what a message calls it in the Go API.
type ID string

// The options that messages refer to: those of sources, targets, operations and servers.
const (
	Delimiter       ID = "Schema.Delimiter"
	Quote           ID = "Schema.Quote"
	Escape          ID = "Schema.Escape"
	Encoding        ID = "Schema.Encoding"
	Null            ID = "Schema.Nulls"
	Widths          ID = "Schema.Columns"
	Schema          ID = "reader.Options.Schema"
	RecordLength    ID = "Schema.Length"
	AllowShort      ID = "Schema.Ragged"
	DecimalPoint    ID = "record.DecimalPoint"
	DecimalComma    ID = "record.DecimalComma"
	HasHeader       ID = "record.HasHeader"
	NoHeader        ID = "record.NoHeader"
	Lines           ID = "reader.Options.Hints.Lines"
	RepeatedHeader  ID = "reader.Options.RepeatedHeader"
	Skip            ID = "reader.Options.Skip"
	SkipFooter      ID = "reader.Options.SkipFooter"
	MaxRecord       ID = "reader.Options.MaxRecord"
	Indirect        ID = "reader.Indirect"
	Direct          ID = "reader.Direct"
	Union           ID = "reader.Options.Union"
	AllowEmptyInput ID = "reader.Options.RefuseEmpty = false"
	FileColumn      ID = "reader.Options.FileColumn"
	Rejects         ID = "reader.Options.Rejects"
	MaxRejects      ID = "the limit of ops.NewRejects"

	Output         ID = "a target of writer.Create"
	AllowEmpty     ID = "writer.Options.AllowEmpty"
	AllowRagged    ID = "the AllowRagged option"
	Append         ID = "writer.Options.Append"
	HeaderText     ID = "writer.Options.HeaderText"
	FooterText     ID = "writer.Options.FooterText"
	OutFormat      ID = "Shape.Kind"
	OutSchema      ID = "Shape.Schema"
	OutDelimiter   ID = "Shape.Schema.Delimiter"
	OutEncoding    ID = "Shape.Schema.Encoding"
	OutEscape      ID = "Shape.Schema.Escape"
	OutNull        ID = "Shape.Schema.Nulls"
	OutHeader      ID = "Shape.Schema.Header"
	OutEOL         ID = "Shape.Schema.EOL"
	OutDecimalMark ID = "Shape.Schema.Decimal"
	RawCopy        ID = "a byte copy"
	InferSchema    ID = "ops.Profile"

	CacheSize      ID = "Resources.CacheSize"
	WorkDir        ID = "the WorkDir option"
	Key            ID = "the Keys option"
	WithKey        ID = "the second input's keys"
	Group          ID = "the Groups option"
	Expression     ID = "the Outputs option"
	Name           ID = "the Name option"
	End            ID = "Sequence.End"
	Cycle          ID = "Sequence.Cycle"
	SequenceGroups ID = "Sequence.Groups"
	Reset          ID = "the Reset option"
	State          ID = "the State option"
	Batch          ID = "Aggregate.Batch"
	Keep           ID = "Map.Keep"
	Drop           ID = "Map.Drop"
	Rename         ID = "Map.Rename"
	Unpivot        ID = "Map.Unpivot"
	Top            ID = "Rank.Top"
	On             ID = "Lookup.On"
	OnMultiple     ID = "Lookup.OnMultiple"
	RequireMatch   ID = "Lookup.RequireMatch"
	Default        ID = "Lookup.Default"
	PartitionCount ID = "the number of partitions"
	By             ID = "Partition.By"
	Bounds         ID = "Partition.Bounds"
	Param          ID = "expr.Scope.Params"
	ParamFile      ID = "a parameter file"
	ParamSection   ID = "the section of a parameter file"
	Functions      ID = "the functions of expr.Scope"
	ListFunctions  ID = "expr.Families"
	Recover        ID = "recovery"

	Identity   ID = "ftp.Options.Identity"
	KnownHosts ID = "ftp.Options.KnownHosts"
	CAFile     ID = "ftp.Options.CAFile"
	Timeout    ID = "ftp.Options.Timeout"
	NoRename   ID = "ftp.Options.NoRename"
	Password   ID = "ftp.Options.Password"
)

var namer func(ID) string

// SetNamer makes messages call each option what getName returns. It must be called before any
// goroutine uses the library.
func SetNamer(getName func(ID) string) { namer = getName }

// String returns the name by which the user knows the option.
func (id ID) String() string {
	if namer == nil {
		return string(id)
	}
	return namer(id)
}

// WithValue returns the option as the user would set it to value.
func (id ID) WithValue(value string) string {
	if namer == nil {
		return id.String() + " = " + value
	}
	return id.String() + " " + value
}
