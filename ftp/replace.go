package ftp

import "fmt"

// replaceThroughBackup renames from to the existing file to, on a server whose rename does not overwrite.
// The old file is renamed to a hidden backup first, and restored if the second rename fails.
func replaceThroughBackup(from, to string, rename func(from, to string) error, remove func(name string) error) error {
	backup := makeHiddenName(to, ".old")
	err := rename(to, backup)
	if isDisconnected(err) {
		return withHint(fmt.Errorf("cannot replace the target: %w", err), "if it is missing, its old content is in "+backup)
	}
	if err != nil {
		return err
	}
	err = rename(from, to)
	if err == nil {
		_ = remove(backup) // the target is replaced even if this fails
		return nil
	}
	if rename(backup, to) != nil {
		return withHint(fmt.Errorf("cannot replace the target: %w", err), "its old content is in "+backup)
	}
	return err
}
