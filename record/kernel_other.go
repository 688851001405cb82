//go:build !(amd64 || arm64) || purego

package record

func classifyBytes(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool {
	return classifyPortable(data, m, first, newline, delimiter)
}

func scanUnquoted([]byte, byte, byte, uint32, []uint32) (n int, done bool) { return 0, false }

func flattenBits(words []uint64, base uint32, out []uint32) int {
	return flattenPortable(words, base, out)
}

func buildBitmap(s *ByteSet, m Bitmap, data []byte) bool { return buildBitmapPortable(s, m, data) }
