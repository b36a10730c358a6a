package policy

import (
	"slices"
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

// foldOwners prepares the patterns that [Policy.checkSpelling] matches.
func (p *Policy) foldOwners() {
	for i, owner := range p.owners {
		for _, pattern := range owner.Resource {
			var folded glob
			_ = folded.UnmarshalText([]byte(Fold(pattern.text))) // the pattern itself has compiled
			p.owners[i].folded = append(p.owners[i].folded, folded)
			p.ownersFold = p.ownersFold || folded.text != pattern.text
		}
	}
}

// checkSpelling denies a resource that has another owner once spelling is ignored. The target may take the two
// names for one thing or for two, so nobody can tell whose it is.
func (p *Policy) checkSpelling(resource string) *Reason {
	folded := Fold(resource)
	if folded == resource && !p.ownersFold {
		return nil
	}
	for _, owner := range p.owners {
		i := slices.IndexFunc(owner.folded, func(g glob) bool { return g.matches(folded) })
		if i < 0 {
			continue
		}
		if owner.Group == p.OwnerOf(resource) {
			return nil
		}
		return new(reason(AmbiguousOwner,
			"The resource %s differs only in spelling from %s, which %s owns. Spell it that way.",
			resource, owner.Resource[i].text, owner.Group))
	}
	return nil
}

// Misspelt reports whether the resource would have another owner if spelling were ignored.
func (p *Policy) Misspelt(resource string) bool { return p.checkSpelling(resource) != nil }
