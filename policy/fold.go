package policy

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/cases"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// Fold normalises a name by removing differences of letter case, Unicode form, white space and invisible
// characters, since the target may ignore them too. Whatever restricts an agent, such as a limit or a lock, is
// keyed by the folded name. Whatever permits something uses the exact name.
func Fold(name string) string {
	if isASCII(name) {
		return strings.ToLower(withoutSpace(name))
	}
	folding := transform.Chain(runes.Remove(invisible), norm.NFKC, cases.Fold(), norm.NFKC)
	folded, _, _ := transform.String(folding, name) // none of these steps can fail
	return withoutSpace(folded)
}

func withoutSpace(text string) string { return strings.Join(strings.Fields(text), "") }

// foldJSON is Fold for a JSON text, in which some white space is escaped.
func foldJSON(text jsontext.Value) string { return Fold(escapedSpace.Replace(string(text))) }

var escapedSpace = strings.NewReplacer(`\\`, `\\`, `\t`, "", `\n`, "", `\r`, "", `\f`, "", `\u000b`, "")

var invisible = runes.Predicate(func(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
})
