package yamlfile

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Unknown returns the message for a name that is not among the valid ones. It suggests the nearest.
func Unknown[S ~string](kind string, name S, valid []S) string {
	typed := fmt.Sprintf("%.100s", name)
	message := fmt.Sprintf("unknown %s %q", kind, typed)
	if len(valid) == 0 {
		return message
	}
	nearest, least := valid[0], math.MaxInt
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(string(candidate)))
		if distance < least || distance == least && candidate < nearest {
			nearest, least = candidate, distance
		}
	}
	if least <= max(2, utf8.RuneCountInString(typed)/3) {
		return fmt.Sprintf("%s; did you mean %q?", message, nearest)
	}
	return fmt.Sprintf("%s; the nearest valid one is %q", message, nearest)
}
