// Package recordtest has test helpers for the types of package record.
package recordtest

import "github.com/ffkit/ffkit/record"

// NewBlock returns a block of the complete records in text, read from line 1 of an input named "in".
func NewBlock(l record.Layout, text string) *record.Block {
	b := &record.Block{Origin: record.Origin{Name: "in", Line: 1}}
	b.Ends, _ = l.ScanRecords(nil, []byte(text))
	b.Data = []byte(text[:b.Start(b.Len())])
	return b
}
