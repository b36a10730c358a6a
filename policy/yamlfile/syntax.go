package yamlfile

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

var (
	// lineBreak matches all that the parser counts as one.
	lineBreak     = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	linePrefix    = regexp.MustCompile(`^(?:yaml: )?(?:line (\d+): )?`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// bracesInFlow finds a variable or a template that stands unquoted inside { } or [ ].
	bracesInFlow = regexp.MustCompile(`[\[{][^"']*(\$\{|\{\{)`)
)

func isControl(r rune) bool { return unicode.IsControl(r) && r != '\t' }

func (f *File) faultAt(line int, message string) error {
	return &Error{[]Fault{{File: f.name, Line: max(line, 1), Message: message}}}
}

// syntaxError adds a line number to the parser's error and, for common mistakes, a hint.
func (f *File) syntaxError(err error) error {
	prefix := linePrefix.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(prefix[1])
	message := strings.TrimPrefix(err.Error(), prefix[0])

	// The name is not repeated: it may be a secret that starts with a star.
	if anchor := unknownAnchor.FindStringSubmatch(message); anchor != nil {
		usesAlias := func(text []rune) bool { return strings.Contains(string(text), "*"+anchor[1]) }
		return f.faultAt(1+slices.IndexFunc(f.lines, usesAlias),
			"YAML reads a leading * as an alias, and there is no such anchor; put the value in quotes")
	}
	// The parser often names a neighbour of the line at fault.
	for _, n := range []int{line, line + 1, line - 1} {
		if n < 1 || n > len(f.lines) {
			continue
		}
		if hint := hintFor(message, string(f.lines[n-1])); hint != "" {
			return f.faultAt(n, message+"; "+hint)
		}
	}
	return f.faultAt(line, message)
}

func hintFor(complaint, line string) string {
	indented := strings.TrimLeft(line, " ")
	switch {
	case strings.HasPrefix(indented, "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(indented, "\u00a0"), strings.Contains(line, ":\u00a0"):
		return "there is a no-break space here; replace it with a plain space"
	case strings.HasPrefix(indented, "```"):
		return "remove the Markdown fence"
	case strings.Contains(complaint, "expected ','") && bracesInFlow.MatchString(line):
		return "inside { } or [ ], a value with braces needs quotes"
	case strings.Contains(complaint, "mapping values") && strings.Count(line, ": ") > 1:
		return `a value that holds ": " needs quotes`
	case strings.Contains(complaint, "alphabetic or numeric") && strings.Contains(line, "*"):
		return "a value that starts with * needs quotes"
	default:
		return ""
	}
}
