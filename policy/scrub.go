package policy

import (
	"cmp"
	stdjson "encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Scrubber removes known secret values from text that might echo them. The zero value removes nothing.
type Scrubber struct{ replacer *strings.Replacer }

// Scrubber returns one for the secret values in these arguments.
func (s Secrets) Scrubber(args jsontext.Value) Scrubber {
	var values []string
	var collect func(value any)
	collect = func(value any) {
		if text, isScalar := scalarText(value); isScalar {
			values = append(values, text)
		}
		mapChildren(value, func(_ string, child any) any { collect(child); return nil })
	}
	if len(s) > 0 {
		tree, _ := decodeTree(args)
		s.maskTree(tree, collect)
	}
	return NewScrubber(values...)
}

// shortestCredential keeps a setting such as "Api-Version: 2" or DEBUG=1 from masking every such digit in a reply.
const shortestCredential = 8

// CredentialScrubber returns one for those of an executor's settings that are long enough to be credentials.
func CredentialScrubber(values ...string) Scrubber {
	return NewScrubber(slices.DeleteFunc(slices.Clone(values), func(value string) bool { return len(value) < shortestCredential })...)
}

// NewScrubber returns one for these values.
func NewScrubber(values ...string) Scrubber {
	values = slices.Clone(values)
	// An echo may hold only the token of "Bearer TOKEN", or the value as JSON or a URL spells it.
	for _, value := range values {
		quoted := mustCanonical(strings.ToValidUTF8(value, ""))
		values = append(values, string(quoted[1:len(quoted)-1]), url.QueryEscape(value), url.PathEscape(value))
		if words := strings.Fields(value); len(words) == 2 {
			values = append(values, words[1])
		}
	}
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	slices.SortFunc(values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	if len(values) == 0 {
		return Scrubber{}
	}
	var pairs []string
	for _, value := range slices.Compact(values) {
		pairs = append(pairs, value, Mask)
	}
	return Scrubber{strings.NewReplacer(pairs...)}
}

func scalarText(value any) (string, bool) {
	if number, ok := value.(stdjson.Number); ok {
		return number.String(), true
	}
	text, ok := value.(string)
	return text, ok
}

// Text returns the text without the secrets.
func (s Scrubber) Text(text string) string {
	if s.replacer == nil {
		return text
	}
	return s.replacer.Replace(text)
}

// JSON returns a JSON text without the secrets, in its names or its values. What is not JSON becomes a string.
func (s Scrubber) JSON(text jsontext.Value) jsontext.Value {
	if s.replacer == nil || len(text) == 0 {
		return text
	}
	tree, err := decodeTree(text)
	if err != nil {
		return mustCanonical(s.Text(strings.ToValidUTF8(string(text), "")))
	}
	changed := false
	clean := func(text string) string {
		cleaned := strings.ToValidUTF8(s.Text(text), "") // a secret that is not UTF-8 can split a character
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
	if tree = scrub("", tree); !changed {
		return text
	}
	scrubbed, _ := json.Marshal(tree, exactNumbers, json.Deterministic(true)) // the canonical form would round its numbers
	return scrubbed
}
