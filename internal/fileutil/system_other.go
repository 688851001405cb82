//go:build !linux

package fileutil

import (
	"errors"
	"io/fs"
	"os"
)

func OpenUnnamed(string, fs.FileMode) (*os.File, error) { return nil, errors.ErrUnsupported }
func LinkUnnamed(*os.File, string) error                { return errors.ErrUnsupported }
func renameExclusive(_, _ string) error                 { return errors.ErrUnsupported }
func GetBirthTime(*os.File) int64                       { return 0 }
func startWriteback(*os.File, int64, int64)             {}
func CopyACL(string, *os.File)                          {}
func canPreallocate(*os.File) bool                      { return false }
func allocateRange(*os.File, int64, int64) error        { return errors.ErrUnsupported }
func lowerThreadPriority()                              {}

const CanSyncFileSystem = false

func SyncFileSystem(string) error { return nil }
