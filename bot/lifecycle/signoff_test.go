package lifecycle_test

import (
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestARestoreRevokesAnApprovedSignOff(t *testing.T) {
	now := time.Unix(1000, 0)
	var p store.Proposal
	p.ExpiresAt = now.Add(time.Hour)
	p.Plan.SignOff = true
	p.Verdict.Outcome = policy.Allow
	p, _, err := lifecycle.Apply(p, now, lifecycle.Admitted{}, lifecycle.Restored{})
	if err != nil || p.State != store.Revoked || !p.Restored {
		t.Errorf("it is %s, with the error %v", p.State, err)
	}
}
