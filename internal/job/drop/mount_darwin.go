package drop

import "golang.org/x/sys/unix"

// isNetworkMount reports whether another host may write to directory and assign its timestamps.
func isNetworkMount(directory string) bool {
	var info unix.Statfs_t
	return unix.Statfs(directory, &info) == nil && info.Flags&unix.MNT_LOCAL == 0
}
