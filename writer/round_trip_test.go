package writer_test

import (
	"bytes"
	"testing"

	"github.com/ffkit/ffkit/record"
)

func TestQuotedHeaderIsDetectedAboveAmbiguousRecords(t *testing.T) {
	for name, stream := range map[string][2]string{
		"records of other widths":     {"id,name\n", "H\nD,1,a\nT\n"},
		"quotes in every column":      {"name\n", "bo\nname\n\"al, jr\"\n"},
		"an index column has no name": {",total\n", "region,amount\nnorth,1\n"},
	} {
		t.Run(name, func(t *testing.T) {
			table := record.NewTable(record.Layout{Delimiter: ','}, []byte(stream[0]))
			records := &record.Block{Data: []byte(stream[1])}
			records.Ends, _ = table.ScanRecords(nil, records.Data)
			var output bytes.Buffer
			mustWriteStream(t, &output, table, records)
			assertRoundTrip(t, &output, table, records)
		})
	}
}
