// Package placeholder defines the values that `countersign init` writes in place of those that it was not given.
// Each has the form of the real value, so that the files load and everything else can be checked.
package placeholder

import "strings"

const (
	// Word is a placeholder by itself, and marks any value that contains it.
	Word = "REPLACEME"
	// Digits stands for an id that may hold only digits.
	Digits = "000000000000000000"
	// URL names a host that cannot exist.
	URL = "https://" + Word + ".invalid/execute"
)

// Is reports whether a value is a placeholder.
func Is(value string) bool { return value == Digits || strings.Contains(value, Word) }
