//go:build unix

package policyfile

import "golang.org/x/sys/unix"

// renamedSinceWritten relies on this: a write sets both ctime and mtime, and a rename sets only ctime.
func renamedSinceWritten(path string) bool {
	var stat unix.Stat_t
	return unix.Stat(path, &stat) == nil && stat.Ctim.Nano() > stat.Mtim.Nano()
}
