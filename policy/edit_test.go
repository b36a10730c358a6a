package policy_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/policy"
)

func TestWhatCannotBeEditedOrChasedFailsToLoad(t *testing.T) {
	editable := func(list, cause string) slip {
		return slip{"secret:", "editable: " + list + "\n    secret:", 23, cause}
	}
	group := func(key, cause string) slip { return slip{"channel:", key + "\n    channel:", 9, cause} }
	checkSlips(t, []slip{
		editable("[amont]", `did you mean "amount"`),
		editable("[card]", `would show the secret argument "card.pin"`),
		editable("[amount, amount]", "overlaps"),
		group("escalate_to: support", "leads back to support"),
		group("escalate_to: nobody", `unknown group "nobody"`),
		group("escalate_after: 1h", "needs escalate_to"),
		group("queue_limit: 0", "above zero"),
		{"reviewers:", "in_order: true\n    reviewers:", 32, "needs two or more"},
	})
}

func TestEntriesAreReadByTheirSchema(t *testing.T) {
	p := parse(t, withAction("change", `required: [n], properties: {
      n: {type: integer}, on: {type: boolean}, tags: {type: array, items: {type: string}}, note: {type: string},
      to: {type: object, properties: {city: {enum: [Oslo, Rome]}}}, any: {}}`, "editable: [n, on, tags, note, to.city, any]"))
	intent := draft(t, p, request(`{"n": 9007199254740993, "tags": ["a", "b"], "note": "x", "any": {"k": 1}}`)).Intent
	inputs := p.Inputs(intent)

	var texts []string
	var entries []policy.Entry
	for i, entered := range []string{" 9007199254740995 ", "true", "c\n\n d", "", "Rome", `{"k": 1.0}`} {
		texts, entries = append(texts, inputs[i].Text), append(entries, policy.Entry{Input: inputs[i], Entered: entered})
	}
	if diff := cmp.Diff([]string{"9007199254740993", "", "a\nb", "x", "", `{"k":1}`}, texts); diff != "" {
		t.Error(diff)
	}
	args, edits, err := policy.ApplyEntries(intent.Args, entries)
	if want := `{"any":{"k":1},"n":9007199254740995,"on":true,"tags":["c","d"],"to":{"city":"Rome"}}`; err != nil || string(args) != want || len(edits) != 5 {
		t.Errorf("got %s, %d edits and %v; want %s", args, len(edits), err, want)
	}
}

func TestOrdersThatContradictEachOtherDeny(t *testing.T) {
	first := "{name: a, then: review, reviewers: [owner, legal], in_order: true}"
	for second, want := range map[string]string{
		"[legal, finance]": "one person from support, then one person from legal, then one person from finance",
		"[legal, owner]":   "",
	} {
		p := parse(t, withAction("change", "")+withRules(first, "{name: b, then: review, in_order: true, reviewers: "+second+"}"))
		verdict := judge(t, p, `{}`)
		if got := p.Panel(verdict, "").Describe(); got != want || (want == "") != (verdict.Outcome == policy.Deny) {
			t.Errorf("with %s it is %s: %q", second, verdict.Outcome, got)
		}
	}
}
