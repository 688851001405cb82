//go:build !purego

package record

// Every arm64 processor has NEON. NEON has no compress instruction, so flattenBits uses the portable code.

//go:noescape
func classifyBytes(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool

func scanUnquoted([]byte, byte, byte, uint32, []uint32) (n int, done bool) { return 0, false }

func flattenBits(words []uint64, base uint32, out []uint32) int {
	return flattenPortable(words, base, out)
}

//go:noescape
func buildBitmap(s *ByteSet, m Bitmap, data []byte) bool
