package writer_test

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"pgregory.net/rapid"

	"github.com/ffkit/ffkit/reader"
	"github.com/ffkit/ffkit/record"
	"github.com/ffkit/ffkit/writer"
)

// newFilledPipe returns the read end of a pipe after calling fill, which must write less than the pipe's capacity.
func newFilledPipe(t rapid.TB, fill func(*os.File)) *os.File {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	fill(to)
	if err := to.Close(); err != nil {
		t.Fatal(err)
	}
	return from
}

func TestStreamRoundTripsThroughPipe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		layout, width := drawLayout(t), rapid.IntRange(1, 4).Draw(t, "width")
		table, records := record.NewHeaderless(layout, width), new(record.Block)
		first := drawRow(t, layout, width, ambiguousValues)
		kind := rapid.SampledFrom([]string{"header", "no header", "lines"}).Draw(t, "kind")
		if kind == "header" {
			table = record.NewTable(layout, first)
		} else {
			records.Append(first)
		}
		for range rapid.IntRange(0, 5).Draw(t, "records") {
			records.Append(drawRow(t, layout, rapid.SampledFrom([]int{width, width, 1, width + 1}).Draw(t, "record width"), ambiguousValues))
		}
		if kind == "lines" {
			table = record.NewHeaderless(record.Layout{}, 1)
			records.Reset()
			for _, line := range rapid.SliceOfN(rapid.StringMatching(`[a1,;" ]{0,4}\n`), 1, 5).Draw(t, "lines") {
				records.Append([]byte(line))
			}
		}
		pipe := newFilledPipe(t, func(to *os.File) { mustWriteStream(t, to, table, records) })
		defer func() { _ = pipe.Close() }()
		if actual := assertRoundTrip(t, pipe, table, records); !bytes.Equal(actual.Header, table.Header) {
			t.Fatalf("the header %q arrives as %q", table.Header, actual.Header)
		}
	})
}

func TestUncommittedStreamIsTruncated(t *testing.T) {
	pipe := newFilledPipe(t, func(to *os.File) { writer.NewStream(to, writer.Options{}) })
	defer func() { _ = pipe.Close() }()
	if _, err := reader.Open(t.Context(), nil, reader.Options{Stdin: pipe}); !errors.Is(err, reader.ErrTruncated) {
		t.Errorf("got %v, expected %v", err, reader.ErrTruncated)
	}
}
