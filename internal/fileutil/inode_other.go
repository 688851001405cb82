//go:build !linux

package fileutil

import "os"

func HasStableInodes(*os.File) bool { return true }
