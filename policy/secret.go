package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands in for a secret.
const Mask = "[secret]"

// Secrets are the dotted paths of arguments that only the executor may see. A path looks through lists,
// and ignores letter case, as the names of headers do.
type Secrets []string

// overlap returns a secret that lies at, above or below the path.
func (s Secrets) overlap(path []string) (string, bool) {
	for _, secret := range s {
		steps := strings.Split(secret, ".")
		shared := min(len(steps), len(path))
		if slices.EqualFunc(steps[:shared], path[:shared], strings.EqualFold) {
			return secret, true
		}
	}
	return "", false
}

// Covers reports whether the value at the path of field names is masked.
func (s Secrets) Covers(path []string) bool {
	return slices.ContainsFunc(s, func(secret string) bool { return strings.EqualFold(secret, strings.Join(path, ".")) })
}

// Mask returns the arguments with each secret replaced.
func (s Secrets) Mask(args jsontext.Value) jsontext.Value {
	if len(s) == 0 {
		return args
	}
	tree, _ := decodeTree(args) // what cannot be read is shown as null
	return mustCanonical(s.maskTree(tree, nil, func(any) {}))
}

// maskTree returns a masked copy of a JSON tree, and passes each value that it hid to found.
func (s Secrets) maskTree(value any, path []string, found func(any)) any {
	if s.Covers(path) {
		found(value)
		return Mask
	}
	return mapChildren(value, func(name string, child any) any {
		if _, isList := value.([]any); isList {
			return s.maskTree(child, path, found)
		}
		return s.maskTree(child, append(path[:len(path):len(path)], name), found)
	})
}

// mapChildren copies an object or a list, with each child replaced. Any other value is returned as it is.
func mapChildren(value any, replace func(name string, child any) any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, child := range value {
			object[name] = replace(name, child)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, child := range value {
			list[i] = replace("", child)
		}
		return list
	default:
		return value
	}
}
