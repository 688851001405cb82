package ops_test

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

var (
	numberKey = []record.Key{{Column: "number"}}
	wordKey   = []record.Key{{Column: "word"}}
)

type partSink struct {
	sink
	openCount *int
}

func (p *partSink) Close() error {
	*p.openCount--
	return nil
}

// runPartition returns the records of each partition by name. It asserts that p's limit on open partitions
// is respected, and that all are closed at the end.
func runPartition(t rapid.TB, p ops.Partition, src record.Source) (parts map[string][]string, spilled bool) {
	sinks, openCount, peakOpenCount := map[string]*partSink{}, 0, 0
	result, err := p.Run(context.Background(), src, func(part ops.Part) (ops.PartSink, error) {
		if sinks[part.Name] != nil || part.Number != len(sinks)+1 {
			return nil, fmt.Errorf("%+v is opened twice or out of order", part)
		}
		openCount++
		sinks[part.Name] = &partSink{openCount: &openCount}
		peakOpenCount = max(peakOpenCount, openCount)
		return sinks[part.Name], nil
	})
	if err != nil || openCount != 0 || peakOpenCount > p.MaxOpen {
		t.Fatalf("%v; %d partitions are still open, and %d were at once", err, openCount, peakOpenCount)
	}
	parts = map[string][]string{}
	for name, s := range sinks {
		parts[name] = s.records
	}
	return parts, result.Spilled > 0
}

func computePartitions(p ops.Partition, rows []row) map[string][]string {
	parts := map[string][]string{}
	for i := range map[ops.Scheme]int{ops.RoundRobin: p.N, ops.Hash: p.N, ops.Range: len(p.Bounds) + 1, ops.Rows: 1, ops.Bytes: 1}[p.By] {
		parts[strconv.Itoa(i+1)] = nil
	}
	header := len(new(source).Table().Header)
	index, used := 0, header
	for i, r := range rows {
		switch p.By {
		case ops.RoundRobin:
			index = i % p.N
		case ops.Hash:
			index = int(crc32.ChecksumIEEE([]byte(r.word)) % uint32(p.N))
		case ops.Range:
			index = len(slices.DeleteFunc(slices.Clone(p.Bounds), func(text string) bool {
				bound, _ := strconv.Atoi(text)
				return bound > r.number
			}))
		case ops.Rows:
			index = i / int(p.Size)
		case ops.Bytes:
			used += len(r.text)
			if i > 0 && used > int(p.Size) {
				index++
				used = header + len(r.text)
			}
		case ops.Value:
			parts[r.word] = append(parts[r.word], r.text)
			continue
		}
		name := strconv.Itoa(index + 1)
		parts[name] = append(parts[name], r.text)
	}
	return parts
}

func TestEverySchemeMatchesReference(t *testing.T) {
	t.Parallel()
	checkWithSpills(t, func(t *rapid.T, resources ops.Resources) (spilled bool) {
		rows := drawRows(t)
		rows = rows[:min(len(rows), 600)]
		p := ops.Partition{
			Resources: resources, N: rapid.IntRange(1, 40).Draw(t, "n"), MaxOpen: rapid.IntRange(1, 8).Draw(t, "live"),
			Size: rapid.Int64Range(1, 500).Draw(t, "size"),
		}
		for _, bound := range slices.Compact(slices.Sorted(slices.Values(rapid.SliceOfN(rapid.IntRange(-200, 200), 1, 12).Draw(t, "bounds")))) {
			p.Bounds = append(p.Bounds, strconv.Itoa(bound))
		}
		for _, p.By = range []ops.Scheme{ops.RoundRobin, ops.Hash, ops.Range, ops.Value, ops.Rows, ops.Bytes} {
			p.Keys = wordKey
			if p.By == ops.Range {
				p.Keys = numberKey
			}
			actual, hasSpilled := runPartition(t, p, drawSource(t, rows))
			if expected := computePartitions(p, rows); !maps.EqualFunc(actual, expected, slices.Equal) {
				t.Fatalf("by %s: got %d partitions, expected %d:\n%.40q\n%.40q", p.By, len(actual), len(expected), actual["1"], expected["1"])
			}
			spilled = spilled || hasSpilled
		}
		return spilled
	})
}

func newWordSource(words ...string) *source {
	src := &source{recordsPerBlock: 3}
	for _, word := range words {
		src.records = append(src.records, "1,"+string(record.AppendQuoted(nil, []byte(word)))+",x,0\n")
	}
	return src
}

func TestHashNeverChanges(t *testing.T) {
	t.Parallel()
	// 123456789 is the check value of CRC-32, 0xCBF43926 or 3421780262.
	for word, expected := range map[string]string{"123456789": "263", "a": "908", "": "1"} {
		parts, _ := runPartition(t, ops.Partition{By: ops.Hash, N: 1000, Keys: wordKey, MaxOpen: 1}, newWordSource(word))
		if len(parts[expected]) != 1 {
			t.Errorf("%q is not in partition %s", word, expected)
		}
	}
}

func TestNamesOfValuesAreSafeAndNeverCollide(t *testing.T) {
	t.Parallel()
	fragment := rapid.SampledFrom([]string{
		"a", "A", "ß", "ss", "SS", "é", "e\u0301", "É", "k", "\u212a", ".", "..", "/", "-", " ", "%", "%2F", "%null", "~", ",", "\n", "*", "\xff",
		strings.Repeat("long", 40),
	})
	word := rapid.Map(rapid.SliceOfN(fragment, 0, 3), func(fragments []string) string { return strings.Join(fragments, "") })
	caseFolding := strings.NewReplacer("ß", "ss", "é", "e\u0301")
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfNDistinct(word, 1, 80, strings.TrimSpace).Draw(t, "values")
		p := ops.Partition{By: ops.Value, Keys: []record.Key{{Column: "word", Type: record.Text}}, MaxOpen: rapid.IntRange(1, 20).Draw(t, "live")}
		parts, _ := runPartition(t, p, newWordSource(words...))
		seen := map[string]bool{}
		for name := range parts {
			if name == "" || len(name) > 200 || strings.ContainsAny(name, "/\\\n*?[\x00") || strings.Trim(name, ". ") != name || name[0] == '-' {
				t.Fatalf("%q is not safe", name)
			}
			seen[caseFolding.Replace(strings.ToLower(name))] = true
		}
		if len(seen) != len(words) {
			t.Fatalf("%d values have %d names: %q", len(words), len(seen), slices.Sorted(maps.Keys(parts)))
		}
	})
}

func compareNumbers(a, b row) int { return cmp.Compare(a.number, b.number) }

// drawSortedParts distributes rows over at most maxParts parts, each sorted by number. It also returns their concatenation.
func drawSortedParts(t *rapid.T, maxParts int) (parts [][]row, joined []row) {
	parts = make([][]row, rapid.IntRange(1, maxParts).Draw(t, "parts"))
	for i, r := range drawRows(t) {
		index := i * i % len(parts)
		parts[index] = append(parts[index], r)
	}
	for _, part := range parts {
		slices.SortStableFunc(part, compareNumbers)
	}
	return parts, slices.Concat(parts...)
}
