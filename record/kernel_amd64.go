//go:build !purego

package record

import "golang.org/x/sys/cpu"

var (
	hasAVX2 = cpu.X86.HasAVX2 && cpu.X86.HasBMI1 && cpu.X86.HasPOPCNT
	// VBMI2 excludes the older processors that reduce their clock frequency for 512-bit vectors.
	hasAVX512 = hasAVX2 && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VBMI2
)

func classifyBytes(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool {
	if hasAVX512 {
		return classifyAVX512(data, m, first, newline, delimiter)
	}
	if hasAVX2 {
		return classifyAVX2(data, m, first, newline, delimiter)
	}
	return classifyPortable(data, m, first, newline, delimiter)
}

func flattenBits(words []uint64, base uint32, out []uint32) int {
	if hasAVX512 {
		return flattenAVX512(words, base, out)
	}
	if hasAVX2 {
		return flattenBMI(words, base, out)
	}
	return flattenPortable(words, base, out)
}

// scanUnquoted is faster only with AVX2, where extracting masks from vectors dominates the cost.
func scanUnquoted(data []byte, a, b byte, base uint32, out []uint32) (n int, done bool) {
	if !hasAVX2 || hasAVX512 {
		return 0, false
	}
	n, quotes := scanUnquotedAVX2(data, a, b, base, out)
	return n, !quotes
}

//go:noescape
func scanUnquotedAVX2(data []byte, a, b byte, base uint32, out []uint32) (n int, quotes bool)

//go:noescape
func classifyAVX2(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool

//go:noescape
func flattenBMI(words []uint64, base uint32, out []uint32) int

//go:noescape
func classifyAVX512(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool

//go:noescape
func flattenAVX512(words []uint64, base uint32, out []uint32) int

func buildBitmap(s *ByteSet, m Bitmap, data []byte) bool {
	if hasAVX2 {
		return buildBitmapAVX2(s, m, data)
	}
	return buildBitmapPortable(s, m, data)
}

//go:noescape
func buildBitmapAVX2(s *ByteSet, m Bitmap, data []byte) bool
