package record

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestFieldCountMatchesSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	values := []string{"", "a", "12345", `5" nail`, `"a,b"`, "\"a\n,b\"", `"x""y"`, strings.Repeat("long", 3000)}
	for iteration := range 400 {
		fieldCount := 1 + random.IntN(6)
		table := NewHeaderless(Layout{Delimiter: ','}, fieldCount)
		valueCount := []int{3, 7, 8}[iteration%3]
		rowCount := 2 + random.IntN(900)
		// Odd iterations have a long record and a short one, whose total is that of two valid records.
		extraFields := map[int]int{}
		if iteration%2 == 1 {
			longRow := random.IntN(rowCount - 1)
			extraFields[longRow], extraFields[longRow+1] = 1, -1
		}
		var block Block
		for row := range rowCount {
			fields := make([]string, max(fieldCount+extraFields[row], 1))
			for i := range fields {
				fields[i] = values[random.IntN(valueCount)]
			}
			block.Append([]byte(strings.Join(fields, ",") + "\n"))
		}
		expected := new(Fields).Split(table, &block) == nil
		if actual := table.hasFieldCount(&block, fieldCount); actual != expected || expected != (iteration%2 == 0) {
			t.Fatalf("iteration %d: hasFieldCount returned %v, and Split gave %v", iteration, actual, expected)
		}
	}
}
