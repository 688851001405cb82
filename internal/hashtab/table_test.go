package hashtab_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/hashtab"
	"github.com/ffkit/ffkit/internal/seeded"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

func TestMain(m *testing.M) { seeded.Main(m) }

// Each value refers to a blob, which is replaced whenever its key recurs.
func TestTableMatchesMap(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		random := seeded.NewRand(t)
		keyRange := rapid.SampledFrom([]int{300, 1, 30000}).Draw(t, "spread")
		table := hashtab.New(rapid.SampledFrom([]int64{1, 300 << 10, 64 << 20}).Draw(t, "size"))
		defer table.Close()
		seed := hashtab.NewSeed()
		var keys hashtab.Keys
		for range 2 {
			expected := map[string]string{}
			for range rapid.SampledFrom([]int{3, 0, 100}).Draw(t, "batches") {
				keys.Reset()
				for range random.IntN(hashtab.BatchSize + 1) {
					k := random.IntN(keyRange)
					keys.Append([]byte(strings.TrimPrefix(fmt.Sprint(k/3), "0") + strings.Repeat("\x00", k%3*(1+k%11))))
				}
				keys.Hash(seed)
				found := make([]hashtab.Ref, keys.Len())
				table.Find(&keys, 0, found)
				for i, r := range found {
					if blob, exists := expected[string(keys.Key(i))]; exists != (r != 0) || exists && string(table.Blob(table.RefPair(r)[0])) != blob {
						t.Fatalf("found %q at %d, expected %q", keys.Key(i), r, blob)
					}
				}
				for i := range keys.Len() {
					old, exists := expected[string(keys.Key(i))]
					value, added := table.Add(&keys, i, 8)
					if freed := table.FreeBlob(table.RefPair(value)[0]); added == exists || freed != len(old) {
						t.Fatalf("Add(%q) returned %v and freed %d bytes, expected %d", keys.Key(i), added, freed, len(old))
					}
					blob := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(10)))
					r := table.StoreBlob(blob)
					table.RefPair(value)[0], expected[string(keys.Key(i))] = r, string(blob)
				}
			}
			if table.Len() != len(expected) {
				t.Fatalf("the table has %d keys, expected %d", table.Len(), len(expected))
			}
			for e := range table.All() {
				if blob, exists := expected[string(e.Key)]; !exists || string(table.Blob(table.RefPair(e.Value)[0])) != blob {
					t.Fatalf("entry %q has the wrong value or was yielded twice", e.Key)
				}
				delete(expected, string(e.Key))
			}
			table.Reset()
			if len(expected) > 0 {
				t.Fatalf("All omitted %d entries", len(expected))
			}
		}
	})
}

func TestFreedBlobsAreReused(t *testing.T) {
	table := hashtab.New(1 << 20)
	defer table.Close()
	for n := 0; n < 1<<20; n += n/5 + 1 {
		table.FreeBlob(table.NewBlob(n))
		used := table.UsedBytes()
		table.NewBlob(n)
		if table.UsedBytes() != used {
			t.Errorf("a second blob of %d bytes did not reuse the freed one", n)
		}
		if size := hashtab.BlobSize(n); size < n+8 || size > (n+15)*9/8 {
			t.Errorf("BlobSize(%d) = %d", n, size)
		}
	}
}

// AppendRows has a fast path for short keys, which must produce the same bytes as the encoder.
func TestAppendRowsMatchesEncoder(t *testing.T) {
	value := rapid.OneOf(rapid.StringMatching(`[a-z][a-z0-9]{0,16}`), rapid.StringOfN(rapid.RuneFrom([]rune("az09:# \t\x00\x01\x02é")), 0, 16, -1), rapid.StringMatching(`"[a, ]{0,5}"`))
	var fastPathCount int
	rapid.Check(t, func(t *rapid.T) {
		table := record.NewTable(record.Layout{Delimiter: ','}, []byte("a,b\n"))
		table.Sample.Append([]byte("some,words\n"))
		table.KeepSpaces = rapid.Bool().Draw(t, "keep spaces")
		var block record.Block
		for range rapid.IntRange(1, 40).Draw(t, "rows") {
			block.Append([]byte(value.Draw(t, "a") + "," + value.Draw(t, "b") + rapid.SampledFrom([]string{"\n", "\r\n"}).Draw(t, "end")))
		}
		specs, _ := record.ParseKeys(rapid.SampledFrom([]string{"a", "b", "a:text", "b:text", "b:desc", "a:nocase", "a,b"}).Draw(t, "key"))
		encoder, err := sortkey.NewEncoder(table, specs)
		var fields record.Fields
		if err != nil || fields.Split(table, &block) != nil {
			t.Fatalf("cannot read %q: %v", block.Data, err)
		}
		encoder.LoadIndexed(&block, &fields)
		var actual, expected hashtab.Keys
		actual.Reset()
		expected.Reset()
		if _, err := actual.AppendRows(encoder, 0, block.Len()); err != nil {
			t.Fatal(err)
		}
		wordKey, hasFastPath := encoder.NewShortTextEncoder()
		seed := hashtab.NewSeed()
		actual.Hash(seed)
		for row := range block.Len() {
			key, _ := encoder.Append(nil, row)
			expected.Append(key)
			expected.Hash(seed)
			if !bytes.Equal(actual.Key(row), key) || actual.HashAt(row) != expected.HashAt(row) {
				t.Fatalf("the key of %q is %q, expected %q with the same hash", block.Record(row), actual.Key(row), key)
			}
			if hasFastPath {
				_, _, n := wordKey.Encode(row)
				fastPathCount += min(n, 1)
			}
		}
	})
	if fastPathCount == 0 {
		t.Error("no key used the fast path")
	}
}
