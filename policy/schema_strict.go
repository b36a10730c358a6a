package policy

import (
	"errors"
	"net/mail"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// The keywords of JSON Schema 2020-12, by what they hold.
var (
	// Subschemas that describe a value inside this one, and so are closed themselves.
	valueKeywords = []string{
		"properties", "patternProperties", "additionalProperties", "unevaluatedProperties",
		"items", "prefixItems", "unevaluatedItems",
	}
	// Subschemas that add to the description of this same value.
	mixinKeywords = []string{"allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas", "$defs", "definitions"}
	// Subschemas that only test, and whose meaning would change if they were closed.
	testKeywords  = []string{"if", "not", "contains", "propertyNames", "contentSchema"}
	namedKeywords = []string{"properties", "patternProperties", "dependentSchemas", "$defs", "definitions"}
	allKeywords   = slices.Concat(valueKeywords, mixinKeywords, testKeywords, strings.Fields(`
		$schema $ref $anchor $comment type enum const format default title description examples deprecated
		readOnly writeOnly required dependentRequired minProperties maxProperties minItems maxItems uniqueItems
		minContains maxContains minLength maxLength pattern contentEncoding contentMediaType minimum maximum
		exclusiveMinimum exclusiveMaximum multipleOf`))
	assertedFormats = strings.Fields(`date date-time time duration period email hostname ipv4 ipv6 uri uri-reference
		iri iri-reference uri-template uuid json-pointer relative-json-pointer regex semver`)
)

// localReference matches a $ref to the parts of this schema that makeStrict reaches.
var localReference = regexp.MustCompile(`^#([^/]*$|/(\$defs|definitions|properties)/)`)

// makeStrict closes the schema's objects, and refuses what a validator would silently ignore. describesValue
// is false for a subschema that only adds to another. closing is false anywhere under one of [testKeywords].
func makeStrict(at yamlfile.Place, node any, describesValue, closing bool) {
	keywords, ok := node.(map[string]any)
	if !ok {
		return
	}
	for _, entry := range at.Entries() {
		keyword := entry.Key
		value := keywords[keyword]
		named, isMap := value.(map[string]any)
		inner := slices.Contains(valueKeywords, keyword)
		test := slices.Contains(testKeywords, keyword)
		visit := func(at yamlfile.Place, sub any) { makeStrict(at, sub, inner, closing && !test) }
		switch {
		case !slices.Contains(allKeywords, keyword) && !strings.HasPrefix(keyword, "x-"):
			entry.Faultf("%s", yamlfile.Unknown("schema keyword", keyword, allKeywords))
		case keyword == "format":
			yamlfile.OneOf(entry.Place, new(string), "format", assertedFormats...)
		case keyword == "contentEncoding":
			yamlfile.OneOf(entry.Place, new(string), "encoding", "base64")
		case keyword == "$ref":
			if target, isText := value.(string); isText && !localReference.MatchString(target) {
				entry.Faultf("must point into this schema, such as #/$defs/address")
			}
		case keyword == "$schema":
			delete(keywords, keyword) // an older draft would ignore the keywords that close objects
		case !inner && !test && !slices.Contains(mixinKeywords, keyword): // it holds no subschema
		case isMap && slices.Contains(namedKeywords, keyword):
			for _, sub := range entry.Entries() {
				visit(sub.Place, named[sub.Key])
			}
		case entry.IsList():
			list, _ := value.([]any)
			for i, sub := range entry.Items() {
				visit(sub, list[i])
			}
		default:
			visit(entry.Place, value)
		}
	}
	if describesValue && closing {
		closeObject(keywords)
	}
}

func closeObject(keywords map[string]any) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return keywords[name] != nil })
	}
	types, _ := keywords["type"].([]any)
	isObject := keywords["type"] == "object" || slices.Contains(types, any("object"))
	switch {
	case has("additionalProperties", "unevaluatedProperties"):
	case has("$ref", "allOf", "anyOf", "oneOf", "then", "else", "dependentSchemas"):
		keywords["unevaluatedProperties"] = false
	case isObject || has("properties", "patternProperties"):
		keywords["additionalProperties"] = false
	}
}

// validateEmail accepts one bare address. The standard also allows quoted local parts, in which a second
// recipient can hide from a reviewer and be found by a careless mailer.
func validateEmail(value any) error {
	text, ok := value.(string)
	if !ok {
		return nil
	}
	if address, err := mail.ParseAddress(text); err != nil || address.Address != text || !isASCII(text) {
		return errors.New("not one bare address")
	}
	return nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}
