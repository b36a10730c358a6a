package console

import (
	"html/template"
	"regexp"
)

// rightToLeft matches a character of the blocks that Unicode sets aside for right-to-left scripts.
const rightToLeft = `[\x{0590}-\x{08FF}\x{FB1D}-\x{FDFF}\x{FE70}-\x{FEFC}\x{10800}-\x{10FFF}\x{1E800}-\x{1EFFF}]`

var rightToLeftPhrase = regexp.MustCompile(rightToLeft + `(?:\PL*` + rightToLeft + `)*`)

// isolateRightToLeft escapes a title and wraps its right-to-left phrases in <bdi>. Otherwise a Hebrew name would
// swap places with the amount after it. Rows need none of this, since each value there is a span of its own.
func isolateRightToLeft(title string) template.HTML {
	return template.HTML(rightToLeftPhrase.ReplaceAllString(template.HTMLEscapeString(title), "<bdi>$0</bdi>"))
}
