package expr_test

import (
	"fmt"
	"log"

	"github.com/ffkit/ffkit/ops/expr"
	"github.com/ffkit/ffkit/record"
)

// An expression is parsed, compiled against a table, and then evaluated over each block.
func Example() {
	table := record.NewTable(record.Layout{Delimiter: ','}, []byte("item,qty,price\n"))
	total, err := expr.Parse("UPPER(item) || ' ' || ROUND(qty * price * $$rate, 2)")
	if err != nil {
		log.Fatal(err)
	}
	program, err := expr.Compile(table, expr.Spec{
		Params:  expr.Params{"RATE": "1.2"},
		Outputs: []expr.Output{{Value: total}},
	})
	if err != nil {
		log.Fatal(err)
	}

	var block record.Block
	block.Append([]byte("tea,3,0.10\n"))
	block.Append([]byte("jam,2,1.99\n"))
	var fields record.Fields
	if err := fields.Split(table, &block); err != nil {
		log.Fatal(err)
	}
	e := program.NewEvaluator()
	e.Load(&block, &fields)
	for row := 0; row < block.Len(); {
		if row, err = e.Run(row, block.Len()); err != nil {
			log.Fatal(err)
		}
		for _, text := range e.Results[0].Texts.Values {
			fmt.Printf("%s\n", text)
		}
	}
	// Output:
	// TEA 0.36
	// JAM 4.78
}
