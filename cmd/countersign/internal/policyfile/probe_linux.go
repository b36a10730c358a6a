package policyfile

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"
)

const zfsSuperMagic = 0x2fc12fc1

// localFileSystems are those whose writers this kernel sees. NFS and SMB also refuse a lease for other reasons.
var localFileSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC,
	unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC, zfsSuperMagic,
}

// probeWriters asks for a read lease, which is refused while any process has the file open for writing.
// Only the file's owner may ask, or a process with CAP_LEASE.
func probeWriters(path string) writeState {
	file, err := os.Open(path)
	if err != nil {
		return unknown
	}
	defer file.Close()
	var volume unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &volume) != nil || !slices.Contains(localFileSystems, uint32(volume.Type)) {
		return unknown
	}
	_, err = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	switch {
	case errors.Is(err, unix.EAGAIN):
		return writing
	case err != nil:
		return unknown
	}
	_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // closing the file releases it too
	return finished
}
