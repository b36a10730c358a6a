package yamlfile

import (
	"encoding"
	"reflect"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// Varied is a [Decoder] that says how it can be written. A decoder does not need it if it only reads a word
// with [OneOf], or keys by its `yaml` tags.
type Varied interface {
	// YAMLForms returns a type for each way of writing the value.
	YAMLForms() []reflect.Type
}

// YAMLForms implements [Varied].
func (*OneOrMany[T]) YAMLForms() []reflect.Type {
	return []reflect.Type{reflect.TypeFor[T](), reflect.TypeFor[[]T]()}
}

// Format is a kind of file.
type Format struct {
	Title string
	// Root is the struct into which the file is decoded.
	Root reflect.Type
	// Variable is a pattern for text that [File.Expand] rewrites, which is allowed in place of any single value.
	Variable string
}

// Schema returns a JSON Schema of the keys and values that [Place.Decode] takes. It is draft 7, which
// editors support best.
func (f Format) Schema() ([]byte, error) {
	d := describer{variable: f.Variable, definitions: map[string]*schema{}}
	root := d.object(f.Root)
	root.Dialect = "http://json-schema.org/draft-07/schema#"
	root.Title = f.Title
	root.Definitions = d.definitions
	text, err := json.Marshal(root, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

type schema struct {
	Dialect     string             `json:"$schema,omitzero"`
	Title       string             `json:"title,omitzero"`
	Ref         string             `json:"$ref,omitzero"`
	Type        []string           `json:"type,omitzero"`
	Enum        []string           `json:"enum,omitzero"`
	Pattern     string             `json:"pattern,omitzero"`
	Minimum     int                `json:"minimum,omitzero"`
	AnyOf       []*schema          `json:"anyOf,omitzero"`
	Items       *schema            `json:"items,omitzero"`
	Properties  map[string]*schema `json:"properties,omitzero"`
	Others      any                `json:"additionalProperties,omitzero"` // a schema, or false
	Definitions map[string]*schema `json:"definitions,omitempty"`
}

// describer mirrors [Place.decode], case by case.
type describer struct {
	variable    string
	definitions map[string]*schema
}

func (d describer) describe(t reflect.Type) *schema {
	switch target := reflect.New(t).Interface().(type) {
	case *Place:
		return &schema{}
	case Varied:
		var forms []*schema
		for _, form := range target.YAMLForms() {
			forms = append(forms, d.describe(form))
		}
		return anyOf(forms)
	case Decoder:
		return d.describeDecoder(t, target)
	case encoding.TextUnmarshaler:
		return anyText()
	case *time.Duration:
		return d.orVariable(&schema{Type: []string{"string"}, Pattern: `^\+?([0-9.]+(ns|us|µs|μs|ms|s|m|h|d|w))+$`})
	case *int:
		return d.orVariable(&schema{Type: []string{"integer", "string"}, Minimum: 1, Pattern: `^[0-9]+$`})
	case *float64:
		return &schema{Type: []string{"number"}}
	case *bool:
		return d.orVariable(&schema{Type: []string{"boolean"}})
	default:
		return d.describeKind(t)
	}
}

func (d describer) describeKind(t reflect.Type) *schema {
	switch t.Kind() {
	case reflect.String:
		return anyText()
	case reflect.Pointer:
		return d.describe(t.Elem())
	case reflect.Slice:
		return &schema{Type: []string{"array"}, Items: d.describe(t.Elem())}
	case reflect.Map:
		return &schema{Type: []string{"object"}, Others: d.describe(t.Elem())}
	case reflect.Struct:
		return d.define(t)
	default:
		panic("yamlfile: cannot describe " + t.String())
	}
}

// describeDecoder offers the decoder's words and its keys. With neither, it allows anything.
func (d describer) describeDecoder(t reflect.Type, decoder Decoder) *schema {
	var forms []*schema
	if words := wordsOf(decoder); words != nil {
		forms = append(forms, d.orVariable(&schema{Enum: words}))
	}
	if t.Kind() == reflect.Struct && len(d.object(t).Properties) > 0 {
		forms = append(forms, d.define(t))
	}
	return anyOf(forms)
}

// wordsOf learns the words that a decoder gives to [OneOf], by having it fail on an empty value. That spares
// each type from listing its words a second time.
func wordsOf(decoder Decoder) []string {
	probe := &File{root: &yaml.Node{Kind: yaml.ScalarNode, Line: 1}}
	decoder.DecodeYAML(probe.Root())
	return probe.offered
}

// define describes a named struct once, which also ends the descent into one that holds itself.
func (d describer) define(t reflect.Type) *schema {
	name := strings.ToLower(t.Name())
	if name == "" {
		return d.object(t)
	}
	if _, begun := d.definitions[name]; !begun {
		d.definitions[name] = nil
		d.definitions[name] = d.object(t)
	}
	return &schema{Ref: "#/definitions/" + name}
}

func (d describer) object(t reflect.Type) *schema {
	object := &schema{Type: []string{"object"}, Properties: map[string]*schema{}, Others: false}
	for field := range t.Fields() {
		if key := field.Tag.Get("yaml"); key != "" {
			object.Properties[key] = d.describe(field.Type)
		}
	}
	return object
}

func (d describer) orVariable(s *schema) *schema {
	if d.variable == "" {
		return s
	}
	return anyOf([]*schema{s, {Type: []string{"string"}, Pattern: d.variable}})
}

// anyText takes numbers and booleans too: text is read as typed, but an editor sees a bare id as a number.
func anyText() *schema { return &schema{Type: []string{"string", "number", "boolean"}} }

func anyOf(forms []*schema) *schema {
	if len(forms) == 1 {
		return forms[0]
	}
	return &schema{AnyOf: forms}
}
