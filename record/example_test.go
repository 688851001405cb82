package record_test

import (
	"fmt"
	"log"

	"github.com/ffkit/ffkit/record"
)

// A table splits the records of a block into fields.
func Example() {
	table := record.NewTable(record.Layout{Delimiter: ';'}, []byte("item;count\n"))
	table.Sample.Append([]byte("\"nut; M8\";120\n"))
	table.Sample.Append([]byte("5\" nail;40\n"))
	fmt.Printf("%c %q\n", table.Delimiter, table.Columns)

	var fields record.Fields
	if err := fields.Split(table, &table.Sample); err != nil {
		log.Fatal(err)
	}
	var scratch []byte
	for row := range table.Sample.Len() {
		fmt.Printf("%s\n", table.Unquote(fields.Raw(row, 0), &scratch))
	}
	// Output:
	// ; ["item" "count"]
	// nut; M8
	// 5" nail
}
