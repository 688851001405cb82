package drop

import (
	"slices"

	"golang.org/x/sys/unix"
)

// File system types that package unix does not define.
const (
	gfs2Magic   = 0x01161970
	gpfsMagic   = 0x47504653
	lustreMagic = 0x0bd00bd0
	vboxsfMagic = 0x786f4256
)

var networkFileSystems = []uint32{
	unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC,
	unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC, unix.OCFS2_SUPER_MAGIC,
	gfs2Magic, gpfsMagic, lustreMagic, vboxsfMagic,
}

// isNetworkMount reports whether another host may write to directory and assign its timestamps.
func isNetworkMount(directory string) bool {
	var info unix.Statfs_t
	return unix.Statfs(directory, &info) == nil && slices.Contains(networkFileSystems, uint32(info.Type))
}
