package format

import (
	"bytes"
	"fmt"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"github.com/ffkit/ffkit/internal/charset"
	"github.com/ffkit/ffkit/internal/option"
	"github.com/ffkit/ffkit/record"
)

// NewDecodedCheck returns a step that rejects a record with U+FFFD, which the decoder of c substitutes for invalid bytes.
func NewDecodedCheck(c charset.Charset) Step {
	return func(in *record.Block) (*record.Block, error) {
		offset := bytes.Index(in.Data, []byte("\ufffd"))
		for row := 0; offset >= 0; row++ {
			if offset < int(in.Ends[row]) {
				return nil, in.RowErrorAt(row, fmt.Sprintf("the bytes after %s are no character of %s", record.QuoteExcerpt(in.Data[max(in.Start(row), offset-20):offset]), c.Name),
					fmt.Sprintf("check the %s", option.Encoding))
			}
		}
		return in, nil
	}
}

// newEncodableCheck returns the constructor of a step that rejects a record which c cannot encode.
func newEncodableCheck(c charset.Charset, t *record.Table) func() Step {
	return func() Step {
		var nonASCIIMask record.Bitmap
		var encoded []byte
		var encoder transform.Transformer
		if c.Encoding != nil && !c.IsUTF16() {
			encoder = c.NewEncoder()
		}
		return func(in *record.Block) (_ *record.Block, err error) {
			var hasNonASCII bool
			nonASCIIMask, hasNonASCII = nonASCII.BuildBitmap(nonASCIIMask, in.Data)
			if !hasNonASCII {
				return in, nil
			}
			if encoder != nil {
				encoded, _, err = transform.Append(encoder, slices.Grow(encoded[:0], len(in.Data)), in.Data)
			}
			if err == nil && utf8.Valid(in.Data) {
				return in, nil
			}
			for row := range in.Len() {
				if end := int(in.Ends[row]); nonASCIIMask.NextSetBit(in.Start(row), end) == end {
					continue
				}
				if _, err := c.Encode(in.Record(row)); err == nil {
					continue
				}
				for i, raw := range t.SplitRecord(in.Record(row)) {
					if _, err := c.Encode(raw); err != nil {
						return nil, in.RowErrorAt(row, fmt.Sprintf("in column %s, %v", DescribeColumn(t, i), err),
							fmt.Sprintf("name the source's %s if it is not UTF-8, fix the value, or choose another %s", option.Encoding, option.OutEncoding))
					}
				}
			}
			return in, nil
		}
	}
}

// DescribeColumn returns column i of t for a message: its quoted name, or its 1-based number if t has no such column.
func DescribeColumn(t *record.Table, i int) string {
	if i < len(t.Columns) {
		return fmt.Sprintf("%q", t.Columns[i])
	}
	return fmt.Sprint(i + 1)
}

// newCharsetStep returns a step that encodes records in c. They must have passed newEncodableCheck.
func newCharsetStep(c charset.Charset) Step {
	encoder := c.NewEncoder()
	return NewRewriteStep(func(out, in *record.Block) (err error) {
		out.Data = slices.Grow(out.Data, len(in.Data))
		for row := range in.Len() {
			if out.Data, _, err = transform.Append(encoder, out.Data, in.Record(row)); err != nil {
				return in.ErrorAt(row, fmt.Sprintf("the delimiter, the line end or the null token cannot be written in %s", c.Name), "")
			}
			out.EndRecord()
		}
		return nil
	})
}
