package policy

import (
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// shape is what a schema says about a value's structure: enough to fill in defaults, and to type expressions.
// A nil shape says nothing.
type shape struct {
	kind   string // a JSON type, or "" if the schema allows several
	fields map[string]*shape
	open   bool // an object may hold more than its fields
	items  *shape
	// parts are the schemas that certainly apply to the value, the nearest first.
	parts []*jsonschema.Schema
	// defaultValue is the value's default, complete with the defaults inside it. It is shared, and never changed.
	defaultValue *any
	// defaultSize is its length as JSON.
	defaultSize int
}

// shapes caches shapes by the locations of their schemas. A shape is added before it is complete, so that a
// recursive schema finds it there.
type shapes map[string]*shape

// of returns the shape of a value that must fit all of the schemas.
func (known shapes) of(schemas ...*jsonschema.Schema) *shape {
	if len(schemas) == 0 {
		return nil
	}
	locations := make([]string, len(schemas))
	for i, schema := range schemas {
		locations[i] = schema.Location
	}
	key := strings.Join(sorted(locations), " ")
	if known[key] == nil {
		known[key] = &shape{fields: map[string]*shape{}, parts: reachable(schemas, certainParts)}
		known.describe(known[key])
	}
	return known[key]
}

func (known shapes) describe(s *shape) {
	// A branch that may not apply contributes only its field names.
	for _, part := range reachable(s.parts, possibleParts) {
		extra, _ := part.AdditionalProperties.(*jsonschema.Schema)
		allowsExtra := part.AdditionalProperties == true || admits(extra) || admits(part.UnevaluatedProperties)
		s.open = s.open || allowsExtra || len(part.PatternProperties) > 0
		for name := range part.Properties {
			s.fields[name] = nil
		}
	}
	var items []*jsonschema.Schema
	fields := map[string][]*jsonschema.Schema{}
	for _, part := range s.parts {
		if s.kind == "" {
			s.kind = soleType(part)
		}
		for name, property := range part.Properties {
			fields[name] = append(fields[name], property)
		}
		if part.Items2020 != nil && len(part.PrefixItems) == 0 {
			items = append(items, part.Items2020)
		}
	}
	for _, name := range sortedKeys(fields) {
		s.fields[name] = known.of(fields[name]...)
	}
	s.items = known.of(items...)
}

// reachable returns the schemas and all that follow from them, once each, the nearest first.
func reachable(from []*jsonschema.Schema, next func(*jsonschema.Schema) []*jsonschema.Schema) []*jsonschema.Schema {
	var found []*jsonschema.Schema
	seen := map[*jsonschema.Schema]bool{nil: true}
	for queue := slices.Clone(from); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; !seen[s] {
			seen[s] = true
			found = append(found, s)
			queue = append(queue, next(s)...)
		}
	}
	return found
}

func certainParts(s *jsonschema.Schema) []*jsonschema.Schema {
	return append([]*jsonschema.Schema{s.Ref}, s.AllOf...)
}

func possibleParts(s *jsonschema.Schema) []*jsonschema.Schema {
	dependent := slices.Collect(maps.Values(s.DependentSchemas))
	return slices.Concat(certainParts(s), s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Then, s.Else}, dependent)
}

func admits(s *jsonschema.Schema) bool { return s != nil && (s.Bool == nil || *s.Bool) }

func soleType(s *jsonschema.Schema) string {
	if s.Types != nil && len(s.Types.ToStrings()) == 1 {
		return s.Types.ToStrings()[0]
	}
	notText := func(value any) bool {
		_, isText := value.(string)
		return !isText
	}
	if s.Enum != nil && !slices.ContainsFunc(s.Enum.Values, notText) {
		return "string"
	}
	return ""
}

func (s *shape) field(name string) *shape {
	if s == nil {
		return nil
	}
	return s.fields[name]
}

func (s *shape) item() *shape {
	if s == nil {
		return nil
	}
	return s.items
}

// holds reports whether a value of this shape can have something at the path. Lists are looked through.
func (s *shape) holds(path []string) bool {
	for range maxNesting {
		if s == nil || len(path) == 0 {
			return true
		}
		field, declared := s.fields[path[0]]
		switch {
		case s.kind == "array":
			s = s.items
		case declared:
			s, path = field, path[1:]
		default:
			return s.open || (s.kind == "" && len(s.fields) == 0)
		}
	}
	return false
}

func (s *shape) binary() bool {
	isEncoded := func(part *jsonschema.Schema) bool { return part.ContentEncoding != nil }
	return s != nil && slices.ContainsFunc(s.parts, isEncoded)
}
