package policy

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// maxNestedDefaults bounds how many further defaults one default may bring with it.
const maxNestedDefaults = 1000

// maxDefaults bounds the bytes that defaults add to a request. Each item of a list can bring its own.
const maxDefaults = 1 << 20

// fillDefaults adds the defaults that value lacks, and reports whether there were any.
func (s *shape) fillDefaults(value any) (bool, error) {
	added := 0
	filled := s.fill(value, func(name string, field *shape) *any {
		if field.defaultValue != nil {
			added += len(name) + len(`"":,`) + field.defaultSize
		}
		if added > maxDefaults {
			return nil
		}
		return field.defaultValue
	})
	if added > maxDefaults {
		return false, invalidf("args",
			"grow by more than %d bytes when their defaults are filled in; send fewer items", maxDefaults)
	}
	return filled, nil
}

func (s *shape) fill(value any, defaultOf func(name string, field *shape) *any) (filled bool) {
	if s == nil {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range s.fields {
			if child, present := value[name]; present || field == nil {
				filled = field.fill(child, defaultOf) || filled
			} else if fallback := defaultOf(name, field); fallback != nil {
				value[name] = *fallback
				filled = true
			}
		}
	case []any:
		for _, item := range value {
			filled = s.items.fill(item, defaultOf) || filled
		}
	}
	return filled
}

// defaultSource returns the nearest schema that gives the value a default, or nil.
func (s *shape) defaultSource() *jsonschema.Schema {
	for _, part := range s.parts {
		if part.Default != nil {
			return part
		}
	}
	return nil
}

// compileDefaults works out each shape's default, and refuses one that could never be used.
func compileDefaults(at yamlfile.Place, root *jsonschema.Schema, all shapes) {
	used := map[*jsonschema.Schema]bool{}
	for _, s := range all {
		s.compileDefault(at)
		for _, part := range s.parts {
			used[part] = true
		}
	}
	for _, schema := range reachable([]*jsonschema.Schema{root}, subschemas) {
		if schema.Default != nil && !used[schema] {
			defaultPlace(at, schema).Faultf(
				"would never be filled in; defaults only count under properties, items, $ref and allOf")
		}
	}
}

func (s *shape) compileDefault(at yamlfile.Place) {
	left := maxNestedDefaults
	var expand func(string, *shape) *any
	expand = func(_ string, s *shape) *any {
		source := s.defaultSource()
		if source == nil {
			return nil
		}
		left--
		if left < 0 {
			return nil
		}
		value, _ := decodeTree(mustCanonical(*source.Default)) // a copy, in canonical spelling
		s.fill(value, expand)
		return &value
	}
	refuses := func(part *jsonschema.Schema) bool { return part.Validate(*s.defaultValue) != nil }
	s.defaultValue = expand("", s)
	if s.defaultValue != nil {
		s.defaultSize = len(mustCanonical(*s.defaultValue))
	}
	switch {
	case left < 0:
		defaultPlace(at, s.defaultSource()).Faultf("contains other defaults that nest without end")
	case s.defaultValue != nil && slices.ContainsFunc(s.parts, refuses):
		defaultPlace(at, s.defaultSource()).Faultf("does not fit its own schema")
	}
}

func defaultPlace(root yamlfile.Place, schema *jsonschema.Schema) yamlfile.Place {
	_, fragment, _ := strings.Cut(schema.Location, "#")
	pointer, _ := url.PathUnescape(fragment) // the compiler escaped it
	return root.Follow(slices.Collect(jsontext.Pointer(pointer).Tokens())).Key("default")
}

// subschemas returns the schemas that describe the value, or a value inside it.
func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	extra, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return slices.Concat(
		possibleParts(s),
		s.PrefixItems,
		[]*jsonschema.Schema{s.Items2020, s.UnevaluatedItems, s.UnevaluatedProperties, extra},
		slices.Collect(maps.Values(s.Properties)),
		slices.Collect(maps.Values(s.PatternProperties)),
	)
}
