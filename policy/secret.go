package policy

import (
	"cmp"
	stdjson "encoding/json"
	"net/url"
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

// Scrubber removes known secret values from text that might echo them. The zero value removes nothing.
type Scrubber struct{ values []string }

// Scrubber returns one for the secret values in these arguments, and for the others given.
func (s Secrets) Scrubber(args jsontext.Value, others ...string) Scrubber {
	values := slices.Clone(others)
	var collect func(value any)
	collect = func(value any) {
		if text, isScalar := scalarText(value); isScalar {
			values = append(values, text)
		}
		mapChildren(value, func(_ string, child any) any { collect(child); return nil })
	}
	if len(s) > 0 {
		tree, _ := decodeTree(args)
		s.maskTree(tree, nil, collect)
	}

	// An echo may hold only the token of "Bearer TOKEN", or the value as JSON or a URL spells it.
	for _, value := range values {
		quoted := mustCanonical(strings.ToValidUTF8(value, ""))
		values = append(values, string(quoted[1:len(quoted)-1]), url.QueryEscape(value))
		if words := strings.Fields(value); len(words) == 2 {
			values = append(values, words[1])
		}
	}
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return Scrubber{slices.Compact(values)}
}

func scalarText(value any) (string, bool) {
	if number, ok := value.(stdjson.Number); ok {
		return number.String(), true
	}
	text, ok := value.(string)
	return text, ok
}

// Text returns the text without the secrets.
func (s Scrubber) Text(text string) string { return s.replacer()(text) }

func (s Scrubber) replacer() func(string) string {
	pairs := make([]string, 0, 2*len(s.values))
	for _, value := range s.values {
		pairs = append(pairs, value, Mask)
	}
	return strings.NewReplacer(pairs...).Replace
}

// JSON returns a valid JSON text without the secrets, in its names or its values.
func (s Scrubber) JSON(text jsontext.Value) jsontext.Value {
	if len(s.values) == 0 || len(text) == 0 {
		return text
	}
	replace, changed := s.replacer(), false
	clean := func(text string) string {
		cleaned := replace(text)
		changed = changed || cleaned != text
		return cleaned
	}
	var scrub func(name string, value any) any
	scrub = func(_ string, value any) any {
		if text, isScalar := scalarText(value); isScalar && clean(text) != text {
			return clean(text)
		}
		if object, isObject := value.(map[string]any); isObject {
			renamed := make(map[string]any, len(object))
			for name, child := range object {
				renamed[clean(name)] = child
			}
			value = renamed
		}
		return mapChildren(value, scrub)
	}
	tree, _ := decodeTree(text)
	if tree = scrub("", tree); !changed {
		return text
	}
	return mustCanonical(tree)
}
