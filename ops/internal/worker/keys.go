package worker

import (
	"slices"

	"github.com/ffkit/ffkit/internal/scalar"
	"github.com/ffkit/ffkit/internal/sortkey"
	"github.com/ffkit/ffkit/record"
)

// NewEqualityEncoder returns an encoder for keys that are compared only for equality. Untyped keys compare as text.
func NewEqualityEncoder(t *record.Table, keys []record.Key) (*sortkey.Encoder, error) {
	keys = slices.Clone(keys)
	for i := range keys {
		if keys[i].Type == record.Untyped {
			keys[i].Type, keys[i].ImplicitType = record.Text, true
		}
	}
	return sortkey.NewEncoder(t, keys)
}

// GetDateFormat returns the date format of r's column, which defaults to YYYY-MM-DD.
func GetDateFormat(r *scalar.ColumnParser) *record.DateFormat {
	if r.DateFormat() != nil {
		return r.DateFormat()
	}
	iso, _ := record.ParseDateFormat("YYYY-MM-DD")
	return iso
}

// NewOutOfOrderError returns the error for a row of b that sorts before its predecessor.
func NewOutOfOrderError(b *record.Block, row int) error {
	return b.ErrorAt(row, "record is out of order: it sorts before the one above it", "sort the file with ffsort and the same keys")
}
