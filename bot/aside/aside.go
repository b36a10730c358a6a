// Package aside runs work on a separate stack. Handling a proposal grows a goroutine's stack to 64 KB, and a
// request that then waits for minutes would hold that memory all the while.
package aside

import "iter"

// Run calls work on a new stack, which is freed afterwards. A panic in work reaches the caller.
func Run(work func()) {
	next, stop := iter.Pull(func(func(struct{}) bool) { work() })
	defer stop()
	next()
}
