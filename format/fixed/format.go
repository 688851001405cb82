// Package fixed implements fixed-width fields and fixed-length records, as a schema describes them.
package fixed

import (
	"github.com/ffkit/ffkit/format"
	"github.com/ffkit/ffkit/record"
)

// Format is the fixed-width [format.SourceFormat]. It has no name: only a schema selects it.
type Format struct{}

// Properties implements [format.Format].
func (Format) Properties() format.Properties {
	return format.Properties{Title: "fixed-width text", IsPositional: true}
}

// MatchTarget reports whether schema has column widths and no delimiter.
func (Format) MatchTarget(schema *record.Schema) bool { return schema.IsFixedWidth() }

// MatchSource reports whether schema has fixed-width fields or fixed-length records.
func (Format) MatchSource(schema *record.Schema) bool {
	return schema.IsFixedWidth() || isFixedLength(schema)
}

// isFixedLength reports whether records have a constant length and no line ending. schema may be nil.
func isFixedLength(schema *record.Schema) bool {
	return schema != nil && schema.NoEOL && schema.Length > 0
}
