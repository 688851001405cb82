package ops_test

import (
	"fmt"
	"io"
	"math/big"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

// A valueSource supplies a table of one column in blocks of recordsPerBlock.
type valueSource struct {
	values                     []string
	recordsPerBlock, readCount int
}

func (s *valueSource) Table() *record.Table {
	return record.NewTable(record.Layout{Delimiter: ','}, []byte("v\n"))
}

func (s *valueSource) Next(b *record.Block) error {
	b.Reset()
	b.Origin.Line = int64(s.readCount + 2)
	b.Origin.OneLinePerRecord = true
	for ; s.readCount < len(s.values) && b.Len() < s.recordsPerBlock; s.readCount++ {
		b.Append([]byte(s.values[s.readCount] + "\n"))
	}
	if b.Len() == 0 {
		return io.EOF
	}
	return nil
}

func computeProfile(values []string) (expected ops.ColumnSummary) {
	nonNull := slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" })
	expected.NullCount = int64(len(values) - len(nonNull))
	if len(nonNull) == 0 {
		return expected
	}
	var numbers []*big.Rat
	var dates []string
	for _, v := range nonNull {
		integerPart, fraction, _ := strings.Cut(strings.TrimPrefix(v, "-"), ".")
		if n, ok := new(big.Rat).SetString(v); ok && (len(integerPart) == 1 || integerPart[0] != '0') {
			numbers = append(numbers, n)
			expected.Scale = max(expected.Scale, len(fraction))
		} else if _, err := time.Parse(time.DateOnly, v); err == nil {
			dates = append(dates, v)
		}
	}
	expected.Type, expected.Min, expected.Max = record.TextColumn, slices.Min(nonNull), slices.Max(nonNull)
	if len(dates) == len(nonNull) {
		expected.Type = record.DateColumn
	} else if len(numbers) == len(nonNull) {
		slices.SortFunc(numbers, (*big.Rat).Cmp)
		expected.Min, expected.Max = numbers[0].FloatString(expected.Scale), numbers[len(numbers)-1].FloatString(expected.Scale)
		expected.Type = record.IntegerColumn
		if expected.Scale > 0 {
			expected.Type = record.DecimalColumn
		}
	}
	return expected
}

func TestProfileMatchesReference(t *testing.T) {
	t.Parallel()
	patterns := []string{
		``, `-?[1-9][0-9]{0,3}`, `-?[1-9][0-9]{17,24}`, `-?[1-9]\.[0-9]{1,3}`, `0[0-9]{1,2}`, `[g-k]{1,3}`,
		`20[0-9]{2}-0[1-9]-[12][1-9]`,
	}
	rapid.Check(t, func(t *rapid.T) {
		kinds := rapid.SliceOfN(rapid.SampledFrom(patterns), 1, 3).Draw(t, "kinds")
		values := rapid.SliceOfN(rapid.StringMatching(strings.Join(kinds, "|")), 0, 60).Draw(t, "values")
		profile := ops.Profile{Threads: rapid.IntRange(1, 3).Draw(t, "threads"), Rows: 4}
		summary, err := profile.Run(t.Context(), &valueSource{values: values, recordsPerBlock: rapid.IntRange(1, 20).Draw(t, "block")})
		if err != nil {
			t.Fatal(err)
		}
		formatSummary := func(c ops.ColumnSummary) string { return fmt.Sprintf("%q %d %q %q", c.Type, c.NullCount, c.Min, c.Max) }
		if actual, expected := formatSummary(summary.Columns[0]), formatSummary(computeProfile(values)); actual != expected {
			t.Fatalf("got %s, expected %s", actual, expected)
		}
		if first := slices.Concat(summary.FirstRows...); summary.RecordCount != int64(len(values)) || !slices.Equal(first, values[:min(4, len(values))]) {
			t.Fatalf("%d records that start %q", summary.RecordCount, first)
		}
	})
}

// A reported format must parse every value, or the generated schema would reject its own file.
func TestProfileReportsOnlyFormatsThatParseEveryDate(t *testing.T) {
	t.Parallel()
	const iso = `2024-01-[12][1-8]([T ]1[0-9]:30(:15(\.[0-9]{1,12})?)?(Z|\+01|-01:30|\+0100| UTC)?)?`
	rapid.Check(t, func(t *rapid.T) {
		values := append(rapid.SliceOfN(rapid.StringMatching(iso), 2, 5).Draw(t, "values"), "2024/1/5")
		summary, err := ops.Profile{}.Run(t.Context(), &valueSource{values: values, recordsPerBlock: 10})
		if err != nil {
			t.Fatal(err)
		}
		yearFirst := record.CommonDateFormats()[0]
		all := !slices.ContainsFunc(values, func(v string) bool {
			_, ok := yearFirst.Parse([]byte(v))
			return !ok
		})
		if c := summary.Columns[0]; all != slices.Equal(c.Formats, []*record.DateFormat{yearFirst}) {
			t.Fatalf("the type is %s %v, and YYYY-MM-DD reads all is %v", c.Type, c.Formats, all)
		}
	})
}

func TestBadRowsKeepsTheLowestLines(t *testing.T) {
	t.Parallel()
	bad := ops.BadRows{MaxErrors: 3}
	var lines []int64
	for _, line := range []int64{9, 4, 12, 7, 2, 30} {
		if err := bad.Reject(record.BadRow{Error: &record.Error{Line: line}}); err != nil {
			t.Fatal(err)
		}
	}
	for _, recordErr := range bad.FirstErrors {
		lines = append(lines, recordErr.Line)
	}
	if bad.Count != 6 || !slices.Equal(lines, []int64{2, 4, 7}) {
		t.Errorf("%d rows, the first on lines %v", bad.Count, lines)
	}
}
