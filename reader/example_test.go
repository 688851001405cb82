package reader_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"strings"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
)

func ExampleOpen() {
	input := strings.NewReader("id;town\n1;Oslo\n\n2;\"Bad; Ems\"\n")
	r, err := reader.Open(context.Background(), []string{"-"}, reader.Options{Stdin: input})
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	fmt.Println(r.Table().Columns)

	var b record.Block
	for err = r.Next(&b); err == nil; err = r.Next(&b) {
		for i := range b.Len() {
			fmt.Printf("line %d: %s", b.Line(i), b.Record(i))
		}
	}
	if err != io.EOF {
		log.Fatal(err)
	}
	// Output:
	// [id town]
	// line 2: 1;Oslo
	// line 4: 2;"Bad; Ems"
}
