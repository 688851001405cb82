//go:build !purego

#include "textflag.h"

// func prefetchSlots(slots []uint64, hashes []uint32, shift uint)
TEXT ·prefetchSlots(SB), NOSPLIT, $0-56
	MOVQ slots_base+0(FP), DI
	MOVQ hashes_base+24(FP), SI
	MOVQ hashes_len+32(FP), DX
	MOVQ shift+48(FP), CX
	JMP  test

next:
	MOVL       (SI), AX
	SHRQ       CX, AX
	PREFETCHT0 (DI)(AX*8)
	ADDQ       $4, SI

test:
	DECQ DX
	JGE  next
	RET

// func prefetchEntries(memory []byte, refs []Ref, tailOffset int)
TEXT ·prefetchEntries(SB), NOSPLIT, $0-56
	MOVQ memory_base+0(FP), DI
	MOVQ refs_base+24(FP), SI
	MOVQ refs_len+32(FP), DX
	MOVQ tailOffset+48(FP), BX
	ADDQ DI, BX
	JMP  test

next:
	MOVL       (SI), AX
	PREFETCHT0 (DI)(AX*8)
	PREFETCHT0 (BX)(AX*8)
	ADDQ       $4, SI

test:
	DECQ DX
	JGE  next
	RET
