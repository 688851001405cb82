package record

import (
	"bytes"
	"testing"

	"github.com/ffkit/ffkit/internal/testutil"
)

func TestFindColumnPrefersExactMatch(t *testing.T) {
	table := NewTable(Layout{Delimiter: ','}, []byte("id,ID,Amount,1,x,x\n"))
	for name, expected := range map[string]int{"id": 0, "ID": 1, " amount ": 2, "1": 3, "2": 1} {
		if actual, err := table.FindColumn(name); err != nil || actual != expected {
			t.Errorf("%q is column %d, expected %d (%v)", name, actual, expected, err)
		}
	}
	for name, expected := range map[string]string{"x": "5 and 6 are both", "Id": "1 and 2", "amout": `did you mean "Amount"?`, "7": "no column"} {
		_, err := table.FindColumn(name)
		testutil.AssertErrorContains(t, err, expected)
	}
}

func TestSampleCacheIsValidatedForTableCopies(t *testing.T) {
	table := NewTable(Layout{Delimiter: ';'}, []byte("a;b\n"))
	table.Sample.Append([]byte("1.234;2,5\n"))
	extended, withNulls := table.WithSampleOf([]int{1}, [][][]byte{{[]byte("7")}}), *table
	withNulls.Nulls = []string{"2,5"}
	for range 2 {
		for from, expected := range map[*Table]string{table: "2,5", extended: "7 2,5", &withNulls: ""} {
			if actual := string(bytes.Join(from.SampleValues(1), []byte{' '})); actual != expected {
				t.Errorf("got %q, expected %q", actual, expected)
			}
		}
	}
}
