//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// WEIGHTS loads V31 with the mask bit of each byte lane.
#define WEIGHTS \
	MOVD $0x8040201008040201, R7; \
	VDUP R7, V31.D2

// MASK packs the bytes of V4 to V7, each all ones or zero, into one bit each of r.
#define MASK(r) \
	VAND  V31.B16, V4.B16, V4.B16; \
	VAND  V31.B16, V5.B16, V5.B16; \
	VAND  V31.B16, V6.B16, V6.B16; \
	VAND  V31.B16, V7.B16, V7.B16; \
	VADDP V5.B16, V4.B16, V4.B16; \
	VADDP V7.B16, V6.B16, V6.B16; \
	VADDP V6.B16, V4.B16, V4.B16; \
	VADDP V4.B16, V4.B16, V4.B16; \
	VMOV  V4.D[0], r

// EQUAL sets r to the mask of the bytes of V0 to V3 that equal those of v.
#define EQUAL(v, r) \
	VCMEQ v.B16, V0.B16, V4.B16; \
	VCMEQ v.B16, V1.B16, V5.B16; \
	VCMEQ v.B16, V2.B16, V6.B16; \
	VCMEQ v.B16, V3.B16, V7.B16; \
	MASK(r)

// func classifyBytes(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool
TEXT ·classifyBytes(SB), NOSPLIT, $0-49
	MOVD  data_base+0(FP), R0
	MOVD  data_len+8(FP), R1
	MOVD  m+24(FP), R2
	MOVD  first+32(FP), R3
	ADD   R3<<3, R2, R2
	MOVBU newline+40(FP), R3
	VDUP  R3, V28.B16
	MOVBU delimiter+41(FP), R3
	VDUP  R3, V29.B16
	VMOVI $0x22, V30.B16
	WEIGHTS
	MOVD  ZR, R6

word:
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	EQUAL(V28, R3)
	EQUAL(V29, R4)
	EQUAL(V30, R5)
	ORR    R3, R4, R4
	ORR    R5, R6, R6
	MOVD   R3, chunkMasks_newline(R2)
	MOVD   R4, chunkMasks_separator(R2)
	MOVD   R5, chunkMasks_quote(R2)
	ADD    $8, R2
	SUBS   $64, R1
	BGT    word

	CMP  $0, R6
	CSET NE, R6
	MOVB R6, ret+48(FP)
	RET

// MEMBERS sets each byte of out whose byte of in belongs to the set. V28 has its nibble table. V29 has the bit of
// each high nibble, which is zero for non-ASCII bytes, and V27 the high bit if those bytes are in the set.
#define MEMBERS(in, out) \
	VAND   V30.B16, in.B16, V8.B16; \
	VUSHR  $4, in.B16, V9.B16; \
	VTBL   V8.B16, [V28.B16], V8.B16; \
	VTBL   V9.B16, [V29.B16], V9.B16; \
	VCMTST V8.B16, V9.B16, V8.B16; \
	VCMTST V27.B16, in.B16, V9.B16; \
	VORR   V8.B16, V9.B16, out.B16

// func buildBitmap(s *ByteSet, m Bitmap, data []byte) bool
TEXT ·buildBitmap(SB), NOSPLIT, $0-57
	MOVD  s+0(FP), R3
	MOVD  m_base+8(FP), R2
	MOVD  data_base+32(FP), R0
	MOVD  data_len+40(FP), R1
	FMOVQ ByteSet_nibbleTable(R3), F28
	MOVD  ByteSet_nonASCIIMask(R3), R3
	AND   $0x80, R3
	VDUP  R3, V27.B16
	WEIGHTS
	FMOVD R7, F29
	VMOVI $15, V30.B16
	MOVD  ZR, R6

word:
	VLD1.P 64(R0), [V0.B16, V1.B16, V2.B16, V3.B16]
	MEMBERS(V0, V4)
	MEMBERS(V1, V5)
	MEMBERS(V2, V6)
	MEMBERS(V3, V7)
	MASK(R3)
	MOVD.P R3, 8(R2)
	ORR    R3, R6, R6
	SUBS   $64, R1
	BGT    word

	CMP  $0, R6
	CSET NE, R6
	MOVB R6, ret+56(FP)
	RET
