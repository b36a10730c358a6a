// Package aside keeps the stack of a goroutine small. A proposal's work grows a stack to 64 KB, which an
// agent that then waits for minutes would keep.
package aside

import "iter"

// Run returns when work has, or panics if it does. The work has a stack of its own, which is then freed.
func Run(work func()) {
	next, stop := iter.Pull(func(func(struct{}) bool) { work() })
	defer stop()
	next()
}
