package measure_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// history writes proposals through the gate's own moves, without a gate.
type history struct {
	testing.TB
	*store.Store
	now    time.Time
	made   int
	staged []store.Change
}

func newHistory(tb testing.TB, db storetest.Database) *history {
	return &history{TB: tb, Store: db.Open(tb), now: start}
}

func (h *history) must(err error) {
	h.Helper()
	if err != nil {
		h.Fatal(err)
	}
}

func (h *history) apply(p store.Proposal, events ...lifecycle.Event) store.Proposal {
	p, change, err := lifecycle.Apply(p, h.now, events...)
	h.must(err)
	change.Jobs = nil
	h.staged = append(h.staged, change)
	if len(h.staged) == 2000 {
		h.commit()
	}
	return p
}

func (h *history) commit() {
	// The store looks through a change's entries for each of its proposals, so small ones are quicker.
	for some := range slices.Chunk(h.staged, 200) {
		var all store.Change
		var needs store.Needs
		for _, change := range some {
			all, needs.Proposals = all.And(change), append(needs.Proposals, slices.Concat(change.Created, change.Updated)[0].ID)
		}
		h.must(h.Write(h.Context(), needs, func(*store.View) (store.Change, error) { return all, nil }))
	}
	h.staged = nil
}

func (h *history) draft(action policy.ActionName, tier policy.Tier) store.Proposal {
	h.made++
	return store.Proposal{ID: policy.ID(fmt.Sprintf("%010d", h.made)), Agent: "helper", Action: action, Intent: policy.Frozen("{}"), Terms: store.Terms{
		CreatedAt: h.now, ExpiresAt: h.now.Add(8 * time.Hour),
		Verdict: policy.Verdict{Outcome: policy.Review, Tier: tier, Owner: "support", Seats: []policy.GroupName{"support"}},
	}}
}

func (h *history) propose(action policy.ActionName, tier policy.Tier) store.Proposal {
	return h.apply(h.draft(action, tier), lifecycle.Admitted{})
}

func (h *history) decide(p store.Proposal, who policy.Principal, kind store.DecisionKind, after time.Duration) store.Proposal {
	h.now = h.now.Add(after)
	return h.apply(p, lifecycle.Decided{Completes: true, Decision: store.Decision{Kind: kind, Reviewer: policy.Reviewer{Who: who}, Role: "support", At: h.now}})
}

func (h *history) run(p store.Proposal) store.Proposal {
	p = h.decide(p, "ann", store.Approval, time.Second)
	return h.apply(p, lifecycle.Reserved{Deadline: h.now.Add(time.Minute)}, lifecycle.Answered{Outcome: store.Accepted})
}

func (h *history) read(from, to time.Time) measure.Report {
	h.commit()
	report, err := measure.Read(h.Context(), h.MeasureSource(), measure.Period{From: from, To: to}, measure.ByAction, h.now)
	h.must(err)
	return report
}

func (h *history) readAll() measure.Report { return h.read(start, h.now.Add(time.Second)) }
