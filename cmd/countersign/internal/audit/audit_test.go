package audit_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

func quiet(int64) {}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// trail is a database that a test writes to, and reads as an auditor.
type trail struct {
	testing.TB
	store   *store.Store
	archive *store.Archive
	now     time.Time
}

func newTrail(tb testing.TB, db storetest.Database) *trail {
	s := db.Open(tb)
	archive, err := store.OpenArchive(tb.Context(), string(db))
	must(tb, err)
	tb.Cleanup(func() { _ = archive.Close() })
	return &trail{tb, s, archive, time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}
}

// apply commits the events for each proposal, and returns them as they then are.
func (t *trail) apply(proposals []store.Proposal, events func(store.Proposal) []lifecycle.Event) []store.Proposal {
	t.now = t.now.Add(time.Minute)
	var all store.Change
	for i, p := range proposals {
		next, change, err := lifecycle.Apply(p, t.now, events(p)...)
		must(t, err)
		proposals[i] = next
		all.Created, all.Updated, all.Entries = append(all.Created, change.Created...), append(all.Updated, change.Updated...), append(all.Entries, change.Entries...)
	}
	must(t, t.store.Write(t.Context(), store.Needs{}, func(view *store.View) (store.Change, error) {
		for i, p := range all.Updated {
			stored, err := view.Proposal(p.ID)
			if all.Updated[i].Seq = stored.Seq; err != nil {
				return store.Change{}, err
			}
		}
		return all, nil
	}))
	return proposals
}

func (t *trail) drafts(n int) (proposals []store.Proposal) {
	for i := range n {
		intent := policy.Intent{
			ID: policy.NewID(), Agent: "helper", Action: "orders.refund", Resource: "order/A-1", ExpiresAt: t.now.Add(time.Hour),
			Args: fmt.Appendf(nil, `{"amount":%d,"note":%q}`, i, strings.Repeat("word ", 40)),
		}
		frozen, err := intent.Freeze()
		must(t, err)
		proposals = append(proposals, store.Proposal{
			ID: intent.ID, Agent: intent.Agent, Action: intent.Action, Resource: intent.Resource, Intent: frozen,
			Terms: store.Terms{
				Digest: frozen.Digest(), ExpiresAt: intent.ExpiresAt, Wording: policy.Wording{Summary: "Refund order A-1"},
				Verdict: policy.Verdict{Outcome: policy.Review, Tier: policy.Observe, Seats: []policy.GroupName{"support"}},
			},
		})
	}
	return proposals
}

func admitted(store.Proposal) []lifecycle.Event { return []lifecycle.Event{lifecycle.Admitted{}} }

func (t *trail) carriedOut(p store.Proposal) []lifecycle.Event {
	reviewer := policy.Reviewer{Who: "ann", Name: "Ann", Groups: []policy.GroupName{"support"}}
	return []lifecycle.Event{
		lifecycle.Decided{Decision: store.Decision{Kind: store.Approval, Reviewer: reviewer, Digest: p.Digest, At: t.now}, Completes: true},
		lifecycle.Reserved{},
		lifecycle.Answered{Outcome: store.Accepted, Detail: "HTTP 200", Result: []byte(`{"refund":"R-1"}`)},
	}
}

// fill adds proposals of four entries each.
func (t *trail) fill(entries int) {
	const batch = 250
	for left := entries / 4; left > 0; left -= batch {
		t.apply(t.drafts(min(left, batch)), func(p store.Proposal) []lifecycle.Event { return append(admitted(p), t.carriedOut(p)...) })
	}
}

func TestWhatIsWrittenBetweenPagesIsNoFault(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		tr := newTrail(t, db)
		read := tr.apply(tr.drafts(2), admitted)
		tr.fill(600)
		unread := tr.apply(tr.drafts(2), admitted)

		var export bytes.Buffer
		report, err := audit.Export(t.Context(), tr.archive, audit.Selection{}, audit.JSONL, &export, func(done int64) {
			if done == 500 {
				finished := tr.apply(append(read, unread...), tr.carriedOut)
				tr.apply(finished, func(store.Proposal) []lifecycle.Event { return []lifecycle.Event{lifecycle.Erased{}} })
				tr.fill(600)
			}
		})
		must(t, err)
		must(t, report.Err())
		report, err = audit.VerifyExport(t.Context(), &export, nil, quiet)
		must(t, err)
		must(t, report.Err())
		if report.Entries != 1220 || report.RecordsAsOf != 604 || report.Erased != 2 {
			t.Errorf("the report is %+v", report)
		}
	})
}

func TestAnEmptyTrailIsWhole(t *testing.T) {
	var export bytes.Buffer
	_, err := audit.Export(t.Context(), newTrail(t, storetest.SQLite(t)).archive, audit.Selection{}, audit.JSONL, &export, quiet)
	must(t, err)
	report, err := audit.VerifyExport(t.Context(), &export, nil, quiet)
	must(t, err)
	must(t, report.Err())
}

func TestADayIsInUTCAndIncludedAtEitherEnd(t *testing.T) {
	for _, test := range []struct{ from, to, want string }{
		{"2026-03-01", "2026-03-01", "2026-03-01T00:00:00Z 2026-03-02T00:00:00Z"},
		{"2026-03-01T01:00:00+02:00", "2026-03-01T05:00:00Z", "2026-02-28T23:00:00Z 2026-03-01T05:00:00Z"},
	} {
		s, err := audit.Select(test.from, test.to, "")
		must(t, err)
		if got := s.From.Format(time.RFC3339) + " " + s.To.Format(time.RFC3339); got != test.want {
			t.Errorf("%s to %s is %s", test.from, test.to, got)
		}
	}
}
