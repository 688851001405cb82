//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// The scanner's kernel with AVX-512, where a comparison gives a mask and one instruction packs positions.

// func classifyAVX512(data []byte, m *chunkMasks, first int, newline, delimiter byte) bool
TEXT ·classifyAVX512(SB), NOSPLIT, $0-49
	MOVQ         data_base+0(FP), SI
	MOVQ         data_len+8(FP), CX
	ADDQ         SI, CX
	MOVQ         m+24(FP), DI
	MOVQ         first+32(FP), AX
	LEAQ         (DI)(AX*8), DI
	MOVBLZX      newline+40(FP), AX
	VPBROADCASTB AX, Z0
	MOVBLZX      delimiter+41(FP), AX
	VPBROADCASTB AX, Z1
	MOVL         $0x22, AX
	VPBROADCASTB AX, Z2
	KXORQ        K4, K4, K4

word:
	VMOVDQU64 (SI), Z3
	VPCMPEQB  Z0, Z3, K1
	VPCMPEQB  Z1, Z3, K2
	VPCMPEQB  Z2, Z3, K3
	KORQ      K1, K2, K2
	KORQ      K3, K4, K4
	KMOVQ     K1, chunkMasks_newline(DI)
	KMOVQ     K2, chunkMasks_separator(DI)
	KMOVQ     K3, chunkMasks_quote(DI)
	ADDQ      $8, DI
	ADDQ      $64, SI
	CMPQ      SI, CX
	JB        word

	VZEROUPPER
	KORTESTQ K4, K4
	SETNE    ret+48(FP)
	RET

DATA positions<>+0(SB)/8, $0x0706050403020100
DATA positions<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA positions<>+16(SB)/8, $0x1716151413121110
DATA positions<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA positions<>+32(SB)/8, $0x2726252423222120
DATA positions<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA positions<>+48(SB)/8, $0x3736353433323130
DATA positions<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL positions<>(SB), RODATA|NOPTR, $64

// func flattenAVX512(words []uint64, base uint32, out []uint32) int
TEXT ·flattenAVX512(SB), NOSPLIT, $0-64
	MOVQ         words_base+0(FP), SI
	MOVQ         words_len+8(FP), CX
	MOVL         base+24(FP), AX
	VPBROADCASTD AX, Z1
	MOVL         $64, AX
	VPBROADCASTD AX, Z2
	VMOVDQU64    positions<>(SB), Z0
	MOVQ         out_base+32(FP), DI

word:
	KMOVQ       (SI), K1
	POPCNTQ     (SI), AX
	LEAQ        (DI)(AX*4), R9
	VMOVDQA64   Z0, Z3
	VPCOMPRESSB Z0, K1, Z3

sixteen:
	VPMOVZXBD X3, Z4
	VPADDD    Z1, Z4, Z4
	VMOVDQU32 Z4, (DI)
	SUBQ      $16, AX
	JLE       next
	VALIGND   $4, Z3, Z3, Z3
	ADDQ      $64, DI
	JMP       sixteen

next:
	MOVQ   R9, DI
	VPADDD Z2, Z1, Z1
	ADDQ   $8, SI
	DECQ   CX
	JNZ    word

	VZEROUPPER
	SUBQ out_base+32(FP), DI
	SHRQ $2, DI
	MOVQ DI, ret+56(FP)
	RET
