package policy

import (
	"strings"

	nanoid "github.com/matoous/go-nanoid/v2"
)

// ID names a proposal. It is short enough to type on a phone, and has no letter that passes for a digit.
type ID string

const (
	idAlphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	idLength   = 10
)

// NewID draws a random id.
func NewID() ID { return ID(nanoid.MustGenerate(idAlphabet, idLength)) }

// ParseID reads an id as a person typed it, in either letter case.
func ParseID(text string) (ID, bool) {
	text = strings.ToLower(text)
	if len(text) != idLength || strings.Trim(text, idAlphabet) != "" {
		return "", false
	}
	return ID(text), true
}
