package policy

import (
	"maps"
	"slices"
)

// AdoptSchema rewrites a JSON Schema from elsewhere, draft-07 included, in the keywords that a policy takes.
// It leaves out what the gate would not enforce, references to other documents, and the keywords in without.
func AdoptSchema(foreign any, without ...string) any {
	keywords, ok := foreign.(map[string]any)
	if !ok {
		return foreign
	}
	keywords = maps.Clone(keywords)
	if tuple, isTuple := keywords["items"].([]any); isTuple {
		keywords["prefixItems"], keywords["items"] = tuple, keywords["additionalItems"]
	}
	adopted := map[string]any{}
	for keyword, value := range keywords {
		switch {
		case !adoptable(keyword, value) || slices.Contains(without, keyword):
		case !slices.Contains(slices.Concat(valueKeywords, mixinKeywords, testKeywords), keyword):
			adopted[keyword] = value
		default:
			adopted[keyword] = adoptEach(keyword, value, without)
		}
	}
	return adopted
}

func adoptable(keyword string, value any) bool {
	text, _ := value.(string)
	switch keyword {
	case "$schema":
		return false
	case "$ref":
		return localReference.MatchString(text)
	case "format":
		return slices.Contains(assertedFormats, text)
	case "contentEncoding":
		return text == "base64"
	case "const", "default":
		return true
	default:
		return value != nil && slices.Contains(allKeywords, keyword)
	}
}

// adoptEach adopts the one subschema, or the several, that a keyword holds.
func adoptEach(keyword string, value any, without []string) any {
	adopt := func(_ string, sub any) any { return keepOpen(AdoptSchema(sub, without...)) }
	if _, isList := value.([]any); isList || slices.Contains(namedKeywords, keyword) {
		return mapChildren(value, adopt)
	}
	return adopt("", value)
}

// keepOpen spares an object that names no properties: closed, it could only ever be empty.
func keepOpen(schema any) any {
	keywords, _ := schema.(map[string]any)
	describes := func(keyword string) bool { return keywords[keyword] != nil }
	if keywords["type"] == "object" && !slices.ContainsFunc(slices.Concat(valueKeywords, mixinKeywords, []string{"$ref"}), describes) {
		keywords["additionalProperties"] = true
	}
	return schema
}
