package ops_test

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

func Example() {
	ctx := context.Background()
	input := strings.NewReader("item,price\nnut,9.50\nanchor,120\nbolt,10\n")
	src, err := reader.Open(ctx, nil, reader.Options{Stdin: input})
	if err != nil {
		log.Fatal(err)
	}
	defer src.Close()
	dst := writer.NewStream(os.Stdout, writer.Options{})
	defer dst.Discard()

	sort := ops.Sort{
		Keys:      []record.Key{{Column: "price", Order: record.Descending}},
		CacheSize: 64 << 20,
	}
	_, err = sort.Run(ctx, src, dst)
	if err == nil {
		err = writer.Commit(dst)
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// item,price
	// anchor,120
	// bolt,10
	// nut,9.50
}
