package ops_test

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(400) // the tests allocate quickly and retain little
	seeded.Main(m)
}

// A row is a record of the test table, with its parsed values.
type row struct {
	number int
	word   string
	text   string // the whole record
}

// drawRows returns 0 to 3000 rows, with few or many distinct values.
func drawRows(t *rapid.T) []row {
	random := seeded.NewRand(t)
	spread := rapid.SampledFrom([]int{1, 5, 300, 100000}).Draw(t, "spread")
	return makeRows(random, rapid.SampledFrom([]int{3000, 0, 1, 7, 200}).Draw(t, "rows"), spread)
}

func makeRows(random *rand.Rand, n, spread int) []row {
	rows := make([]row, n)
	for i := range rows {
		r := row{number: random.IntN(spread) - spread/2, word: fmt.Sprintf("w%x", random.IntN(spread))}
		quote, note := []string{"", `"`}[random.IntN(2)], []string{"x", "\"two\nlines\""}[random.IntN(2)]
		r.text = fmt.Sprintf("%d,%s%s%s,%s,%d\n", r.number, quote, r.word, quote, note, i)
		rows[i] = r
	}
	return rows
}

func listTexts(rows []row) (texts []string) {
	for _, r := range rows {
		texts = append(texts, r.text)
	}
	return texts
}

// A source supplies records in blocks of recordsPerBlock.
type source struct {
	records         []string
	recordsPerBlock int
}

func drawSource(t *rapid.T, rows []row) *source {
	return &source{listTexts(rows), rapid.SampledFrom([]int{64, 1, 3, 1000}).Draw(t, "records per block")}
}

func (s *source) Table() *record.Table {
	return record.NewTable(record.Layout{Delimiter: ','}, []byte("number,word,note,place\n"))
}

func (s *source) Next(b *record.Block) error {
	b.Reset()
	for ; b.Len() < s.recordsPerBlock && len(s.records) > 0; s.records = s.records[1:] {
		b.Data = append(b.Data, s.records[0]...)
		b.EndRecord()
	}
	if b.Len() == 0 {
		return io.EOF
	}
	return nil
}

// A sink collects records, and passes each block to onWrite if that is set.
type sink struct {
	records []string
	onWrite func(*record.Block) error
}

func (s *sink) Begin(*record.Table) error { return nil }

func (s *sink) Write(b *record.Block) error {
	for i := range b.Len() {
		s.records = append(s.records, string(b.Record(i)))
	}
	if s.onWrite != nil {
		return s.onWrite(b)
	}
	return nil
}

func drawResources(t *rapid.T, workDir string) ops.Resources {
	return ops.Resources{
		Threads:   rapid.IntRange(1, 5).Draw(t, "threads"),
		CacheSize: rapid.SampledFrom([]int64{1, 2 << 10, 40 << 10, 4 << 20}).Draw(t, "cache size"),
		WorkDir:   workDir,
	}
}

type operation interface {
	Run(context.Context, record.Source, record.Sink) (ops.Result, error)
}

// checkRun asserts that op writes the expected records, and reports whether it spilled.
func checkRun(t rapid.TB, op operation, src record.Source, expected []string) (spilled bool) {
	var actual sink
	result, err := op.Run(context.Background(), src, &actual)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(actual.records, expected) {
		t.Fatalf("got %d records, expected %d:\n%.300q\n%.300q", len(actual.records), len(expected), strings.Join(actual.records, ""), strings.Join(expected, ""))
	}
	return result.Spilled > 0
}

// checkWithSpills checks property, and asserts that at least one case spilled.
func checkWithSpills(t *testing.T, property func(*rapid.T, ops.Resources) (spilled bool)) {
	dir, spills := t.TempDir(), 0
	rapid.Check(t, func(t *rapid.T) {
		if property(t, drawResources(t, dir)) {
			spills++
		}
	})
	if spills == 0 {
		t.Error("no case spilled")
	}
}
