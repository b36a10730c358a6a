package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// RepeatKey is what makes a request the repeat of an earlier one.
type RepeatKey string

// Repeat leads from a key to the proposal that its repeats get.
type Repeat struct {
	Key      RepeatKey `gorm:"column:id;primaryKey"`
	Proposal policy.ID `gorm:"column:proposal_id"`
	// Content is a digest of the first request, so that another request under the same key can be told from it.
	Content policy.Digest
}

// Fingerprint hashes strings and checked JSON.
func Fingerprint(parts ...any) policy.Digest {
	text, _ := json.Marshal(parts, jsontext.AllowInvalidUTF8(true)) // it cannot fail for those
	return policy.DigestOf(text)
}

// IdempotencyKey leads to the proposal that the agent made under its key.
func IdempotencyKey(agent policy.AgentName, key string) RepeatKey {
	return RepeatKey(Fingerprint("key", agent, key).Hex())
}

// In returns the key as a session has it, apart from all other sessions. Without a session it is unchanged.
func (key RepeatKey) In(session policy.SessionID) RepeatKey {
	if session == "" {
		return key
	}
	return RepeatKey(Fingerprint("session", session, key).Hex())
}

// RequestKey leads to the latest proposal that asks for exactly the same as the intent.
func RequestKey(intent policy.Intent) RepeatKey {
	key := RepeatKey(Fingerprint("same", intent.Agent, intent.Action, intent.Args, intent.OnBehalfOf).Hex())
	return key.In(intent.SessionID)
}

// SubjectRequestKey leads to the latest proposal that asks for the same as the intent, in any session with the same
// subject. It is empty without a session.
func SubjectRequestKey(intent policy.Intent) RepeatKey {
	if intent.SessionID == "" {
		return ""
	}
	parts := []any{"same subject", intent.Agent, intent.Action, intent.Args, intent.OnBehalfOf}
	for _, key := range slices.Sorted(maps.Keys(intent.Subject)) {
		parts = append(parts, key, intent.Subject[key])
	}
	return RepeatKey(Fingerprint(parts...).Hex())
}

// PlanKey leads to the first step of the latest plan whose steps have those request keys.
func PlanKey(steps []RepeatKey) RepeatKey { return RepeatKey(Fingerprint("plan", steps).Hex()) }

// CooldownName is the action's name in a [CooldownKey]. Under a glob the agent chooses the name, so it is folded.
func CooldownName(action, glob policy.ActionName) policy.ActionName {
	if glob == "" {
		return action
	}
	return policy.ActionName(policy.Fold(string(action)))
}

// CooldownKey leads to the latest of a run of rejections, or to nothing once an approval has ended the run.
func CooldownKey(agent policy.AgentName, action policy.ActionName, resource string) RepeatKey {
	parts := []string{"rejected", string(agent), string(action), policy.Fold(resource)}
	return RepeatKey(policy.DigestOf([]byte(strings.Join(parts, "\x00"))).Hex())
}

// Repeated returns the proposal that a key leads to, or "".
func (v *View) Repeated(key RepeatKey) (policy.ID, error) {
	repeat, err := v.repeat(key)
	return repeat.Proposal, err
}

// HasContent reports whether the key was recorded with that content.
func (v *View) HasContent(key RepeatKey, content policy.Digest) (bool, error) {
	repeat, err := v.repeat(key)
	return repeat.Content == v.keys.blindContent(content), err
}

func (v *View) repeat(key RepeatKey) (Repeat, error) {
	err := v.load(Needs{Repeats: []RepeatKey{key}})
	return v.repeats[v.keys.blindRepeat(key)], err
}

// Repeated returns the proposal that a key leads to, or ErrNotFound.
func (s *Store) Repeated(ctx context.Context, key RepeatKey) (policy.ID, error) {
	var repeat Repeat
	if err := s.read(ctx).Where("id = ?", s.keys().blindRepeat(key)).Find(&repeat).Error; err != nil {
		return "", unavailable(err)
	}
	if repeat.Proposal == "" {
		return "", ErrNotFound
	}
	return repeat.Proposal, nil
}
