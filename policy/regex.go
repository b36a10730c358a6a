package policy

import (
	"regexp/syntax"
	"strings"
)

// What it costs to parse the parts of a regular expression, in steps of a validation or of CEL.
const (
	patternByteCost  = 16
	unicodeClassCost = 500    // \pL becomes a table of hundreds of ranges
	foldedRangeCost  = 20_000 // (?i)[b-\x{1e000}] is folded one character at a time
)

// parseCost bounds the work of parsing a regular expression that a request supplies.
func parseCost(pattern string) int {
	classes := strings.Count(pattern, `\p`) + strings.Count(pattern, `\P`)
	cost := len(pattern)*patternByteCost + classes*unicodeClassCost
	if strings.Contains(pattern, "(?") && (!isASCII(pattern) || strings.Contains(pattern, `\x{`)) {
		cost += strings.Count(pattern, "-") * foldedRangeCost
	}
	return cost
}

// validateRegex only parses. Compiling finds no further faults, and writes out each repetition.
func validateRegex(value any) error {
	pattern, ok := value.(string)
	if !ok {
		return nil
	}
	_, err := syntax.Parse(pattern, syntax.Perl)
	return err
}

// patternSize is about the number of instructions that a regular expression compiles to, or 0 if it is invalid.
func patternSize(pattern string) int {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0
	}
	return instructions(tree)
}

func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(1, tree.Min, tree.Max)
	}
	return size
}
