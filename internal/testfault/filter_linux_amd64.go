package testfault

import (
	"encoding/binary"
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// buildFilter returns a seccomp program that traps to the tracer at the calls in signatures. Trapping
// at every system call would make a run many times slower.
func buildFilter() []unix.SockFilter {
	program := []unix.SockFilter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}} // load the system call number
	for number := range signatures {
		program = append(program, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ, K: uint32(number), Jt: uint8(len(signatures) + 1 - len(program))})
	}
	return append(program, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW}, unix.SockFilter{Code: unix.BPF_RET, K: unix.SECCOMP_RET_TRACE})
}

// installFilter injects prctl calls into a child that is stopped at its first instruction. Its descendants inherit the filter.
func installFilter(childPID int) error {
	var initialRegs unix.PtraceRegs
	if err := unix.PtraceGetRegs(childPID, &initialRegs); err != nil {
		return err
	}
	// A sock_fprog and the program that it points to are written below the stack pointer.
	program := buildFilter()
	address := initialRegs.Rsp - 1024
	data, err := binary.Append(nil, binary.NativeEndian, []uint64{uint64(len(program)), address + 16})
	if err == nil {
		data, err = binary.Append(data, binary.NativeEndian, program)
	}
	originalCode := make([]byte, 2)
	_, peekErr := unix.PtracePeekText(childPID, uintptr(initialRegs.Rip), originalCode)
	if err := errors.Join(err, peekErr, writeMemory(childPID, address, data), writeMemory(childPID, initialRegs.Rip, []byte{0x0f, 0x05})); err != nil { // SYSCALL
		return err
	}
	for _, args := range [][3]uint64{{unix.PR_SET_NO_NEW_PRIVS, 1, 0}, {unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, address}} {
		regs := initialRegs
		regs.Rax, regs.Rdi, regs.Rsi, regs.Rdx, regs.R10, regs.R8 = unix.SYS_PRCTL, args[0], args[1], args[2], 0, 0
		if err := errors.Join(unix.PtraceSetRegs(childPID, &regs), unix.PtraceSingleStep(childPID), waitForStop(childPID), unix.PtraceGetRegs(childPID, &regs)); err != nil {
			return err
		}
		if regs.Rax != 0 {
			return fmt.Errorf("prctl %d: %w", args[0], unix.Errno(-regs.Rax))
		}
	}
	return errors.Join(writeMemory(childPID, initialRegs.Rip, originalCode), unix.PtraceSetRegs(childPID, &initialRegs))
}

func writeMemory(childPID int, address uint64, data []byte) error {
	_, err := unix.PtracePokeText(childPID, uintptr(address), data)
	return err
}

func waitForStop(childPID int) error {
	for {
		if _, err := unix.Wait4(childPID, nil, 0, nil); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}
