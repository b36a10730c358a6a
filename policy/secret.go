package policy

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Mask stands in for a secret.
const Mask = "[secret]"

// Secrets are the dotted paths of arguments that only the executor may see. A path applies to each item of a
// list on its way, and ignores letter case, as the names of headers do.
//
// Secrets are hidden in two ways. [Secrets.Mask] replaces them by position, in the arguments themselves.
// A [Scrubber] replaces them by value, in any other text that may quote them.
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
	for _, name := range path {
		var covered bool
		if s, covered = s.inside(name); covered {
			return true
		}
	}
	return false
}

// inside returns the secret paths below the field, relative to it. covered means that the whole field is secret.
func (s Secrets) inside(field string) (rest Secrets, covered bool) {
	for _, secret := range s {
		if strings.EqualFold(secret, field) {
			return nil, true
		}
		for i, r := range secret { // any dot may end the name, since a name can hold dots itself
			if r == '.' && strings.EqualFold(secret[:i], field) {
				rest = append(rest, secret[i+1:])
			}
		}
	}
	return rest, false
}

// Mask returns the arguments with each secret replaced.
func (s Secrets) Mask(args jsontext.Value) jsontext.Value {
	if len(s) == 0 {
		return args
	}
	tree, _ := decodeTree(args) // what cannot be read is shown as null
	return mustCanonical(s.maskTree(tree))
}

func (s Secrets) maskTree(tree any) any {
	return s.replace(tree, func(any) any { return Mask })
}

// replace returns a JSON tree in which each secret has been passed through with. It visits fields in the order
// of their names, and leaves the original as it was.
func (s Secrets) replace(tree any, with func(secret any) any) any {
	if len(s) == 0 {
		return tree
	}
	object, isObject := tree.(map[string]any)
	if !isObject {
		return mapChildren(tree, func(_ string, item any) any { return s.replace(item, with) })
	}
	replaced := make(map[string]any, len(object))
	for _, name := range sortedKeys(object) {
		if rest, covered := s.inside(name); covered {
			replaced[name] = with(object[name])
		} else {
			replaced[name] = rest.replace(object[name], with)
		}
	}
	return replaced
}

// values returns the texts and numbers in the secret arguments. Stored [Masks] depend on their order.
func (s Secrets) values(args jsontext.Value) []string {
	if len(s) == 0 {
		return nil
	}
	tree, _ := decodeTree(args) // what cannot be read has no values
	var values []string
	s.replace(tree, func(secret any) any {
		values = appendScalars(values, secret)
		return secret
	})
	var tokens []string
	for _, value := range values {
		tokens = append(tokens, tokensIn(value)...)
	}
	return append(values, tokens...)
}
