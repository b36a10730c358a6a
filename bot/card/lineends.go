package card

import "strings"

const crlfNote = "its lines end in CRLF"

// withoutCRLF returns the text with plain line feeds, and reports whether all its lines ended in CRLF.
// Any other text is returned as it is, so that a stray carriage return is still spelt out.
func withoutCRLF(text string) (plain string, hadCRLF bool) {
	pairs := strings.Count(text, "\r\n")
	if pairs == 0 || pairs != strings.Count(text, "\n") || pairs != strings.Count(text, "\r") {
		return text, false
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), true
}
