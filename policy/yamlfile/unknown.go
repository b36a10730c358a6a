package yamlfile

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// longestName is how many characters of a name are quoted and compared.
const longestName = 100

// Unknown returns the message for a name that is not among the valid ones. It suggests the nearest.
func Unknown[S ~string](kind string, name S, valid []S) string {
	message := fmt.Sprintf("unknown %s %.*q", kind, longestName, name)
	if len(valid) == 0 {
		return message
	}
	nearest, isTypo := Nearest(name, valid)
	if isTypo {
		return fmt.Sprintf("%s; did you mean %q?", message, nearest)
	}
	return fmt.Sprintf("%s; the nearest valid one is %q", message, nearest)
}

// Nearest returns the valid name that is most like the given one, and whether the difference could be a typo.
func Nearest[S ~string](name S, valid []S) (nearest S, isTypo bool) {
	typed := fmt.Sprintf("%.*s", longestName, name)
	least := math.MaxInt
	for _, candidate := range valid {
		distance := levenshtein.ComputeDistance(strings.ToLower(typed), strings.ToLower(string(candidate)))
		if distance < least || distance == least && candidate < nearest {
			nearest, least = candidate, distance
		}
	}
	return nearest, least <= max(2, utf8.RuneCountInString(typed)/3)
}
