package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// monthHostileNames would ping, or grow the most when they are spelt out.
var monthHostileNames = []string{"<!here> @everyone [evil](x)\n\u202e", strings.Repeat("\U000e0001", 80)}

// monthOfStandouts records seven groups. In each, one reviewer approves an action every time, and another rejects all.
func monthOfStandouts(w *world) {
	var all store.Change
	for i := range 7 * 40 {
		group, kind := policy.GroupName(fmt.Sprint(i/40, strings.Repeat("_g", 30))), []store.DecisionKind{store.Approval, store.Rejection}[i%2]
		now := w.clock.Now()
		_, change, err := lifecycle.Apply(store.Proposal{
			ID: policy.NewID(), Agent: "helper", Action: policy.ActionName(string(kind) + string(group)), Intent: policy.Frozen("{}"),
			Terms: store.Terms{CreatedAt: now, ExpiresAt: now.Add(time.Hour), Verdict: policy.Verdict{Outcome: policy.Review, Tier: policy.Change, Seats: []policy.GroupName{group}}},
		}, now, lifecycle.Admitted{}, lifecycle.Decided{Completes: true, Decision: store.Decision{
			Kind: kind, Reviewer: policy.Reviewer{Who: policy.Principal(kind), Name: monthHostileNames[min(i/40, 1)]}, Role: group, At: now,
		}})
		w.must(err)
		if kind == store.Approval {
			change.Created[0].DueAt = time.Time{} // so that the server leaves it alone
		}
		all = all.And(store.Change{Created: change.Created, Entries: change.Entries})
	}
	w.must(w.records().Write(w.Context(), store.Needs{}, func(*store.View) (store.Change, error) { return all, nil }))
}

func TestTheLongestDigestFitsOneMessageAndPingsNobody(t *testing.T) {
	t.Parallel()
	for name, options := range map[string][]option{
		"Slack":   nil,
		"Discord": {withDiscord(false), withPolicy("slack:"+security, "discord:"+discordChannel)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, storetest.SQLite(t), append(options, monthFromMidnight, monthOfStandouts)...)
			w.start()
			posted := func() []shown {
				messages := mapped(w.slack.Messages(security), shownInSlack)
				if w.discord != nil {
					messages = mapped(w.discord.Messages(discordChannel), shownInDiscord)
				}
				return slices.DeleteFunc(messages, func(m shown) bool { return m.has("Audit checkpoint") })
			}
			w.clock.Advance(7 * 24 * time.Hour)
			w.inTime("the digest is posted", func() bool { return len(posted()) > 0 })
			w.stopAll()

			digest := posted()[0]
			w.wantText("the digest", digest.text, "For the record", "<!here> @everyone", "U+202E", "2 more reviewers stand out", "2 more actions are always approved", "Open now")
			if len(posted()) != 1 || len(digest.escapes)+len(digest.files) > 0 || strings.Contains(digest.text, "Alert") {
				t.Errorf("%d messages, of which the first is %+v", len(posted()), digest)
			}
		})
	}
}
