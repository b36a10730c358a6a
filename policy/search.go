package policy

import (
	"slices"
	"strings"
)

// Search is what a person typed to find names. With a * it is a glob for the whole name, and otherwise any part of
// one. It ignores whatever [Fold] does. The zero value matches every name.
type Search struct{ pattern glob }

// NewSearch reads what was typed.
func NewSearch(typed string) Search {
	if typed == "" {
		return Search{}
	}
	return Search{newGlob(Fold(SearchGlob(strings.ToValidUTF8(typed, "\ufffd"))))}
}

// SearchGlob returns the glob that typed text stands for.
func SearchGlob(typed string) string {
	if strings.Contains(typed, "*") {
		return typed
	}
	return "*" + typed + "*"
}

// IsZero reports whether nothing was typed.
func (s Search) IsZero() bool { return s.pattern.text == "" }

// Matches reports whether any of the names is found.
func (s Search) Matches(names ...string) bool {
	return s.IsZero() || slices.ContainsFunc(names, func(name string) bool { return s.pattern.matches(Fold(name)) })
}

// PeopleCalled returns whoever may be meant by a key, an account, a name or one word of a name. It includes the
// accounts of listed people, under which they may have acted before they were listed.
func (p *Policy) PeopleCalled(typed string) []Principal {
	wanted := Fold(typed)
	isWanted := func(name string) bool { return Fold(name) == wanted }
	found := []Principal{Principal(typed), p.Resolve(Principal(typed))}
	for who, person := range p.people {
		names := append(strings.Fields(person.Name), person.Name, string(who))
		if !slices.ContainsFunc(names, isWanted) {
			continue
		}
		found = append(found, who)
		for _, account := range p.Accounts(who) {
			found = append(found, Principal(account.String()))
		}
	}
	return slices.Compact(sorted(found))
}
