//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// MASK packs the high bit of each byte of lo and hi into AX.
#define MASK(lo, hi) \
	VPMOVMSKB lo, AX; \
	VPMOVMSKB hi, BX; \
	SHLQ      $32, BX; \
	ORQ       BX, AX

#define BROADCAST(x, y) \
	VMOVD        AX, x; \
	VPBROADCASTB x, y

// func classifyAVX2(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool
TEXT ·classifyAVX2(SB), NOSPLIT, $0-49
	MOVQ    data_base+0(FP), SI
	MOVQ    data_len+8(FP), CX
	ADDQ    SI, CX
	MOVQ    m+24(FP), DI
	MOVQ    first+32(FP), AX
	LEAQ    (DI)(AX*8), DI
	MOVBLZX newline+40(FP), AX
	BROADCAST(X0, Y0)
	MOVBLZX delimiter+41(FP), AX
	BROADCAST(X1, Y1)
	MOVL    $0x22, AX
	BROADCAST(X2, Y2)
	XORL    DX, DX

word:
	VMOVDQU  (SI), Y3
	VMOVDQU  32(SI), Y4
	VPCMPEQB Y0, Y3, Y5
	VPCMPEQB Y0, Y4, Y6
	MASK(Y5, Y6)
	MOVQ     AX, chunkMasks_newline(DI)
	MOVQ     AX, R8
	VPCMPEQB Y1, Y3, Y5
	VPCMPEQB Y1, Y4, Y6
	MASK(Y5, Y6)
	ORQ      R8, AX
	MOVQ     AX, chunkMasks_separator(DI)
	VPCMPEQB Y2, Y3, Y5
	VPCMPEQB Y2, Y4, Y6
	MASK(Y5, Y6)
	MOVQ     AX, chunkMasks_quote(DI)
	ORQ      AX, DX
	ADDQ     $8, DI
	ADDQ     $64, SI
	CMPQ     SI, CX
	JB       word

	VZEROUPPER
	TESTQ DX, DX
	SETNE ret+48(FP)
	RET

// EMIT stores the position of the lowest bit of AX, and clears that bit. It stores an unspecified value once AX
// is zero, which is cheaper than an unpredictable branch on the number of bits.
#define EMIT(offset) \
	TZCNTQ AX, BX; \
	ADDL   DX, BX; \
	MOVL   BX, offset(DI); \
	BLSRQ  AX, AX

// FLATTEN stores the positions of the bits of AX, a word that starts at DX, and moves DI and DX past
// it. Its arguments name its labels.
#define FLATTEN(more, next) \
	POPCNTQ AX, R8; \
	LEAQ    (DI)(R8*4), R9; \
	EMIT(0); \
	EMIT(4); \
	CMPQ    R8, $2; \
	JBE     next; \
more: \
	EMIT(8); \
	EMIT(12); \
	EMIT(16); \
	EMIT(20); \
	EMIT(24); \
	EMIT(28); \
	ADDQ    $24, DI; \
	TESTQ   AX, AX; \
	JNZ     more; \
next: \
	MOVQ    R9, DI; \
	ADDL    $64, DX

// func flattenBMI(words []uint64, base uint32, out []uint32) int
TEXT ·flattenBMI(SB), NOSPLIT, $0-64
	MOVQ words_base+0(FP), SI
	MOVQ words_len+8(FP), CX
	MOVL base+24(FP), DX
	MOVQ out_base+32(FP), DI

word:
	MOVQ (SI), AX
	FLATTEN(more, next)
	ADDQ $8, SI
	DECQ CX
	JNZ  word

	SUBQ out_base+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET

// MATCH sets each of the 32 bytes of y that equals a or b. It accumulates those in Y4, and the quotes in Y3.
#define MATCH(offset, y) \
	VMOVDQU  offset(SI), Y5; \
	VPCMPEQB Y0, Y5, y; \
	VPCMPEQB Y1, Y5, Y6; \
	VPCMPEQB Y2, Y5, Y5; \
	VPOR     Y6, y, y; \
	VPOR     Y5, Y3, Y3; \
	VPOR     y, Y4, Y4

// func scanUnquotedAVX2(data []byte, a, b byte, base uint32, out []uint32) (n int, quotes bool)
TEXT ·scanUnquotedAVX2(SB), NOSPLIT, $0-65
	MOVQ    data_base+0(FP), SI
	MOVQ    data_len+8(FP), CX
	ADDQ    SI, CX
	MOVBLZX a+24(FP), AX
	BROADCAST(X0, Y0)
	MOVBLZX b+25(FP), AX
	BROADCAST(X1, Y1)
	MOVL    $0x22, AX
	BROADCAST(X2, Y2)
	VPXOR   Y3, Y3, Y3
	MOVL    base+28(FP), DX
	MOVQ    out_base+32(FP), DI

step:
	VPXOR  Y4, Y4, Y4
	MATCH(0, Y8)
	MATCH(32, Y9)
	MATCH(64, Y10)
	MATCH(96, Y11)
	MATCH(128, Y12)
	MATCH(160, Y13)
	MATCH(192, Y14)
	MATCH(224, Y7)
	VPTEST Y4, Y4
	JNZ    found
	ADDL   $const_unquotedStride, DX

advance:
	ADDQ $const_unquotedStride, SI
	CMPQ SI, CX
	JB   step

	VPTEST Y3, Y3
	SETNE  quotes+64(FP)
	VZEROUPPER
	SUBQ   out_base+32(FP), DI
	SHRQ   $2, DI
	MOVQ   DI, n+56(FP)
	RET

found:
	MASK(Y8, Y9)
	FLATTEN(more0, next0)
	MASK(Y10, Y11)
	FLATTEN(more1, next1)
	MASK(Y12, Y13)
	FLATTEN(more2, next2)
	MASK(Y14, Y7)
	FLATTEN(more3, next3)
	JMP advance

// MEMBERS zeroes each byte of y that is not in the set, whose nibble table is in Y0.
#define MEMBERS(y) \
	VPSHUFB  y, Y0, Y7; \
	VPSRLW   $4, y, y; \
	VPAND    Y2, y, y; \
	VPSHUFB  y, Y1, y; \
	VPAND    Y7, y, y; \
	VPCMPEQB Y8, y, y

// func buildBitmapAVX2(s *ByteSet, m Bitmap, data []byte) bool
TEXT ·buildBitmapAVX2(SB), NOSPLIT, $0-57
	MOVQ           s+0(FP), AX
	VBROADCASTI128 ByteSet_nibbleTable(AX), Y0
	MOVQ           ByteSet_nonASCIIMask(AX), R9
	MOVQ           m_base+8(FP), DI
	MOVQ           data_base+32(FP), SI
	MOVQ           data_len+40(FP), CX
	ADDQ           SI, CX
	MOVQ           $0x8040201008040201, AX
	VMOVQ          AX, X1
	VPBROADCASTQ   X1, Y1
	MOVL           $15, AX
	BROADCAST(X2, Y2)
	VPXOR          Y8, Y8, Y8
	XORL           DX, DX

word:
	VMOVDQU (SI), Y3
	VMOVDQU 32(SI), Y4
	MASK(Y3, Y4)
	ANDQ    R9, AX
	MOVQ    AX, R8
	MEMBERS(Y3)
	MEMBERS(Y4)
	MASK(Y3, Y4)
	NOTQ    AX
	ORQ     R8, AX
	MOVQ    AX, (DI)
	ORQ     AX, DX
	ADDQ    $8, DI
	ADDQ    $64, SI
	CMPQ    SI, CX
	JB      word

	VZEROUPPER
	TESTQ DX, DX
	SETNE ret+56(FP)
	RET
