package reader

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ffkit/ffkit/record"
)

// The records, their line numbers and any error are independent of the block size and the read size.
func FuzzRecords(f *testing.F) {
	f.Add("a,b\n\"c\nd\",\"e\"\"\"\r\n,\n\n1,2,3\nlast", uint8(3), uint8(0), true)
	f.Add("title\n\nid;amount\r1;2,5\r2;\"3\r", uint8(1), uint8(1), false)
	f.Add("\xef\xbb\xbfone\r\ntwo\n\x1a", uint8(9), uint8(0), false)
	f.Fuzz(func(t *testing.T, text string, size, footer uint8, pastSample bool) {
		if pastSample {
			text = "x,y\n" + strings.Repeat("1,"+strings.Repeat("f", 1021)+"\n", record.SampleSize/1024) + text
		}
		read := func(blockSize, maxReadSize int) (records []string, err error) {
			r, err := Open(t.Context(), nil, Options{Stdin: shortReader{strings.NewReader(text), maxReadSize}, SkipFooter: int(footer % 3), blockSize: blockSize})
			if err != nil {
				return nil, err
			}
			defer r.Close()
			err = visitBlocks(r, func(b *record.Block) {
				for i, row := range listRecords(b) {
					if !strings.HasPrefix(row, "1,ffff") {
						records = append(records, fmt.Sprint(b.Line(i), ":", row))
					}
				}
			})
			return records, err
		}
		expected, expectedErr := read(0, len(text)+1)
		actual, err := read(1+int(size), 1+int(size)*7%300)
		if (err == nil) != (expectedErr == nil) || err == nil && !slices.Equal(actual, expected) {
			t.Fatalf("small blocks gave %q (%v), expected %q (%v)", actual, err, expected, expectedErr)
		}
	})
}

// The entries of a list are its lines that are not empty. None is opened.
func FuzzList(f *testing.F) {
	f.Add("a.csv\r\n\n  # note\n \"b c\".csv \nd/*.gz")
	f.Fuzz(func(t *testing.T, text string) {
		// This first line rules out a byte order mark or a codec's magic bytes, and determines the line end.
		text = "first\n" + text
		r := &Reader{ctx: t.Context(), options: Options{Stdin: strings.NewReader(text)}}
		entries, lines, err := r.readEntries(standardInput)
		if _, isRecordErr := errors.AsType[*record.Error](err); isRecordErr || errors.Is(err, ErrTruncated) {
			return
		}
		var expected []string
		var expectedLines []int64
		for i, line := range strings.Split(text, "\n") {
			line = strings.TrimSuffix(line, "\r")
			if line != "" {
				expected, expectedLines = append(expected, line), append(expectedLines, int64(i+1))
			}
		}
		if err != nil || !slices.Equal(entries, expected) || !slices.Equal(lines, expectedLines) {
			t.Fatalf("got %q on lines %v (%v), expected %q on %v", entries, lines, err, expected, expectedLines)
		}
	})
}
