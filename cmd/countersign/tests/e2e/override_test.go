package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/policy"
)

func (w *world) prepareOverride(user, id string) slacktest.Message {
	w.Helper()
	return w.command(user, "override "+id+" INC-7 outage", "Not overridden yet")
}

func (w *world) override(user, id string) {
	w.Helper()
	offer := w.prepareOverride(user, id)
	w.answered(user, offer, offer.Buttons[0], "on its way")
}

func TestAnOverrideIsOnRecordWithWhatItBypassed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, drop)
		w.decide(ann, card, "Approve and drop", "checked", "")
		w.override(commander, p.ID)

		done := w.ends(p.ID, client.Executed)
		if last := done.Decisions[1]; last.Decision != "override" || last.By != "max" || last.Incident != "INC-7" || last.ReasonCode != "outage" || done.Approvals.Have != 2 {
			w.Errorf("the agent was told %+v", done)
		}
		for _, channel := range []string{support, security} {
			w.slack.WaitMessage(channel, "A review was overridden", "Max", "INC-7", "without approval from one person from support", "close "+p.ID)
		}
		w.card(support, p.ID, "Overridden by Max for INC-7", "After-action review: open")
		if by := w.wantEffects(1)[0].ApprovedBy; !slices.Equal(by, []string{"max"}) {
			w.Errorf("approved_by is %q", by)
		}
		entry := w.wantAudit(p.ID, "proposed", "approved", "override_prepared", "overridden:outage", "reserved", "answered")[3]
		if entry.Incident != "INC-7" || !slices.Equal(entry.Bypassed, []policy.GroupName{"support"}) {
			w.Errorf("the entry is %+v", entry)
		}
	})
}

func TestAnOverrideStaysInItsScope(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		refused := func(id, ground string, parts ...string) {
			w.Helper()
			if reply := w.command(commander, "override "+id+" INC-7 outage", parts...); len(reply.Buttons) > 0 {
				w.Errorf("it offers %q", reply.Buttons)
			}
			w.wantAudit(id, "proposed", "refused:"+ground)
		}
		refused(w.propose(strings.Replace(drop, "orders", "ledger", 1)).ID, "out_of_scope", `resource != "db/ledger"`, "Ask its owners")
		refused(w.propose(with(drop, `"on_behalf_of": "max"`)).ID, "maker", "Ask another commander")
		refused(w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", drop), http.StatusCreated).ID, "out_of_scope", "no proposal with that id that you may see")
		w.command(commander, "override", "Nothing in your scope is waiting")
		w.command(commander, "override 0000000000 INC-7 outage", "no proposal with that id")
		w.wantEffects(0)
	})
}

func TestOwnProposalsLetsACommanderOverrideTheirOwn(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(with(drop, `"on_behalf_of": "max"`))
		w.override(commander, p.ID)
		w.ends(p.ID, client.Executed)
	}, withPolicy("reviewed_by: security", "reviewed_by: security\n  own_proposals: true"))
}

func TestAnOverrideNeverPassesToASuccessor(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.setBusy(true)
		given, prepared := w.propose(drop), w.propose(strings.Replace(drop, "orders", "users", 1))
		w.override(commander, given.ID)
		offer := w.prepareOverride(commander, prepared.ID)
		w.stopAll()
		w.target.setBusy(false)
		w.restart(withPolicy("Drop the table", "Delete the table"))

		w.wantState(w.ends(given.ID, client.Superseded).SupersededBy, client.Pending)
		next := w.get(w.ends(prepared.ID, client.Superseded).SupersededBy)
		w.answered(commander, offer, offer.Buttons[0], next.ID+" replaces it")
		w.approve(commander, offer, slacktest.WithValue("override:"+next.ID+":"+next.Digest[len("sha256:"):]+":1"))
		w.slack.WaitPrivateReply(commander, "You have not prepared an override")
		w.wantEffects(0)
		w.wantAudit(next.ID, "proposed", "refused:foreign_click")
	})
}

func TestAnOverrideLapsesOrIsLostBeforeTheCall(t *testing.T) {
	t.Parallel()
	for want, meanwhile := range map[client.State]func(*world){
		client.Expired: func(w *world) { w.clock.Advance(15 * time.Minute) },
		client.Revoked: func(w *world) { w.restart(withPolicy("members: [max, kim]", "members: [kim]")) },
	} {
		t.Run(string(want), func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.target.setBusy(true)
				p := w.propose(drop)
				w.override(commander, p.ID)
				w.eventually("the executor turns it away", func() bool { return w.target.turnedAway() > 0 && w.get(p.ID).State == client.Approved })
				meanwhile(w)
				w.target.setBusy(false)
				w.ends(p.ID, want)
				w.wantEffects(0)
			})
		})
	}
}

func TestAnOverrideStaysOpenUntilSomeoneElseClosesIt(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, drop)
		w.override(kim, p.ID)
		w.ends(p.ID, client.Executed)
		w.command(kim, "close "+p.ID+" fine", "Ask someone else from security")
		w.command(ann, "close "+p.ID+" fine", "Only members of security")

		w.clock.Advance(72 * time.Hour)
		reminders := func(n int) {
			w.Helper()
			w.inTime("the reviewers are reminded", func() bool {
				return len(slices.DeleteFunc(w.slack.Messages(security), func(m slacktest.Message) bool { return !m.Contains("is overdue", p.ID) })) == n
			})
		}
		reminders(1)
		w.clock.Advance(24 * time.Hour)
		reminders(2)
		next := w.propose(deploy)
		w.command(kim, "override "+next.ID+" INC-8 outage", "overdue", "close "+p.ID)
		w.prepareOverride(commander, next.ID)
		w.command(sam, "pending", "To review afterwards", "overdue since")

		w.command(kim, "close "+p.ID+" It was fine", "You gave this override, or your account may belong to the person who did")
		w.command(sam, "close "+p.ID+" It was needed", "The review is closed")
		w.card(support, p.ID, "Sam closed the after-action review", "It was needed")
		w.command(sam, "close "+p.ID+" again", "already closed")
		w.prepareOverride(kim, next.ID)
	})
}

func TestAnOverrideAnswersToThePolicyOfTheMoment(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		release, table := w.propose(deploy), w.propose(drop)
		offer := w.prepareOverride(commander, release.ID)
		w.restart(withPolicy("reviewed_by: security", "reviewed_by: security\n  expires: 1m"))
		w.clock.Advance(10 * time.Minute)
		w.answered(commander, offer, offer.Buttons[0], "has lapsed")
		w.command(commander, "override "+table.ID+" INC-7 outage", "no override lifts a denial")
		w.wantEffects(0)
	}, func(w *world) {
		freeze := w.clock.Now().Add(5 * time.Minute).Format(time.RFC3339)
		withPolicy("\nrules:", "\nrules:\n  - {name: freeze, actions: [db.drop], when: 'now > timestamp(\""+freeze+"\")', then: deny}")(w)
	})
}

func TestAnOverridesConditionSeesTheTrueHistory(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, card := w.ask(support, refund(100))
		w.command(commander, "override "+first.ID+" INC-1 outage", "Overrides only apply when")
		w.approve(ann, card)
		w.ends(first.ID, client.Executed)

		known := w.propose(refund(200))
		w.override(commander, known.ID)
		w.ends(known.ID, client.Executed)
	}, withCounterparty, withPolicy(`actions: [deploy.*, db.drop]
  resources: [service/*, db/*]
  when: resource != "db/ledger"`, `actions: [orders.refund]
  when: "!history.new_counterparty"`))
}
