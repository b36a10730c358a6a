package e2e

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/recent"
)

var withoutSweep = withSettings("\nagents:", "\nsweep: '@every 1000h'\nagents:")

func TestTheSweepExpiresAStaleCard(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		stale, _ := w.ask(oncall, deploy)
		fresh, _ := w.ask(support, email)
		w.clock.Advance(time.Hour)
		if card := w.card(oncall, stale.ID, "Expired", "Nothing ran"); len(card.Buttons) > 0 {
			w.Errorf("the expired card has the buttons %q", card.Buttons)
		}
		w.wantState(fresh.ID, client.Pending)
		w.wantAudit(stale.ID, "proposed", "expired")
	})
}

func TestAClickAfterExpiryAndBeforeTheSweepIsRefused(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(oncall, deploy)
		w.clock.Advance(time.Hour)
		w.answered(pat, card, "Approve and deploy", "expired")
		w.card(oncall, p.ID, "Expired")
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", "expired", "refused:too_late")
	}, withoutSweep)
}

func TestAnAgentNeedsNoSweepToLearnOfExpiry(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(deploy)
		w.clock.Advance(time.Hour)
		w.wantState(p.ID, client.Expired)
	}, withoutSweep)
}

func TestAnApprovalThatExpiresWhileTheExecutorIsDownNeverRuns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.approveWhileBusy(oncall, deploy, pat)
		w.clock.Advance(time.Hour)
		w.target.setBusy(false)
		w.card(oncall, p.ID, "Expired", "before it could be sent")
		w.wantEffects(0)
	}, withoutSweep)
}

func TestAnApprovalThatExpiresWhileSlackIsDownNeverRuns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.approveWhileBusy(oncall, deploy, pat)
		lift := w.slack.Fail(slacktest.UserInfo, slacktest.Status(http.StatusServiceUnavailable))
		w.clock.Advance(recent.MaxAge)
		w.target.setBusy(false)
		w.inTime("the look-up has failed", func() bool { return strings.Contains(w.log.String(), "job=dispatch") })
		w.wantState(p.ID, client.Approved)

		w.clock.Advance(time.Hour)
		lift()
		w.card(oncall, p.ID, "Expired")
		w.wantEffects(0)
	}, withoutSweep)
}

func TestTheSweepKeepsItsZoneAcrossAChangeOfClocks(t *testing.T) {
	tokyo, err := time.LoadLocation("Asia/Tokyo")
	if err != nil {
		t.Fatal(err)
	}
	// 19:00 in Berlin on the eve of summer time, as a host in Tokyo sees it.
	evening := time.Date(2027, time.March, 27, 18, 0, 0, 0, time.UTC).In(tokyo)
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.wantText("the card's blocks", string(card.Blocks), "28 Mar 2027 02:00 UTC")
		w.must(w.clock.BlockUntilContext(w.Context(), 6)) // the sweep, the lease, the waiters, and the watches on cards, revisions and the policy file

		firing := time.Date(2027, time.March, 28, 16, 0, 0, 0, time.UTC)
		w.clock.Advance(w.clock.Until(firing) - time.Second)
		w.ask(support, refund(100)) // the server has had its chance to sweep early
		w.clock.Advance(time.Second)
		w.slack.WaitMessage(support, p.ID, "Expired")
		if at := w.wantAudit(p.ID, "proposed", "expired")[1].At; !at.Equal(firing) {
			w.Errorf("it was swept at %s, want %s", at, firing)
		}
	}, withSettings("\nagents:", "\nsweep: CRON_TZ=Europe/Berlin 0 18 * * *\nagents:"), startingAt(evening))
}

func startingAt(start time.Time) option {
	return func(w *world) { w.clock = newFakeClock(start) }
}
