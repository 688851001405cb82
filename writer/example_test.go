package writer_test

import (
	"context"
	"log"

	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

func ExampleCreate() {
	// With a path instead of "-", the file would not change until Commit.
	w, err := writer.Create(context.Background(), "-", writer.Options{Delimiter: '|'})
	if err != nil {
		log.Fatal(err)
	}
	defer w.Discard()

	var b record.Block
	b.Append([]byte("1,this|that\n"))
	err = w.Begin(record.NewTable(record.Layout{Delimiter: ','}, []byte("id,choice\n")))
	if err == nil {
		err = w.Write(&b)
	}
	if err == nil {
		err = writer.Commit(w)
	}
	if err != nil {
		log.Print(err)
	}
	// Output:
	// id|choice
	// 1|"this|that"
}
