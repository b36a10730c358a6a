package policy

import (
	stdjson "encoding/json"
	"math/big"
	"slices"

	"cel.dev/cel-go/common/types"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// shape is what a schema says about a value's structure: enough to fill in defaults, and to type expressions.
// A nil shape says nothing.
type shape struct {
	kind   string // a JSON type, or "" if the schema allows several
	fields map[string]*shape
	open   bool // an object may hold more than its fields
	items  *shape
	// fallback is the schema that holds the value's default, if it has one.
	fallback *jsonschema.Schema
}

func shapeOf(s *jsonschema.Schema) *shape { return shaper{}.of(s) }

// shaper remembers the shapes begun, since schemas can refer to themselves.
type shaper map[*jsonschema.Schema]*shape

func (known shaper) of(s *jsonschema.Schema) *shape {
	if known[s] == nil {
		known[s] = &shape{fields: map[string]*shape{}}
		known.absorb(known[s], s, true, nil)
	}
	return known[s]
}

// absorb adds what s says to the shape. A branch that may not apply lends its field names, and nothing else.
func (known shaper) absorb(into *shape, s *jsonschema.Schema, certain bool, within []*jsonschema.Schema) {
	if s == nil || slices.Contains(within, s) {
		return
	}
	within = append(within, s)
	extra, isSchema := s.AdditionalProperties.(*jsonschema.Schema)
	into.open = into.open || len(s.PatternProperties) > 0 || s.AdditionalProperties == true || (isSchema && admits(extra)) || admits(s.UnevaluatedProperties)
	for name, property := range s.Properties {
		if _, seen := into.fields[name]; certain && into.fields[name] == nil {
			into.fields[name] = known.of(property)
		} else if !seen {
			into.fields[name] = nil
		}
	}
	if certain {
		if into.kind == "" {
			into.kind = soleType(s)
		}
		if into.fallback == nil && s.Default != nil {
			into.fallback = s
		}
		if into.items == nil && s.Items2020 != nil && len(s.PrefixItems) == 0 {
			into.items = known.of(s.Items2020)
		}
	}
	for _, part := range append([]*jsonschema.Schema{s.Ref}, s.AllOf...) {
		known.absorb(into, part, certain, within)
	}
	for _, branch := range slices.Concat(s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Then, s.Else}) {
		known.absorb(into, branch, false, within)
	}
}

func admits(s *jsonschema.Schema) bool { return s != nil && (s.Bool == nil || *s.Bool) }

func soleType(s *jsonschema.Schema) string {
	if s.Types != nil && len(s.Types.ToStrings()) == 1 {
		return s.Types.ToStrings()[0]
	}
	notText := func(value any) bool { _, ok := value.(string); return !ok }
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

// fillDefaults adds the defaults that value lacks, and reports whether there were any.
func (s *shape) fillDefaults(value any) bool { return s.fill(value, maxNesting) }

func (s *shape) fill(value any, depth int) (filled bool) {
	if s == nil || depth == 0 {
		return false
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range s.fields {
			if _, present := value[name]; !present && field != nil && field.fallback != nil {
				value[name], _ = decodeTree(mustCanonical(*field.fallback.Default)) // a copy, in canonical spelling
				filled = true
			}
			filled = field.fill(value[name], depth-1) || filled
		}
	case []any:
		for _, item := range value {
			filled = s.items.fill(item, depth-1) || filled
		}
	}
	return filled
}

func (s *shape) checkDefaults(at yamlfile.Place, checked map[*shape]bool) {
	if s == nil || checked[s] {
		return
	}
	checked[s] = true
	if s.fallback != nil {
		value, _ := decodeTree(mustCanonical(*s.fallback.Default))
		if s.fillDefaults(value); s.fallback.Validate(value) != nil {
			at.Key("default").Faultf("does not fit its own schema")
		}
	}
	for name, field := range s.fields {
		field.checkDefaults(at.Key("properties").Key(name), checked)
	}
	s.items.checkDefaults(at.Key("items"), checked)
}

// celValue copies a JSON tree into the Go types that CEL expects for this shape.
func (s *shape) celValue(value any) any {
	if number, ok := value.(stdjson.Number); ok {
		return celNumber(number, s != nil && s.kind == "number")
	}
	return mapChildren(value, func(name string, child any) any {
		if _, isList := value.([]any); isList {
			return s.item().celValue(child)
		}
		return s.field(name).celValue(child)
	})
}

// celNumber never rounds: a number that CEL cannot hold is an error for any expression that reads it.
func celNumber(n stdjson.Number, asDouble bool) any {
	if whole, err := n.Int64(); err == nil && !asDouble {
		return whole
	}
	double, _ := n.Float64()
	whole, isWhole := new(big.Float).SetPrec(4 * maxNumberLength).SetString(n.String())
	isWhole = isWhole && whole.IsInt()
	if isWhole && (!asDouble || whole.Cmp(big.NewFloat(double)) != 0) {
		return types.NewErr("a number is too large to compute with")
	}
	return double
}
