package ask

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// unmask puts the secrets that were sent back into the approved arguments. No reviewer can edit a secret,
// and the claim is refused unless the outcome is exactly what was approved.
func unmask(approved, sent jsontext.Value) jsontext.Value {
	var (
		text                 string
		members, sentMembers map[string]jsontext.Value
		items, sentItems     []jsontext.Value
		whole                jsontext.Value
	)
	// What was read as JSON can be written as JSON, so Marshal cannot fail.
	kind := approved.Kind()
	switch {
	case kind == '"' && len(sent) > 0 && json.Unmarshal(approved, &text) == nil && text == policy.Mask:
		return sent
	case kind == '{' && json.Unmarshal(approved, &members) == nil && json.Unmarshal(sent, &sentMembers) == nil:
		for name, member := range members {
			members[name] = unmask(member, sentMembers[name])
		}
		whole, _ = json.Marshal(members, json.Deterministic(true))
	case kind == '[' && json.Unmarshal(approved, &items) == nil && json.Unmarshal(sent, &sentItems) == nil:
		for i := range min(len(items), len(sentItems)) {
			items[i] = unmask(items[i], sentItems[i])
		}
		whole, _ = json.Marshal(items)
	default:
		return approved
	}
	return whole
}
