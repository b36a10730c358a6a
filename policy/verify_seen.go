package policy

import (
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxSeenValue = 1 << 10
	tooLargeSeen = `"[too large to keep]"`
)

// Seen returns the values in the reply's body that the check's conditions read, as an object keyed by their
// paths. The rest of the body is none of the gate's business. The result is unmasked, and nil if there are none.
func (p Probe) Seen(reply Reply) jsontext.Value {
	response := reply.asResponse()
	seen := map[string]jsontext.Value{}
	for _, path := range p.spec.bodyPaths() {
		value, reached, present := descend(response, path)
		if !present {
			continue
		}
		if len(value) > maxSeenValue {
			value = jsontext.Value(tooLargeSeen)
		}
		seen[strings.Join(reached, ".")] = value
	}
	if len(seen) == 0 {
		return nil
	}
	object, _ := json.Marshal(seen, json.Deterministic(true)) // its values were just parsed
	return object
}

// bodyPaths lists what the conditions select from `response.body`.
func (v *verification) bodyPaths() (paths []Path) {
	for _, condition := range []*expression{v.matches, v.absent, v.pending} {
		if condition == nil {
			continue
		}
		for _, use := range condition.uses("response") {
			if path := selectedPath(use); len(path) > 0 && path[0] == "body" {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// descend follows a path as far as the first list, since a selected path does not say which item was read.
func descend(value jsontext.Value, path Path) (found jsontext.Value, reached Path, present bool) {
	for i, name := range path {
		if value.Kind() == '[' {
			return value, path[:i], true
		}
		var object map[string]jsontext.Value
		if json.Unmarshal(value, &object) != nil || object[name] == nil {
			return nil, nil, false
		}
		value = object[name]
	}
	return value, path, true
}
