package ops_test

import (
	"bytes"
	"testing"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/ops"
	"github.com/ffkit/ffkit/record"
)

type bufferSink struct{ bytes.Buffer }

func (*bufferSink) Begin(*record.Table) error { return nil }

func (g *bufferSink) Write(b *record.Block) error {
	_, err := g.Buffer.Write(b.Data)
	return err
}

func TestSortedMergeDoesNotDependOnTheFirstPartition(t *testing.T) {
	t.Parallel()
	const text, early, late = "open,9\n", "25/01/2024,1\n", "13/02/2024,2\n"
	table := func(rows string) *record.Table {
		found, err := detect.InferTable("in.csv", []byte("due,id\n"+rows), record.Hints{Header: record.HasHeader})
		if err != nil {
			t.Fatal(err)
		}
		return found.Table
	}
	for expected, parts := range map[string][]string{early + late + text: {text, late, early}, early + late: {"", late, early}} {
		var out bufferSink
		c := ops.Collect{Mode: ops.Sorted, Source: table(expected)}.Start(t.Context(), &out)
		defer c.Close()
		for i, rows := range parts {
			sink := c.Sink(ops.Part{Number: i + 1})
			if err := sink.Begin(table(parts[0])); err != nil {
				t.Fatal(err)
			}
			if err := sink.Write(&table(rows).Sample); err != nil {
				t.Fatal(err)
			}
		}
		if _, err := c.Prepare(); err != nil || out.String() != expected {
			t.Errorf("partitions %q gave %q, %v; expected %q", parts, out.String(), err, expected)
		}
	}
}
