package exact_test

import (
	"fmt"

	"github.com/ffkit/ffkit/exact"
)

func Example() {
	var total exact.Number
	for _, field := range []string{"0.10", "0.2", "92233720368547758.07"} {
		amount, ok := exact.Parse([]byte(field))
		if !ok {
			fmt.Println("not a number:", field)
			return
		}
		total = total.Add(amount)
		fmt.Println(total)
	}
	fmt.Println(total.Quo(exact.New(3, 0)).Round(2))
	// Output:
	// 0.10
	// 0.30
	// 92233720368547758.37
	// 30744573456182586.12
}
