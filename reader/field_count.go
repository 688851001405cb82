package reader

import (
	"io"

	"github.com/ffkit/ffkit/record"
)

// shouldCheckFieldCount reports whether the reader treats a record with the wrong field count as a bad row.
func (o *Options) shouldCheckFieldCount() bool {
	return o.hasDeclaredColumns() || !o.AllowRagged && (o.CheckFieldCount || o.Rejects != nil || o.Trailer.hasChecks())
}

// checkFieldCount validates a block that was read backward. Such a block has no line numbers, so after a
// mismatch the file is read forward to find the first bad record.
func (s *backwardSource) checkFieldCount(b *record.Block) error {
	if s.file.pipeline == nil {
		return nil
	}
	mismatch := s.reader.table.CheckFieldCount(b)
	if mismatch == nil {
		return nil
	}
	for {
		err := s.reader.Next(b)
		if err == io.EOF {
			return mismatch
		} else if err != nil {
			return err
		}
	}
}
