//go:build !linux

package pipemeta

import "os"

// isAnonymousPipe is false because only Linux is known to share a pipe's mode between its ends.
func isAnonymousPipe(*os.File) bool { return false }

// GrowPipeBuffer does nothing on this platform.
func GrowPipeBuffer(*os.File) {}

// Splice transfers no bytes on this platform.
func Splice(_, _ *os.File, _ int64, _ int) (transferred int) { return 0 }
