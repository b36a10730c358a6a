package lifecycle_test

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestNoOrderOfEventsBreaksTheLifecycle(t *testing.T) {
	now := time.Unix(1000, 0)
	events := rapid.SampledFrom([]lifecycle.Event{
		lifecycle.Admitted{}, lifecycle.Expired{}, lifecycle.Withdrawn{}, lifecycle.Revoked{}, lifecycle.Superseded{}, lifecycle.TimedOut{},
		lifecycle.Decided{Decision: store.Decision{Kind: store.Approval}, Completes: true},
		lifecycle.Decided{Decision: store.Decision{Kind: store.Approval}},
		lifecycle.Decided{Decision: store.Decision{Kind: store.Rejection}},
		lifecycle.Reserved{Deadline: now.Add(time.Minute)},
		lifecycle.Answered{Outcome: store.Accepted}, lifecycle.Answered{Outcome: store.NotSent}, lifecycle.Answered{Outcome: store.Unknown},
	})
	rapid.Check(t, func(t *rapid.T) {
		var p store.Proposal
		p.ExpiresAt = now.Add(time.Hour)
		p.Verdict.Outcome = rapid.SampledFrom([]policy.Outcome{policy.Allow, policy.Review, policy.Deny}).Draw(t, "verdict")
		for _, event := range slices.Insert(rapid.SliceOf(events).Draw(t, "events"), 0, lifecycle.Event(lifecycle.Admitted{})) {
			before := p
			before.Attempts = slices.Clone(p.Attempts)
			next, change, err := lifecycle.Apply(p, now, event)
			mayHaveLanded := slices.DeleteFunc(slices.Clone(next.Attempts), func(a store.Attempt) bool { return a.Outcome == store.NotSent })
			switch {
			case !reflect.DeepEqual(p, before):
				t.Fatalf("%T changed its input", event)
			case err != nil && !reflect.DeepEqual(change, store.Change{}):
				t.Fatalf("an illegal %T changed something", event)
			case next.State != p.State && (len(change.Entries) != 1 || change.Entries[0].State != next.State):
				t.Fatalf("%s became %s with the entries %+v", p.State, next.State, change.Entries)
			case len(mayHaveLanded) > 1:
				t.Fatalf("it was sent twice: %+v", next.Attempts)
			case p.State != "" && p.Done() && !next.Done():
				t.Fatalf("%T reopened a proposal that was %s", event, p.State)
			case len(mayHaveLanded) > 0 && slices.Contains([]store.State{store.Expired, store.Revoked, store.Superseded, store.Withdrawn}, next.State):
				t.Fatalf("it may have landed, and is called %s", next.State)
			}
			p = next
		}
	})
}
