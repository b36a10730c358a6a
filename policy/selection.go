package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// selection is a set of dotted paths, as a tree. A nil selection stands for a whole value.
type selection map[string]selection

// compileSelection refuses paths that overlap, since one of them would say nothing.
func compileSelection(at yamlfile.Place, paths []string) selection {
	for i, text := range paths {
		path := strings.Split(text, ".")
		_, overlaps := Secrets(paths[:i]).overlap(path)
		if overlaps || slices.Contains(path, "") {
			at.Faultf("%q is not a dotted path, or overlaps another", text)
		}
	}
	return newSelection(paths...)
}

func newSelection(paths ...string) selection {
	all := selection{}
	for _, text := range paths {
		path := strings.Split(text, ".")
		parent := all
		for _, step := range path[:len(path)-1] {
			if parent[step] == nil {
				parent[step] = selection{}
			}
			parent = parent[step]
		}
		parent[path[len(path)-1]] = nil
	}
	return all
}

// reaches reports whether anything that is selected lies at, above or below the path.
func (s selection) reaches(path Path) bool {
	for _, step := range path {
		inner, selected := s[step]
		if s != nil && !selected {
			return false
		}
		s = inner
	}
	return true
}

// pick returns what is selected of a JSON tree, and whether that is anything. It looks through lists, whose
// items all keep their places.
func (s selection) pick(tree any) (_ any, found bool) {
	if s == nil {
		return tree, true
	}
	switch tree := tree.(type) {
	case []any:
		items := make([]any, len(tree))
		for i, item := range tree {
			items[i], _ = s.pick(item)
		}
		return items, true
	case map[string]any:
		fields := map[string]any{}
		for name, inner := range s {
			field, present := tree[name]
			if picked, found := inner.pick(field); present && found {
				fields[name] = picked
			}
		}
		return fields, len(fields) > 0
	default:
		return nil, false
	}
}

// omit returns a JSON tree without what is selected. It looks through lists, whose items all keep their places.
func (s selection) omit(tree any) any {
	object, isObject := tree.(map[string]any)
	if !isObject {
		return mapChildren(tree, func(_ string, item any) any { return s.omit(item) })
	}
	rest := map[string]any{}
	for name, field := range object {
		switch inner, selected := s[name]; {
		case !selected:
			rest[name] = field
		case inner != nil:
			rest[name] = inner.omit(field)
		}
	}
	return rest
}
