package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

func (w *world) count(channel string, parts ...string) int {
	return len(slices.DeleteFunc(w.slack.Messages(channel), func(m slacktest.Message) bool { return !m.Contains(parts...) }))
}

// flood proposes that many refunds side by side, and counts the answers by status.
func (w *world) flood(n int) map[int]int {
	statuses := make([]int, n)
	var agents errgroup.Group
	agents.SetLimit(32)
	for i := range n {
		agents.Go(func() error { statuses[i] = w.post(refund(1 + i)).status; return nil })
	}
	_ = agents.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func TestAFullQueueRefusesWithOneAlertUntilItIsCleared(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		if got := w.flood(30); got[http.StatusCreated] != 5 || got[http.StatusTooManyRequests] != 25 {
			w.Fatalf("the answers are %v", got)
		}
		w.wantProblem(w.post(email), http.StatusTooManyRequests, "support already has 5")
		theirs := w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email), http.StatusCreated)
		release := w.propose(deploy)
		w.slack.WaitMessage(security, "helper has filled the queue of support", "reject-all helper CODE")

		w.command(fay, "reject-all helper not_needed", "Rejected 0")
		w.command(ann, "reject-all helper nonsense", "wrong_target, wrong_content")
		w.command(ann, "reject-all Helper not_needed", "Rejected 5 waiting proposals of helper")
		w.wantState(release.ID, client.Pending)
		w.card(support, theirs.ID, "Needs approval")
		if alerts := w.count(security, "filled the queue"); alerts != 1 {
			w.Errorf("there are %d alerts", alerts)
		}

		w.command(ann, "clear orders.refund order/A-1", "is over")
		w.flood(6)
		w.eventually("a new flood has its own alert", func() bool { return w.count(security, "filled the queue") == 2 })
		w.wantEffects(0)
	}, supportWith("queue_limit: 5"))
}

func TestCardsThatExpireUnpostedBecomeOneSummary(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.RemoveBot(support)
		w.flood(7)
		w.slack.WaitMessage(security, "Cards cannot be delivered to slack:"+support, "invite the bot")
		w.eventually("each has had its try", func() bool { return strings.Count(w.log.String(), "job=post_card") == 7 })
		w.clock.Advance(8 * time.Hour)
		w.slack.InviteBot(support)
		w.inTime("they are all given up", func() bool {
			waiting, err := w.records().Tally(w.Context(), "expired-unposted slack:"+support)
			return err == nil && waiting == 7
		})
		w.clock.Advance(2 * time.Minute)
		w.inTime("the summary is posted", func() bool { return w.count(support, "7 proposals expired before reaching this channel") == 1 })
		w.wantEffects(0)
		w.wantMessages(support, 1)
		w.wantMessages(security, 1)
	})
}

func TestWhereACardWentCanBeTraced(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.RemoveBot(finance)
		p := w.propose(refund(500_000))
		w.eventually("both cards have had their try", func() bool {
			trace := strings.Join(w.get(p.ID).DeliveryTrace, " ")
			return strings.Contains(trace, "failed") && strings.Contains(trace, "is posted")
		})
		for _, text := range []string{strings.Join(w.get(p.ID).DeliveryTrace, " "), w.command(ann, "show "+p.ID).Text, w.browse("ann", "/proposals/"+p.ID).body} {
			w.wantText("the trace", text, "the rule large-refund", "owner of its resource is support", "slack:CSUPPORT: the card is posted",
				"slack:CFINANCE: the last try failed", "not_in_channel", "invite the bot")
		}
	})
}

func TestADeletedCardComesBack(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"Slack over HTTP", "Discord over HTTP"} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.shows(refund(1))
				p, card := w.shows(email)
				switch message := card.native.(type) {
				case slacktest.Message:
					w.slack.Delete(message)
				case discordtest.Message:
					w.discord.Delete(message)
				}
				w.clock.Advance(2 * time.Minute)
				w.presses(ann, w.reads(p.ID), "Approve and send")
				w.reads(p.ID, "Executed")
			}, surfaces[name]...)
		})
	}
}

func TestAFloodLosesNothingAndBuriesNobodyElse(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it posts up to 5,000 cards")
	}
	flood := storetest.Size(500, 5000)
	w := newWorld(t, storetest.SQLite(t), supportWith("queue_limit: 5000"), withSettings(helperToken, helperToken+", rate: 5000"),
		withPolicy("    button: Approve and refund\n", "    button: Approve and refund\n    expires: 1d\n"), withPolicy("    button: Approve and send\n", "    button: Approve and send\n    expires: 1d\n"))
	w.slack.EnforceRateLimits()
	w.start()
	if got := w.flood(flood); got[http.StatusCreated] != flood {
		t.Fatalf("the answers are %v", got)
	}
	theirs := w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email), http.StatusCreated)

	// A second passes whenever the server has used the last one, or shows no sign of doing so.
	seconds := time.NewTicker(time.Millisecond)
	defer seconds.Stop()
	for calls, idle := 0, 0; w.slack.CountMessages(support) <= flood; <-seconds.C {
		if now := w.slack.Calls(slacktest.PostMessage); now > calls || idle == 10 {
			calls, idle = now, 0
			w.clock.Advance(time.Second)
		}
		if idle++; w.clock.Now().After(theirs.ExpiresAt) {
			t.Fatalf("only %d cards were posted", len(w.slack.Messages(support)))
		}
	}
	w.stopAll()

	cards, ids := w.slack.Messages(support), map[string]bool{}
	for _, card := range cards {
		_, footer, _ := strings.Cut(card.Text, "Proposal ")
		ids[footer] = true
	}
	if len(cards) != flood+1 || len(ids) != flood+1 {
		t.Errorf("there are %d cards, of %d proposals", len(cards), len(ids))
	}
	if place := slices.IndexFunc(cards, func(m slacktest.Message) bool { return m.Contains(theirs.ID) }); place > 10 {
		t.Errorf("the other agent's card is number %d", place+1)
	}
}

func TestAChannelThatFailsAgainIsReportedAgain(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for round := 1; round <= 2; round++ {
			w.slack.RemoveBot(support)
			p := w.propose(refund(round))
			w.eventually("oversight is told", func() bool { return w.count(security, "cannot be delivered") == round })
			w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+p.ID+"/withdraw", ""), http.StatusOK)
			w.slack.InviteBot(support)
			w.ask(support, refund(100+round))
		}
	})
}
