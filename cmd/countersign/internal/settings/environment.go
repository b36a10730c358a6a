package settings

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
)

var (
	variable = regexp.MustCompile(`\$\{([A-Za-z_][A-Za-z0-9_]*)\}`)
	// bareVariable matches $NAME, $(NAME) and %NAME%. Read as plain text, each would be a token that anyone can guess.
	bareVariable = regexp.MustCompile(`(^|\s)(\$[A-Z_][A-Z0-9_]*|\$\([A-Z_][A-Z0-9_]*\)|%[A-Z_][A-Z0-9_]*%)$`)
)

// expandEnvironment replaces each ${NAME}. Its errors never quote the text around one, which may be a secret.
func expandEnvironment(text string) (string, error) {
	references := variable.FindAllStringSubmatch(text, -1)
	if len(references) != strings.Count(text, "${") || bareVariable.MatchString(text) {
		return "", errors.New("write an environment variable as ${NAME}, " +
			"with only letters, digits and underscores in the name")
	}
	var replacements []string
	for _, reference := range references {
		value := os.Getenv(reference[1])
		if value == "" {
			return "", fmt.Errorf("the environment variable %s is not set, or is empty", reference[1])
		}
		replacements = append(replacements, reference[0], value)
	}
	return strings.NewReplacer(replacements...).Replace(text), nil
}
