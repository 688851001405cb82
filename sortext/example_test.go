package sortext_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/sortext"
)

// Keys compare as bytes, and records with equal keys keep their order.
func Example() {
	sorter := sortext.New(sortext.Options{CacheSize: 1 << 20})
	defer sorter.Close()

	var batch sortext.Batch
	batch.Append([]byte("NO"), []byte("Oslo\n"))
	batch.Append([]byte("FR"), []byte("Paris\n"))
	batch.Append([]byte("NO"), []byte("Bergen\n"))

	ctx := context.Background()
	err := sorter.Add(ctx, &batch)
	if err == nil {
		err = sorter.Drain(ctx, func(b *record.Block) error {
			_, err := fmt.Printf("%s", b.Data)
			return err
		})
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// Paris
	// Oslo
	// Bergen
}
