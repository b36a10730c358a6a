package policy

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxSecretSteps bounds the search of a schema, whose references can lead to one value by very many paths.
const maxSecretSteps = 1000

// WriteOnly returns the paths for an action's `secret` that cover all that its schema marks `writeOnly`. Where
// no path can name such a value, as in a map or a recursive type, the argument that holds it is named.
func (p *Policy) WriteOnly(name ActionName) (Secrets, error) {
	a := p.action(name)
	if a == nil || a.schema == nil {
		return nil, nil
	}
	var search secretSearch
	search.visit(a.schema.validator, nil, nil)
	if slices.Contains(search.found, "") {
		return nil, errors.New("it takes a secret under a name that `secret` cannot list")
	}
	found := slices.Compact(sorted(search.found))
	return slices.DeleteFunc(slices.Clone(found), func(path string) bool {
		return slices.ContainsFunc(found, func(outer string) bool { return strings.HasPrefix(path, outer+".") })
	}), nil
}

type secretSearch struct {
	found Secrets
	steps int
}

// visit searches the value at the path. The schemas in outer are those of the values that hold it.
func (s *secretSearch) visit(schema *jsonschema.Schema, path []string, outer []*jsonschema.Schema) {
	if !holdsWriteOnly(schema) {
		return
	}
	s.steps++
	parts := reachable([]*jsonschema.Schema{schema}, possibleParts)
	if s.steps > maxSecretSteps || slices.Contains(outer, schema) || slices.ContainsFunc(parts, secretAsAWhole) {
		s.found = append(s.found, strings.Join(path, "."))
		return
	}
	outer = append(slices.Clip(outer), schema)
	for _, part := range parts {
		for _, name := range sortedKeys(part.Properties) {
			s.visit(part.Properties[name], append(slices.Clip(path), name), outer)
		}
		for _, item := range append(slices.Clip(part.PrefixItems), part.Items2020, part.UnevaluatedItems) {
			s.visit(item, path, outer) // a path looks through lists
		}
	}
}

// secretAsAWhole reports whether the value is a secret, or holds one under a key that no path can spell.
func secretAsAWhole(s *jsonschema.Schema) bool {
	extra, _ := s.AdditionalProperties.(*jsonschema.Schema)
	unnamed := append(slices.Collect(maps.Values(s.PatternProperties)), extra, s.UnevaluatedProperties)
	for name, property := range s.Properties {
		if name == "" || strings.Contains(name, ".") {
			unnamed = append(unnamed, property)
		}
	}
	return s.WriteOnly || holdsWriteOnly(unnamed...)
}

func holdsWriteOnly(schemas ...*jsonschema.Schema) bool {
	return slices.ContainsFunc(reachable(schemas, subschemas), func(s *jsonschema.Schema) bool { return s.WriteOnly })
}
