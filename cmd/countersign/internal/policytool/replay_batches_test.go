package policytool_test

import (
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/store"
)

func TestReplayCountsTheDecisionsThatABatchWouldSave(t *testing.T) {
	const batch = "    batch: {vary: [cents]}\n"
	const ofTwo = "    batch: {vary: [cents], max: 2}\n"
	three := []payment{{0, 1, store.Executed}, {1, 2, store.Executed}, {2, 3, store.Executed}}
	for name, test := range map[string]struct {
		candidate string
		history   []payment
		wasShared bool
		want      string
	}{
		"no batch":          {"", three, false, ""},
		"waiting together":  {batch, three, false, "saved 2 decisions: 1 instead of 3"},
		"a full card":       {ofTwo, three, false, "saved 1 decision: 2 instead of 3"},
		"one after another": {batch, []payment{{0, 1, store.Executed}, {6, 2, store.Executed}}, false, ""},
		"never decided":     {batch, []payment{{0, 1, store.Executed}, {1, 2, store.Expired}}, false, ""},
		"one left out":      {batch, append(three, payment{3, 4, store.Rejected}), false, "saved 2 decisions: 2 instead of 4"},
		"singled out":       {batch + "rules: [{name: big, when: args.cents > 2, then: review}]", three, false, "saved 1 decision: 1 instead of 2"},
		"shared already":    {batch, three, true, ""},
		"a smaller card":    {ofTwo, three, true, "cost 1 more decision: 2 instead of 1"},
	} {
		t.Run(name, func(t *testing.T) {
			decided := func(yield func(store.Proposal, error) bool) {
				var first store.Decision
				for p, err := range stored(t, test.history) {
					decision := store.Decision{Kind: store.Approval, At: p.ChangedAt}
					if p.State == store.Rejected {
						decision.Kind = store.Rejection
					}
					if test.wasShared {
						if first.At.IsZero() {
							first = store.Decision{Kind: store.Approval, At: p.ChangedAt, SharedCard: "card"}
						}
						decision = first
					}
					if p.State != store.Expired {
						p.Decisions = []store.Decision{decision}
					}
					if !yield(p, err) {
						return
					}
				}
			}
			report, err := policytool.Replay(decided, parse(t, payments+test.candidate))
			if err != nil {
				t.Fatal(err)
			}
			var text strings.Builder
			if err := report.WriteText(&text); err != nil {
				t.Fatal(err)
			}
			if !strings.Contains(text.String(), test.want) || (test.want == "") != (len(report.Batches) == 0) {
				t.Errorf("got %s, want %q", &text, test.want)
			}
		})
	}
}
