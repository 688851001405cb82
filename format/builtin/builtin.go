// Package builtin registers the formats that ffkit includes. Packages reader and writer import it.
package builtin

import (
	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/format/delimited"
	"github.com/ffkit/ffkit/format/fixed"
	"github.com/ffkit/ffkit/format/jsonl"
)

// The order is that of lookups and of help text. delimited.Dialect matches every target, so it is last.
func init() {
	format.Register(
		delimited.CSV,
		delimited.TSV,
		jsonl.Format{},
		delimited.Excel,
		fixed.Format{},
		delimited.Dialect{},
	)
}
