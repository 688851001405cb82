package record

import (
	"bytes"
	"testing"
)

func TestCopyPaddedStaysWithinPadding(t *testing.T) {
	src := WithPadding(bytes.Repeat([]byte("abcdefg"), 12))
	for n := range 80 {
		dst := make([]byte, n+PaddingBytes)
		CopyPadded(dst, src, n)
		if !bytes.Equal(dst[:n], src[:n]) || !bytes.Equal(dst[n+32:], make([]byte, PaddingBytes-32)) {
			t.Errorf("%d bytes: got %q", n, dst)
		}
	}
}
