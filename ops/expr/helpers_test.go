package expr_test

import (
	"context"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// A blockSource returns all its records in one block.
type blockSource struct {
	table *record.Table
	data  []byte
}

// openSource returns a source for text, which starts with a header.
func openSource(text string) *blockSource {
	found, err := detect.InferTable("in", []byte(text), record.Hints{Header: record.HasHeader, NoTitle: true})
	if err != nil {
		panic(err)
	}
	return &blockSource{found.Table, []byte(text[found.Start:])}
}

func (s *blockSource) Table() *record.Table { return s.table }

func (s *blockSource) Next(b *record.Block) error {
	b.Reset()
	if len(s.data) == 0 {
		return io.EOF
	}
	b.Data, s.data = append(b.Data, s.data...), nil
	b.Ends, _ = s.table.ScanRecords(b.Ends, b.Data)
	b.Origin = record.Origin{Name: "in", Line: 2, OneLinePerRecord: true}
	return nil
}

// A lastColumnSink collects the last value of each record.
type lastColumnSink struct {
	table  *record.Table
	values []string
}

func (s *lastColumnSink) Begin(t *record.Table) error {
	s.table = t
	return nil
}

func (s *lastColumnSink) Write(b *record.Block) error {
	for i := range b.Len() {
		fields := s.table.SplitRecord(b.Record(i))
		s.values = append(s.values, string(s.table.Unquote(fields[len(fields)-1], new([]byte))))
	}
	return nil
}

const functionsFile = "# A library, as Windows saves it.\r\n" +
	"private half(x) = x\r\n  / 2 # over two lines\r\n" +
	"public Quarter(x) = :UDF.half(half(x))\r\n" +
	"away(x) = IIF(x < 0, -x, x)\r\n" +
	"second(a, b) = b\r\n"

func newTestScope() expr.Scope {
	scope := expr.Scope{
		Params:    expr.Params{"TEN": "10", "WORD": "it's", "NONE": "", "SINCE": "2024-02-01"},
		Functions: new(expr.Library), MaxValue: 1 << 16, Now: time.Date(2024, 5, 6, 7, 8, 9, 0, time.UTC),
	}
	if err := scope.Functions.Read("lib.ff", functionsFile); err != nil {
		panic(err)
	}
	return scope
}

// evaluate returns the value of expression for each row of src.
func evaluate(src *blockSource, expression string, variables ...string) ([]string, error) {
	value, err := expr.Parse(expression)
	if err != nil {
		return nil, err
	}
	m := ops.Map{Threads: 1, Scope: newTestScope(), Assignments: []expr.Assignment{{Name: "result", Value: value}}}
	for _, text := range variables {
		v, err := expr.ParseAssignment(text)
		if err != nil {
			return nil, err
		}
		m.Variables = append(m.Variables, v)
	}
	var out lastColumnSink
	_, err = m.Run(context.Background(), src, &out)
	return out.values, err
}

// assertValues asserts that each case's expression produces its expected values, which are joined with |.
func assertValues(t *testing.T, table string, cases [][2]string) {
	t.Helper()
	for _, c := range cases {
		values, err := evaluate(openSource(table), c[0])
		if actual := strings.Join(values, "|"); err != nil || actual != c[1] {
			t.Errorf("%s gives %q (%v), expected %q", c[0], actual, err, c[1])
		}
	}
}

// peopleCSV has quotes, a non-ASCII character, two date formats, nulls and a 38-digit number.
const peopleCSV = "id,name,n,z,iso,us,none,big\r\n" +
	"007,\"Ann, B\",-7.50,0,2024-01-31,01/31/2024,,99999999999999999999999999999999999999\r\n" +
	"8,café,3,1,2024-02-29 13:05:00,02/03/2024,,1\r\n"
