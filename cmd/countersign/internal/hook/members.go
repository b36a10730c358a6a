package hook

import (
	"bytes"
	"maps"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// members is a JSON object whose values keep their spelling.
type members map[string]jsontext.Value

// membersOf is nil for anything but an object in valid Unicode.
func membersOf(object jsontext.Value) members {
	var m members
	if json.Unmarshal(object, &m) != nil {
		return nil
	}
	return m
}

// text is empty for a member that is missing or is no string.
func (m members) text(name string) string {
	var text string
	_ = json.Unmarshal(m[name], &text)
	return text
}

// with returns a copy in which one member is set.
func (m members) with(name string, value any) (members, error) {
	encoded, err := encode(value)
	changed := maps.Clone(m)
	changed[name] = encoded
	return changed, err
}

// without returns a copy that lacks one member.
func (m members) without(name string) members {
	rest := maps.Clone(m)
	delete(rest, name)
	return rest
}

func (m members) equal(other members) bool { return maps.EqualFunc(m, other, sameValue) }

func encode(value any) ([]byte, error) { return json.Marshal(value, json.Deterministic(true)) }

// canonical returns one spelling for all the spellings of a value.
func canonical(value jsontext.Value) ([]byte, error) {
	return policy.Canonicalize([]byte(`{"value":` + string(value) + `}`))
}

func sameValue(a, b jsontext.Value) bool {
	if bytes.Equal(a, b) {
		return true
	}
	first, errFirst := canonical(a)
	second, errSecond := canonical(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}
