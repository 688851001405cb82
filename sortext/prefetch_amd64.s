//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func prefetchKeys(data []byte, entries []entry)
TEXT ·prefetchKeys(SB), NOSPLIT, $0-48
	MOVQ data_base+0(FP), DI
	MOVQ entries_base+24(FP), SI
	MOVQ entries_len+32(FP), CX
	JMP  test

next:
	MOVQ       entry_ref(SI), AX
	SHRQ       $const_offsetShift, AX
	PREFETCHT0 (DI)(AX*1)
	ADDQ       $entry__size, SI

test:
	DECQ CX
	JGE  next
	RET

// func prefetchItems(data []byte, entries []entry)
TEXT ·prefetchItems(SB), NOSPLIT, $0-48
	MOVQ data_base+0(FP), DI
	MOVQ entries_base+24(FP), SI
	MOVQ entries_len+32(FP), CX
	JMP  test

next:
	MOVQ       entry_ref(SI), AX
	MOVQ       AX, BX
	SHRQ       $const_offsetShift, AX
	ADDQ       DI, AX
	ANDQ       $const_sizeMask, BX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	SHRQ       $1, BX
	PREFETCHT0 (AX)(BX*1)
	ADDQ       $entry__size, SI

test:
	DECQ CX
	JGE  next
	RET
