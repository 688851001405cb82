package ops_test

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/record"
)

// A sale is a record of the test table for the caching operations. An empty value is null.
type sale struct {
	key, amount, note string
	line              int
	isShort           bool // the record has too few fields
}

const (
	saleHeader = "key,amount,note,line\n"
	notANumber = "oops"
)

func formatCSVField(value string) string {
	if !strings.ContainsAny(value, `," `) {
		return value
	}
	return string(record.Layout{Delimiter: ','}.AppendValue(nil, []byte(value)))
}

// formatFields returns the record without its line ending.
func (s sale) formatFields() string {
	if s.isShort {
		return strconv.Itoa(s.line)
	}
	return s.key + "," + s.amount + "," + formatCSVField(s.note) + "," + strconv.Itoa(s.line)
}

// A salesDistribution parameterizes the generator of sales.
type salesDistribution struct {
	KeyCount, AmountCount        int  // approximate number of distinct values
	IsSkewed                     bool // one key has most rows
	HasHugeAmounts, HasLongNotes bool // some amounts exceed 64 bits; some notes have kilobytes
	HasBadRows                   bool // some records are short, and some amounts are text
}

func drawSalesDistribution(t *rapid.T) salesDistribution {
	return salesDistribution{
		KeyCount: rapid.SampledFrom([]int{40, 1, 4, 100000}).Draw(t, "keys"), AmountCount: rapid.SampledFrom([]int{2000, 3, 50}).Draw(t, "amounts"),
		IsSkewed: rapid.Bool().Draw(t, "skewed"), HasHugeAmounts: rapid.Bool().Draw(t, "huge"), HasLongNotes: rapid.Bool().Draw(t, "long"), HasBadRows: rapid.Bool().Draw(t, "faulty"),
	}
}

func (distribution salesDistribution) drawSales(t *rapid.T, sizes ...int) []sale {
	return distribution.generateSales(seeded.NewRand(t), rapid.SampledFrom(sizes).Draw(t, "rows"))
}

func (distribution salesDistribution) generateSales(random *rand.Rand, n int) []sale {
	oneIn := func(n int) bool { return random.IntN(n) == 0 }
	sales := make([]sale, n)
	for i := range sales {
		s := &sales[i]
		if k := random.IntN(distribution.KeyCount); distribution.IsSkewed && !oneIn(5) {
			s.key = "most"
		} else if !oneIn(20) {
			s.key = fmt.Sprintf("k%x%s", k, strings.Repeat("y", k%17))
		}
		if !oneIn(8) {
			s.amount = fmt.Sprint(random.IntN(distribution.AmountCount)-distribution.AmountCount/3) + []string{"", "", ".0", ".50", ".125"}[random.IntN(5)]
		}
		if distribution.HasHugeAmounts && oneIn(6) {
			s.amount = []string{"9223372036854775807", "-9223372036854775807", "4611686018427387904.5", "123456789012345678901234567890123456789012.000000000000000000001"}[random.IntN(4)]
		}
		s.note = []string{"", "ant", "bee", "c,\"d\"", "n" + fmt.Sprint(random.IntN(distribution.AmountCount))}[random.IntN(5)]
		if distribution.HasLongNotes && oneIn(30) {
			s.note = strings.Repeat("long", 1<<random.IntN(11))
		}
		if distribution.HasBadRows && oneIn(25) {
			s.amount, s.isShort = notANumber, oneIn(2)
		}
	}
	return assignLines(sales)
}

// assignLines sets the line number that each sale would have in a file with a header.
func assignLines(sales []sale) []sale {
	for i := range sales {
		sales[i].line = i + 2
	}
	return sales
}

// compareSaleKeys compares text keys, with null as the highest.
func compareSaleKeys(a, b string) int {
	if (a == "") != (b == "") {
		return cmp.Compare(b, a)
	}
	return cmp.Compare(a, b)
}

func sortByKey(sales []sale) []sale {
	slices.SortStableFunc(sales, func(a, b sale) int { return compareSaleKeys(a.key, b.key) })
	return assignLines(sales)
}

// groupByKey returns the groups in key order.
func groupByKey(sales []sale) (groups [][]sale) {
	sales = slices.Clone(sales)
	slices.SortStableFunc(sales, func(a, b sale) int { return compareSaleKeys(a.key, b.key) })
	for i, s := range sales {
		if i == 0 || s.key != sales[i-1].key {
			groups = append(groups, nil)
		}
		groups[len(groups)-1] = append(groups[len(groups)-1], s)
	}
	return groups
}

// splitValid returns the valid sales, and the line numbers of those that must be rejected.
func splitValid(sales []sale, readsAmount bool) (accepted []sale, bad []int64) {
	for _, s := range sales {
		if s.isShort || readsAmount && s.amount == notANumber {
			bad = append(bad, int64(s.line))
		} else {
			accepted = append(accepted, s)
		}
	}
	return accepted, bad
}

func parseRat(number string) *big.Rat {
	r, _ := new(big.Rat).SetString(number)
	return r
}

// A salesSource supplies records with line numbers, and collects the line numbers of rejected records.
type salesSource struct {
	table           *record.Table
	records         []string
	nextRecord      int
	recordsPerBlock int
	finalErr        error // if not nil, returned instead of io.EOF

	mu            sync.Mutex
	rejectedLines []int64
}

func newCSVSource(header string, records []string, recordsPerBlock int) *salesSource {
	s := &salesSource{table: record.NewTable(record.Layout{Delimiter: ','}, []byte(header)), records: records, recordsPerBlock: recordsPerBlock}
	s.table.Name, s.table.Rejects = "sales", s
	return s
}

func newSalesSource(sales []sale, recordsPerBlock int) *salesSource {
	return newSourceOfRecords(formatSales(sales), recordsPerBlock)
}

func formatSales(sales []sale) []string {
	records := make([]string, len(sales))
	for i, s := range sales {
		records[i] = s.formatFields() + "\n"
	}
	return records
}

// newSourceOfRecords takes the result of formatSales, which several sources may share.
func newSourceOfRecords(records []string, recordsPerBlock int) *salesSource {
	s := newCSVSource(saleHeader, records, recordsPerBlock)
	s.table.Sample.Append([]byte("ka,1.5,ant,1\n"))
	s.table.Sample.Append([]byte("kb,2,bee,2\n"))
	return s
}

func drawBlockSize(t *rapid.T) int {
	return rapid.SampledFrom([]int{64, 1000, 3, 100000}).Draw(t, "records per block")
}

func (s *salesSource) Table() *record.Table { return s.table }

func (s *salesSource) Next(b *record.Block) error {
	b.Reset()
	b.Origin.Name = s.table.Name
	b.Origin.Line = int64(s.nextRecord + 2)
	b.Origin.OneLinePerRecord = true
	for ; b.Len() < s.recordsPerBlock && s.nextRecord < len(s.records); s.nextRecord++ {
		b.Data = append(b.Data, s.records[s.nextRecord]...)
		b.EndRecord()
	}
	if b.Len() == 0 {
		return cmp.Or(s.finalErr, io.EOF)
	}
	return nil
}

func (s *salesSource) Reject(bad record.BadRow) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if expected := s.records[bad.Line-2]; string(bad.Record)+"\n" != expected {
		return fmt.Errorf("line %d was rejected as %q, and is %q", bad.Line, bad.Record, expected)
	}
	s.rejectedLines = append(s.rejectedLines, bad.Line)
	return nil
}

func (s *salesSource) checkRejected(t rapid.TB, expected []int64) {
	slices.Sort(expected)
	slices.Sort(s.rejectedLines)
	if !slices.Equal(s.rejectedLines, expected) {
		t.Fatalf("rejected the lines %v, expected %v", s.rejectedLines, expected)
	}
}

// runOperation returns the output of op, and fails the test on an error.
func runOperation(t rapid.TB, op operation, src record.Source) (records []string, spilled bool) {
	var actual sink
	result, err := op.Run(context.Background(), src, &actual)
	if err != nil {
		t.Fatal(err)
	}
	return actual.records, result.Spilled > 0
}

func newKeys(names ...string) (keys []record.Key) {
	for _, name := range names {
		keys = append(keys, record.Key{Column: name})
	}
	return keys
}
