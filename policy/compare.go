package policy

import (
	"reflect"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Difference is one part of a policy that a revision added, removed or changed.
type Difference struct {
	Kind DifferenceKind
	// Part is a section, such as "owners", or one of its entries, such as "rules.large-refund".
	Part string
}

// DifferenceKind says what became of a part.
type DifferenceKind string

// The kinds of difference.
const (
	Added   DifferenceKind = "added"
	Removed DifferenceKind = "removed"
	Changed DifferenceKind = "changed"
)

func (d Difference) String() string { return string(d.Kind) + " " + d.Part }

// Compare lists the parts in which two policy files differ, by name. It works on the YAML, so it covers
// every section.
// Comments, layout, anchors and the order of keys or of named entries make no difference. Nor does quoting,
// unless it changes the type of a value under `actions` or `defaults`.
func Compare(before, after []byte) []Difference {
	was, is := partsOf(before), partsOf(after)
	kinds := map[string]DifferenceKind{}
	for part := range was {
		if _, kept := is[part]; !kept {
			kinds[part] = Removed
		}
	}
	for part, value := range is {
		if old, existed := was[part]; !existed {
			kinds[part] = Added
		} else if !reflect.DeepEqual(old, value) {
			kinds[part] = Changed
		}
	}
	var differences []Difference
	for _, part := range sortedKeys(kinds) {
		differences = append(differences, Difference{kinds[part], part})
	}
	return differences
}

// partsOf splits a file into its smallest named parts. What is not YAML has none.
func partsOf(source []byte) map[string]any {
	file, err := yamlfile.Parse("", source)
	if err != nil {
		return nil
	}
	parts := map[string]any{}
	for _, section := range file.Root().Entries() {
		entries, named := namedEntries(section.Place)
		if !named {
			parts[section.Key] = contentOf(section.Place)
		}
		for _, entry := range entries {
			part := []any{contentOf(entry.Place)}
			if section.Key == "actions" || section.Key == "defaults" {
				part = append(part, entry.JSON()) // a schema tells "1" from 1
			}
			parts[section.Key+"."+entry.Key] = part
		}
	}
	return parts
}

// namedEntries returns the entries of a map, or of a list whose items all have a name.
func namedEntries(at yamlfile.Place) (entries []yamlfile.Entry, named bool) {
	if at.IsMap() {
		return at.Entries(), true
	}
	for _, item := range at.Items() {
		name, ok := item.Key("name").Text()
		if !ok {
			return nil, false
		}
		entries = append(entries, yamlfile.Entry{Key: name, Place: item})
	}
	return entries, at.IsList()
}

// contentOf keeps each value as text, since two long ids can be the same number.
func contentOf(at yamlfile.Place) any {
	switch {
	case at.IsMap():
		content := map[string]any{}
		for _, entry := range at.Entries() {
			content[entry.Key] = contentOf(entry.Place)
		}
		return content
	case at.IsList():
		var content []any
		for _, item := range at.Items() {
			content = append(content, contentOf(item))
		}
		return content
	default:
		text, _ := at.Text()
		return text
	}
}
