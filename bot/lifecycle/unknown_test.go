package lifecycle_test

import (
	"testing"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestAnUnknownOutcomeThatARuleRaisedToCommitMustBeSettled(t *testing.T) {
	for tier, want := range map[policy.Tier]bool{policy.Change: false, policy.Commit: true} {
		var p store.Proposal
		p.State = store.Indeterminate
		p.Plan = policy.Plan{Caller: true, RecordsUnknown: true}
		p.Verdict.Tier = tier
		if lifecycle.Troubled(p) != want || lifecycle.InDoubt(p) != want {
			t.Errorf("%s: troubled is %t and in doubt is %t, want %t", tier, lifecycle.Troubled(p), lifecycle.InDoubt(p), want)
		}
	}
}
