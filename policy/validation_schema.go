package policy

import (
	"bytes"
	"crypto/sha256"
	stdjson "encoding/json"
	"errors"
	"math/big"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// A step of a validation is about the work of applying a plain schema to a small value. Each of these amounts
// also counts as one step.
const (
	entriesPerStep = 4   // names or items gone through
	bytesPerStep   = 64  // bytes of text read, or texts compared
	matchesPerStep = 128 // bytes of text, times the width of the pattern that reads them
)

// subschema is the copy of a schema that a [validation] uses.
type subschema struct {
	jsonschema.Schema
	// The widths of `pattern`, and of all `patternProperties`.
	textWidth, nameWidth int
}

// steps is the price of applying the schema's own keywords to the value. Its subschemas are charged when they apply.
func (s *subschema) steps(value any) int {
	steps := 1 + textSteps(value)
	choices := 0
	if s.Enum != nil {
		choices = len(s.Enum.Values)
	}
	switch value := value.(type) {
	case string:
		steps += choices/bytesPerStep + len(value)*s.textWidth/matchesPerStep
		if s.Format != nil && s.Format.Name == "regex" {
			steps += parseCost(value)
		} else if s.Format != nil || s.ContentMediaType != nil {
			steps += len(value) / entriesPerStep
		}
	case stdjson.Number:
		steps *= 1 + choices // the library parses both numbers for each comparison
	case []any:
		steps += choices + len(value)/entriesPerStep
	case map[string]any:
		steps += choices + (len(value)+len(s.Required))/entriesPerStep
		for name := range value {
			steps += len(name)/bytesPerStep + len(s.PatternProperties) + len(name)*s.nameWidth/matchesPerStep
		}
	}
	return steps
}

// textSteps is the price of reading a text or a number once.
func textSteps(value any) int {
	switch value := value.(type) {
	case string:
		return len(value) / bytesPerStep
	case stdjson.Number:
		if strings.ContainsAny(string(value), "eE") { // it may stand for hundreds of digits
			return maxNumberLength / bytesPerStep
		}
		return len(value) / bytesPerStep
	default:
		return 0
	}
}

// guardedCopier copies a schema, and puts a guard before each subschema.
type guardedCopier struct {
	validation *validation
	copies     map[*jsonschema.Schema]*subschema
}

func (c *guardedCopier) copy(original *jsonschema.Schema) *subschema {
	if s := c.copies[original]; s != nil {
		return s
	}
	s := &subschema{Schema: *original}
	c.copies[original] = s

	for _, part := range []**jsonschema.Schema{&s.Ref, &s.Not, &s.If, &s.Then, &s.Else} {
		*part = c.part(*part)
	}
	for _, parts := range []*[]*jsonschema.Schema{&s.AllOf, &s.AnyOf, &s.OneOf} {
		*parts = guardList(*parts, c.part)
	}
	s.DependentSchemas = guardMap(s.DependentSchemas, c.part)

	for _, child := range []**jsonschema.Schema{
		&s.UnevaluatedItems, &s.UnevaluatedProperties, &s.PropertyNames, &s.ContentSchema,
	} {
		*child = c.child(*child)
	}
	if s.Items2020 != nil {
		s.Extensions = append(s.Extensions, &itemsGuard{c.validation, c.copy(s.Items2020), len(s.PrefixItems)})
		s.Items2020 = nil
	}
	s.PrefixItems = guardList(s.PrefixItems, c.child)
	s.Properties = guardMap(s.Properties, c.child)
	s.PatternProperties = guardMap(s.PatternProperties, c.child)
	if extra, isSchema := s.AdditionalProperties.(*jsonschema.Schema); isSchema {
		s.AdditionalProperties = c.child(extra)
	}
	if s.Contains != nil {
		guard := &childGuard{validation: c.validation, schema: c.copy(s.Contains), mayFail: true}
		s.Contains = guarded(s.Contains, guard)
	}

	if s.UniqueItems {
		s.UniqueItems = false
		s.Extensions = append(s.Extensions, uniqueItems{c.validation})
	}
	if s.Format != nil && s.Format.Name == "regex" { // the compiler lets no format of that name be registered
		s.Format = &jsonschema.Format{Name: "regex", Validate: validateRegex}
	}
	if s.Pattern != nil {
		s.textWidth = patternSize(s.Pattern.String())
	}
	for pattern := range s.PatternProperties {
		s.nameWidth += patternSize(pattern.String())
	}
	return s
}

func (c *guardedCopier) part(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	return guarded(s, &partGuard{c.validation, c.copy(s)})
}

func (c *guardedCopier) child(s *jsonschema.Schema) *jsonschema.Schema {
	if s == nil {
		return nil
	}
	return guarded(s, &childGuard{validation: c.validation, schema: c.copy(s)})
}

// guarded returns a schema whose only keyword is the guard.
func guarded(s *jsonschema.Schema, guard jsonschema.SchemaExt) *jsonschema.Schema {
	return &jsonschema.Schema{
		DraftVersion: s.DraftVersion,
		Location:     s.Location,
		Extensions:   []jsonschema.SchemaExt{guard},
	}
}

// guardFunc returns a guarded copy of a schema.
type guardFunc func(*jsonschema.Schema) *jsonschema.Schema

func guardList(schemas []*jsonschema.Schema, guard guardFunc) []*jsonschema.Schema {
	list := make([]*jsonschema.Schema, len(schemas))
	for i, s := range schemas {
		list[i] = guard(s)
	}
	return list
}

func guardMap[M ~map[K]*jsonschema.Schema, K comparable](schemas M, guard guardFunc) M {
	named := make(M, len(schemas))
	for name, s := range schemas {
		named[name] = guard(s)
	}
	return named
}

// uniqueItems replaces the library's keyword. The library's hash ignores signs and nesting, so an agent could
// choose colliding items and make the check take quadratic time.
type uniqueItems struct{ *validation }

func (u uniqueItems) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	seen := map[[sha256.Size]byte]int{}
	for i, item := range items {
		text, _ := json.Marshal(item, oneSpelling) // it was read from JSON
		if !u.spend(2 + len(text)/entriesPerStep) {
			return
		}
		digest := sha256.Sum256(text)
		if first, repeated := seen[digest]; repeated {
			ctx.AddError(&kind.UniqueItems{Duplicates: [2]int{first, i}})
			return
		}
		seen[digest] = i
	}
}

// oneSpelling writes equal values alike.
var oneSpelling = json.JoinOptions(
	json.Deterministic(true),
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, n stdjson.Number) error {
		if n != "-0" && !strings.ContainsAny(string(n), ".eE") {
			return enc.WriteValue(jsontext.Value(n))
		}
		exact, _ := new(big.Rat).SetString(string(n))
		return enc.WriteValue(jsontext.Value(decimal(exact)))
	})),
)

// embeddedJSON applies the limits on arguments to the JSON that `contentSchema` reads from inside a string.
var embeddedJSON = &jsonschema.MediaType{
	Name: "application/json",
	Validate: func(text []byte) error {
		if !stdjson.Valid(text) {
			return errors.New("not JSON")
		}
		return nil
	},
	UnmarshalJSON: func(text []byte) (any, error) {
		exact, err := exactJSON(text)
		if err != nil {
			return nil, err
		}
		return jsonschema.UnmarshalJSON(bytes.NewReader(exact))
	},
}
