package policy

import stdjson "encoding/json"

// Path is the names that lead to an argument. It has no list indexes: it applies to every item.
type Path []string

func lookUp(value any, path Path) (any, bool) {
	for _, name := range path {
		object, _ := value.(map[string]any)
		var present bool
		if value, present = object[name]; !present {
			return nil, false
		}
	}
	return value, true
}

// containerOf returns the object that holds the path's last name, and makes it if it is absent.
func containerOf(object map[string]any, path Path) map[string]any {
	for _, name := range path[:len(path)-1] {
		inner, ok := object[name].(map[string]any)
		if !ok {
			inner = map[string]any{}
			object[name] = inner
		}
		object = inner
	}
	return object
}

// mapChildren copies an object or a list, with each child replaced. Any other value is returned as it is.
func mapChildren(value any, replace func(name string, child any) any) any {
	switch value := value.(type) {
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, child := range value {
			object[name] = replace(name, child)
		}
		return object
	case []any:
		list := make([]any, len(value))
		for i, child := range value {
			list[i] = replace("", child)
		}
		return list
	default:
		return value
	}
}

// appendScalars adds each text and number in a JSON tree, visiting fields in the order of their names.
func appendScalars(values []string, value any) []string {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range sortedKeys(value) {
			values = appendScalars(values, value[name])
		}
	case []any:
		for _, item := range value {
			values = appendScalars(values, item)
		}
	default:
		if text, isScalar := scalarText(value); isScalar {
			values = append(values, text)
		}
	}
	return values
}

func scalarText(value any) (string, bool) {
	if number, ok := value.(stdjson.Number); ok {
		return number.String(), true
	}
	text, ok := value.(string)
	return text, ok
}
