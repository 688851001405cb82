package reader

import (
	"bytes"
	"slices"

	"github.com/ffkit/ffkit/internal/detect"
	"github.com/ffkit/ffkit/record"
)

// maxCachedHeaders exceeds the number of distinct headers in a typical drop directory.
const maxCachedHeaders = 16

// A cachedHeader lets later files that start with the same header skip detection. Detecting a small
// file takes ten times as long as reading it.
type cachedHeader struct {
	table *record.Table
	order []int // the result of computeAlignment
}

type headerCache []cachedHeader

// startsWithHeader reports whether a file starts with the header of t.
func startsWithHeader(head []byte, t *record.Table) bool {
	return t.Header != nil && bytes.HasPrefix(head, t.Header) && detect.InferEOL(head) == t.EOL
}

// findHeader returns the cached header that head starts with, or nil. It also returns nil if the next
// row has another field count, because the first row may then be a title.
func (c headerCache) findHeader(head []byte) *cachedHeader {
	if i := slices.IndexFunc(c, func(h cachedHeader) bool { return startsWithHeader(head, h.table) }); i >= 0 {
		t := c[i].table
		if rest := head[len(t.Header):]; len(rest) == 0 || len(t.SplitRecord(rest[:bytes.IndexByte(rest, t.EOL.Byte())+1])) == len(t.Columns) {
			return &c[i]
		}
	}
	return nil
}

// addHeader caches h if head starts with its header and no column name is empty, which rules out a title.
func (c *headerCache) addHeader(head []byte, h cachedHeader) {
	hasAllNames := len(h.table.Columns) > 1 && !slices.Contains(h.table.Columns, "")
	if hasAllNames && len(*c) < maxCachedHeaders && startsWithHeader(head, h.table) && c.findHeader(head) == nil {
		*c = append(*c, h)
	}
}
