package policy

import (
	"regexp"
	"sync"
)

// lazyRegexp compiles a pattern when it is first used. The hook starts for every tool call, and should not pay
// for patterns that only the server needs.
func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}
