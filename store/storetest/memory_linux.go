package storetest

import "syscall"

// memoryFolder returns a folder that is held in memory, or "" if there is none with room to spare.
func memoryFolder() string {
	const (
		folder    = "/dev/shm"
		leastFree = 2 << 30
		writable  = 2 // W_OK
	)
	var stat syscall.Statfs_t
	if syscall.Access(folder, writable) != nil || syscall.Statfs(folder, &stat) != nil {
		return ""
	}
	if stat.Bavail*uint64(stat.Bsize) < leastFree {
		return ""
	}
	return folder
}
