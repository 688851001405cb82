package sortkey

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/internal/recordtest"
	"github.com/ffkit/ffkit/internal/testutil"
	"github.com/ffkit/ffkit/record"
)

func TestSequenceEncoderMatchesEncoder(t *testing.T) {
	sequencePattern := regexp.MustCompile(`^[1-9][0-9]{0,7}$`)
	rapid.Check(t, func(t *rapid.T) {
		table := record.NewHeaderless(record.Layout{Delimiter: ','}, 2)
		key := record.Key{Column: "1", Type: testutil.DrawChoice(t, "type", record.Untyped, record.Numeric), Order: testutil.DrawChoice(t, "order", record.Ascending, record.Descending)}
		e, err := NewEncoder(table, []record.Key{key})
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range rapid.SliceOfN(rapid.StringMatching(`[-1-9 ]?[0-9]{0,5}0{0,4}[.e/:]?`), 20, 20).Draw(t, "fields") {
			b := recordtest.NewBlock(table.Layout, field+",12345678\n")
			word, n := e.NewSequenceEncoder().Encode(b.Data)
			if n > 0 != sequencePattern.MatchString(field) {
				t.Fatalf("%q has a fast-path key of %d bytes", field, n)
			}
			if n == 0 {
				continue
			}
			expected, err := encodeKeys(table, []record.Key{key}, b)
			if actual := binary.BigEndian.AppendUint64(nil, word)[:n]; err != nil || !bytes.Equal(actual, expected[0]) {
				t.Fatalf("%q has the key %x, expected %x (%v)", field, actual, expected, err)
			}
		}
	})
}
