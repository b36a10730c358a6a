package policy

import (
	"maps"
	"slices"
	"strings"
)

// AdoptSchema converts a JSON Schema from elsewhere, draft-07 included, to the keywords that a policy accepts.
// It drops references to other documents, and keywords that the gate would not enforce. A password becomes
// `writeOnly`. A default moves into the description, or the gate would fill in a value that the agent never sent.
func AdoptSchema(foreign any) any {
	keywords, ok := foreign.(map[string]any)
	if !ok {
		return foreign
	}
	keywords = maps.Clone(keywords)
	if tuple, isTuple := keywords["items"].([]any); isTuple {
		keywords["prefixItems"] = tuple
		keywords["items"] = keywords["additionalItems"]
	}
	if keywords["format"] == "password" {
		keywords["writeOnly"] = true
	}
	describeDefault(keywords)
	adopted := map[string]any{}
	for keyword, value := range keywords {
		switch {
		case !adoptable(keyword, value):
		case !slices.Contains(slices.Concat(valueKeywords, mixinKeywords, testKeywords), keyword):
			adopted[keyword] = value
		default:
			adopted[keyword] = adoptEach(keyword, value)
		}
	}
	return adopted
}

// describeDefault mentions a scalar default in the description. It skips secrets, and objects and lists, which
// may hold one.
func describeDefault(keywords map[string]any) {
	switch value := keywords["default"].(type) {
	case bool, float64, string:
		if keywords["writeOnly"] != true {
			description, _ := keywords["description"].(string)
			description += " The default is " + string(mustCanonical(value)) + "."
			keywords["description"] = strings.TrimSpace(description)
		}
	}
}

func adoptable(keyword string, value any) bool {
	text, _ := value.(string)
	switch keyword {
	case "$schema", "default":
		return false
	case "$ref":
		return localReference.MatchString(text)
	case "format":
		return slices.Contains(assertedFormats, text)
	case "contentEncoding":
		return text == "base64"
	case "const":
		return true
	default:
		return value != nil && slices.Contains(allKeywords, keyword)
	}
}

// adoptEach adopts the one subschema, or the several, that a keyword holds.
func adoptEach(keyword string, value any) any {
	adopt := func(_ string, sub any) any { return keepOpen(AdoptSchema(sub)) }
	if _, isList := value.([]any); isList || slices.Contains(namedKeywords, keyword) {
		return mapChildren(value, adopt)
	}
	return adopt("", value)
}

// keepOpen lets an object that declares no properties hold any. If it were closed, it could only be empty.
func keepOpen(schema any) any {
	keywords, _ := schema.(map[string]any)
	describes := func(keyword string) bool { return keywords[keyword] != nil }
	describing := slices.Concat(valueKeywords, mixinKeywords, []string{"$ref"})
	if keywords["type"] == "object" && !slices.ContainsFunc(describing, describes) {
		keywords["additionalProperties"] = true
	}
	return schema
}
