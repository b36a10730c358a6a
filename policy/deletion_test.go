package policy_test

import (
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func TestOnlyAMatchThatReadsTheStatusVerifiesADeletion(t *testing.T) {
	const gone = "matches: 'response.status in [404, 410]'"
	for _, c := range []struct {
		conditions   string
		status       int
		body         string
		want, ifLost policy.Finding
	}{
		{gone, 404, "", policy.Verified, policy.Verified},
		{gone, 410, `"Gone"`, policy.Verified, policy.Verified},
		{gone, 200, `{}`, policy.Contradictory, policy.Absent},
		{gone + ", absent: response.status == 200", 200, `{}`, policy.Absent, policy.Absent},
		{gone + ", absent: response.body.id == args.id", 404, "", policy.Verified, policy.Verified},
		{gone + ", pending: response.body.deleting", 404, "", policy.Verified, policy.Verified},
		{gone + ", pending: response.body.deleting", 200, `{"deleting":true}`, policy.StillPending, policy.StillPending},
		{gone + ", pending: response.status == 404", 404, "", policy.Unreadable, policy.Unreadable},
		{gone + ", absent: response.status == 404", 404, "", policy.Absent, policy.Absent},
		{"matches: response.status != 200", 403, "", policy.Unreadable, policy.Unreadable},
		{"matches: response.status == 404", 410, "", policy.Unreadable, policy.Unreadable},
		{"matches: response.status == 200 && response.body.ok", 404, `{"ok":true}`, policy.Unreadable, policy.Unreadable},
		{"matches: response.body.status == 404", 404, `{"status":404}`, policy.Unreadable, policy.Unreadable},
		{"matches: '!has(response.body.plan)'", 404, `{}`, policy.Unreadable, policy.Unreadable},
	} {
		d := planChange(t, "", "verify: {path: /customers/1, "+c.conditions+"}")
		for lost, want := range map[bool]policy.Finding{false: c.want, true: c.ifLost} {
			probe, possible := d.Probe(policy.Result{}, lost)
			if got := probe.Judge(replyOf(c.status, c.body)); !possible || got != want {
				t.Errorf("%s on HTTP %d, lost %t: got %s, want %s", c.conditions, c.status, lost, got, want)
			}
		}
	}
}
