package record

import "slices"

// PaddingBytes is the padding that [CopyPadded] needs after the end of a slice.
const PaddingBytes = 64

// WithPadding extends data by PaddingBytes bytes of unspecified value. It copies data only if its capacity is too small.
func WithPadding(data []byte) []byte { return slices.Grow(data, PaddingBytes)[:len(data)+PaddingBytes] }

// CopyPadded copies n bytes from src to dst, and may overwrite the next 32 bytes of dst. For short fields
// it is several times as fast as copy.
func CopyPadded(dst, src []byte, n int) {
	if n > 32 {
		copy(dst, src[:n])
		return
	}
	to, from := (*[32]byte)(dst), (*[32]byte)(src)
	*(*[16]byte)(to[:]) = *(*[16]byte)(from[:])
	*(*[16]byte)(to[16:]) = *(*[16]byte)(from[16:])
}
