package card

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ItemsField is where a reviewer names the items to leave out.
const ItemsField FieldName = "items"

// SharedForm returns the form that asks for the reason of a decision on a shared card.
func (b Builder) SharedForm(request Request, proposals []store.Proposal) *Form {
	all := make(items, len(proposals))
	for i, p := range proposals {
		all[i] = b.Redact(p)
	}
	form := b.reasonForm(request, all.title())
	form.announceSigning(request, proposals...)
	if request.Verb == LeaveOut {
		form.Title = "Leave out"
		form.Submit = "Leave out"
		form.Intro = prose(plain("The items that you name are rejected. The others go on waiting for a decision."))
		which := Field{
			Name: ItemsField, Label: "Their numbers on the card", Hint: "For example: 3, 7-9",
			OneLine: true, MaxLength: maxFieldText,
		}
		form.Fields = slices.Insert(form.Fields, 0, which)
	}
	return form
}

// ReadItems returns the items that the form names by number, by range or by id, or what is wrong. all are those on
// the card, and open those of them that the person can reject.
func ReadItems(values map[FieldName]string, all, open []policy.ID) (chosen []policy.ID, fault string) {
	text := strings.NewReplacer("–", "-", " - ", "-", " – ", "-").Replace(values[ItemsField])
	isSeparator := func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		first, last := numbersOf(word, all)
		if first < 1 || last < first || last > len(all) {
			return nil, fmt.Sprintf("%q is not a number from 1 to %d, or a range of them.", Brief(word), len(all))
		}
		if first == last && !slices.Contains(open, all[first-1]) {
			return nil, fmt.Sprintf("Number %d is no longer waiting for your decision.", first)
		}
		chosen = append(chosen, all[first-1:last]...)
	}
	chosen = slices.DeleteFunc(chosen, func(id policy.ID) bool { return !slices.Contains(open, id) })
	if len(chosen) == 0 {
		return nil, "Name at least one item that is still waiting."
	}
	return chosen, ""
}

// numbersOf returns zero for a word that names no item.
func numbersOf(word string, all []policy.ID) (first, last int) {
	if i := slices.Index(all, policy.ID(strings.ToLower(word))); i >= 0 {
		return i + 1, i + 1
	}
	from, to, isRange := strings.Cut(word, "-")
	if isRange && to == "" {
		return 0, 0
	}
	first, _ = strconv.Atoi(from)
	last, _ = strconv.Atoi(cmp.Or(to, from))
	return first, last
}
