//go:build !linux

package storetest

// memoryFolder returns "", since only Linux is known to have a folder that is held in memory.
func memoryFolder() string { return "" }
