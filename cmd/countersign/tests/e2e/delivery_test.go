package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

func TestNoCardIsLostOrDoubledBySlacksFaults(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]slacktest.Fault{
		"429":            slacktest.RateLimited(3 * time.Second),
		"503":            slacktest.Status(http.StatusServiceUnavailable),
		"internal error": slacktest.ErrorCode("internal_error"),
		"a lost reply":   slacktest.DropReply(),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.slack.FailNext(slacktest.PostMessage, 2, fault)
				p := w.propose(email)
				w.inTime("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })

				w.slack.FailNext(slacktest.UpdateMessage, 2, fault)
				w.approve(ann, w.card(support, p.ID))
				w.card(support, p.ID, "Executed")
				w.wantEffects(1)
				w.wantMessages(support, 1)
			})
		})
	}
}

func TestABurstOfCardsKeepsToSlacksRateLimit(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.EnforceRateLimits()
		const burst = 12
		for i := range burst {
			w.propose(refund(100 + i))
		}
		w.inTime("every card is posted", func() bool { return len(w.slack.Messages(support)) >= burst })
		w.stopAll()
		w.wantMessages(support, burst)
	})
}

func TestACardThatCannotBeDeliveredIsNoApproval(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.RemoveBot(support)
		w.slack.RemoveBot(oncall)
		p, tooLate := w.propose(email), w.propose(deploy)
		w.eventually("the failure shows", func() bool { return w.get(p.ID).Delivery == "failing" })
		w.wantText("delivery_error", w.wantState(p.ID, client.Pending).DeliveryError, "not_in_channel", "invite")
		w.eventually("the failure is logged", func() bool { return strings.Contains(w.log.String(), "not_in_channel") })

		w.clock.Advance(time.Hour)
		w.slack.InviteBot(support)
		w.slack.InviteBot(oncall)
		w.inTime("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
		w.wantState(tooLate.ID, client.Expired)
		w.wantEffects(0)
		w.wantMessages(support, 1)
		w.wantMessages(oncall, 0)
	})
}

func TestACardFollowsItsGroupToAMendedChannel(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(email)
		w.eventually("the failure shows", func() bool { return w.get(p.ID).Delivery == "failing" })
		w.restart(withPolicy("slack:CTYPO", "slack:CSUPPORT"))
		w.inTime("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
		w.approve(ann, w.card(support, p.ID))
		w.ends(p.ID, client.Executed)
	}, withPolicy("slack:CSUPPORT", "slack:CTYPO"))
}

func TestAHungSlackHoldsUpNoDecision(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		lift := w.slack.Fail(slacktest.UpdateMessage, slacktest.Hang())
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		w.ask(oncall, deploy)
		lift()
		w.card(support, p.ID, "Executed")
	})
}

func TestASilentSocketIsReportedAndReplaced(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		lift := w.slack.Fail(slacktest.OpenConnection, slacktest.Hang())
		w.slack.Silence()
		w.eventually("health reports it", func() bool { return w.call("", http.MethodGet, "/readyz", "").status == http.StatusServiceUnavailable })
		w.wantText("/readyz", w.call("", http.MethodGet, "/readyz", "").body, "slack")

		lift()
		w.slack.WaitSockets(2, 1)
		w.use(w.replica)
		w.approve(ann, card, slacktest.Twice())
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
		w.wantText("the log", w.log.String(), "level=WARN")
	}, overSocket, func(w *world) { w.maxSilence = 2 * time.Second })
}
