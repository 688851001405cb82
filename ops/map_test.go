package ops_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

// A rejectDiscardingSource discards its bad rows.
type rejectDiscardingSource struct{ *source }

func (s rejectDiscardingSource) Table() *record.Table {
	t := s.source.Table()
	t.Rejects = record.Discard{}
	return t
}

func parseAssignments(t *rapid.T, texts ...string) (all []expr.Assignment) {
	for _, text := range texts {
		a, err := expr.ParseAssignment(text)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, a)
	}
	return all
}

func TestFilterIsTheSameAtAnyBlockSize(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rows := drawRows(t)
		running, invert := rapid.Bool().Draw(t, "running"), rapid.Bool().Draw(t, "invert")
		condition := "1 / (number % 5) < 0 OR word < 'w2'"
		if running {
			condition = "CUME(number) % 2 = 0 AND (" + condition + ")"
		}
		var expected []string
		total := 0
		for _, r := range rows {
			reached := !running || (total+r.number)%2 == 0
			if reached && r.number%5 == 0 {
				continue
			}
			total += r.number
			if (reached && (r.number < 0 || r.word < "w2")) != invert {
				expected = append(expected, r.text)
			}
		}
		filter := ops.Filter{Resources: drawResources(t, ""), Condition: parseAssignments(t, "c = "+condition)[0].Value, Invert: invert}
		checkRun(t, filter, rejectDiscardingSource{drawSource(t, rows)}, expected)
	})
}

// Some rows fail in an expression and others exceed the record length. Neither kind may change a variable.
func TestMapIsTheSameAtAnyBlockSize(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		rows, running := drawRows(t), rapid.Bool().Draw(t, "running")
		m := ops.Map{Resources: drawResources(t, ""), MaxValue: 200, Assignments: parseAssignments(t,
			"loud = UPPER(word)", "rest = 100 % (number % 7)", "pad = RPAD(loud, IIF(number % 11 = 1, 200, 1))")}
		if running {
			m.Variables = parseAssignments(t, "before = last", "last = word || ''", "sum = sum + number")
			m.Assignments = append(m.Assignments, parseAssignments(t, "run = before || ' ' || sum || ' ' || CUME(1)")...)
		}
		var expected []string
		before, sum := "", 0
		for _, r := range rows {
			if r.number%7 == 0 || r.number%11 == 1 {
				continue
			}
			text := fmt.Sprintf("%s,%s,%d,W", strings.TrimSuffix(r.text, "\n"), strings.ToUpper(r.word), 100%(r.number%7))
			sum += r.number
			if running && len(expected) == 0 {
				text += fmt.Sprintf(`," %d 1"`, sum)
			} else if running {
				text += fmt.Sprintf(",%s %d %d", before, sum, len(expected)+1)
			}
			expected = append(expected, text+"\n")
			before = r.word
		}
		checkRun(t, m, rejectDiscardingSource{drawSource(t, rows)}, expected)
	})
}

// The output of one row may exceed a worker's buffer. One bad output record must still reject the whole row.
func TestUnpivotOfLongRowsIsAtomic(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		widths := rapid.SliceOfN(rapid.SampledFrom([]int{1, 2, 299_000, 299_990}), 1, 4).Draw(t, "widths")
		var rows []row
		var expected []string
		for _, width := range widths {
			rows = append(rows, row{text: fmt.Sprintf("%d,a,b,long enough\n", width)})
			for _, value := range []string{"word,a", "note,b", "place,long enough"} {
				if width < 299_990 {
					expected = append(expected, strings.Repeat("x", width)+","+value+"\n")
				}
			}
		}
		m := ops.Map{
			Resources: drawResources(t, ""), MaxValue: 300_000,
			Assignments: parseAssignments(t, "number = LPAD('', number, 'x')"), Unpivot: []string{"word", "note", "place"},
		}
		checkRun(t, m, rejectDiscardingSource{drawSource(t, rows)}, expected)
	})
}

// A variable disables the copy-only fast path, so the general path serves as the reference.
func TestCopyFastPathMatchesGeneralPath(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		field := rapid.SampledFrom([]string{"", " ", "x", " y", `""`, `"a,b"`, "\"two\nlines\"", "1\r2", strings.Repeat("long", 9)})
		text := "a,b,c,d\n"
		for range rapid.IntRange(1, 40).Draw(t, "rows") {
			text += strings.Join(rapid.SliceOfN(field, 4, 4).Draw(t, "fields"), ",") + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")
		}
		keep := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d"}), 1, 4, rapid.ID).Draw(t, "keep")
		run := func(m ops.Map) *lineTrackingSink {
			src, err := reader.OpenNamed(t.Context(), "in.csv", reader.Options{Stdin: strings.NewReader(text), Hints: record.Hints{Delimiter: ',', Header: record.HasHeader}})
			if err != nil {
				t.Fatal(err)
			}
			defer src.Close()
			dst := new(lineTrackingSink)
			if _, err := m.Run(t.Context(), src, dst); err != nil {
				t.Fatal(err)
			}
			return dst
		}
		actual, expected := run(ops.Map{Keep: keep}), run(ops.Map{Keep: keep, Variables: parseAssignments(t, "v = 1")})
		if !slices.Equal(actual.records, expected.records) || !slices.Equal(actual.lines, expected.lines) {
			t.Fatalf("got %q from the lines %v, expected %q from %v", actual.records, actual.lines, expected.records, expected.lines)
		}
	})
}

type lineTrackingSink struct {
	sink
	lines []int64
}

func (s *lineTrackingSink) Write(b *record.Block) error {
	for i := range b.Len() {
		s.lines = append(s.lines, b.Line(i))
	}
	return s.sink.Write(b)
}
