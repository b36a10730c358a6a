package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

func supportWith(keys string) option { return withPolicy("support: {", "support: {"+keys+", ") }

func TestEscalatingOpensTheSeatToTheNextGroup(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(email)
		w.pressesAsAStranger(fay, card, "Approve and send", "Only members of support")
		w.pressesAsAStranger(onlooker, card, "Escalate", "Only members of support")
		w.pressesAndIsTold(ann, card, "Escalate", "Someone from finance can now decide")
		if after := w.reads(p.ID, "Ann escalated it to finance", "open to Ann, Bob, Cat, Fay"); slices.Contains(after.buttons, "Escalate") {
			w.Error("it can be escalated past the last group")
		}
		w.types(fay, "pending", p.ID)

		w.approve(fay, w.card(finance, p.ID))
		if done := w.ends(p.ID, client.Executed); done.Approvals.Need != 1 || !done.ExpiresAt.Equal(p.ExpiresAt) {
			w.Errorf("it came to %+v", done)
		}
		w.wantEffects(1)
	}, supportWith("escalate_to: finance"))
}

func TestAnUnansweredCardGoesUpStepByStep(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, _ := w.ask(support, drop)
		w.clock.Advance(time.Hour)
		card := w.card(finance, p.ID, "With no answer in time")
		w.wantMessages(security, 0)
		w.decide(fay, card, "Approve and drop", "checked", "")
		w.wantState(p.ID, client.Pending) // escalating removes no seat

		w.clock.Advance(2 * time.Hour)
		w.decide(sam, w.card(security, p.ID), "Approve and drop", "checked", "")
		w.ends(p.ID, client.Executed)
		w.wantAudit(p.ID, "proposed", "escalated", "approved", "escalated", "approved", "reserved", "answered")
	}, supportWith("escalate_to: finance, escalate_after: 1h"), withPolicy("finance: {", "finance: {escalate_to: security, escalate_after: 2h, "))
}

func TestAStandInLosesTheAuthorityWithTheEscalation(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.answered(ann, card, "Escalate")
		w.target.setBusy(true)
		w.approve(fay, w.card(finance, p.ID))
		w.stopAll()
		w.target.setBusy(false)
		w.restart(withPolicy("escalate_to: finance, ", ""))
		w.ends(p.ID, client.Revoked)
		w.wantEffects(0)
	}, supportWith("escalate_to: finance"))
}

func TestAReminderMentionsOnlyThoseWhoCanStillAct(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, with(drop, `"on_behalf_of": "ann"`))
		w.decide(bob, card, "Approve and drop", "checked", "")
		w.slack.SetUsers(slacktest.User{ID: fay, Kind: slacktest.Deactivated})
		reminders := func(n int) (found []slacktest.Message) {
			w.Helper()
			w.inTime("they are reminded", func() bool {
				found = slices.DeleteFunc(w.slack.Messages(support), func(m slacktest.Message) bool { return !m.Contains("Still waiting", p.ID) })
				return len(found) == n
			})
			return found
		}
		w.clock.Advance(time.Hour)
		if got := reminders(1)[0].Mentions; !slices.Equal(got, []string{"@" + cat}) {
			w.Errorf("it mentions %q", got)
		}
		w.clock.Advance(time.Hour + time.Minute)
		reminders(2)

		w.decide(cat, card, "Approve and drop", "checked", "")
		w.ends(p.ID, client.Executed)
		w.clock.Advance(4 * time.Hour)
		w.wantEffects(1)
		w.wantMessages(support, 3)
	}, withPolicy("members: [ann, bob, cat]", "members: [ann, bob, cat, fay], remind_after: 1h"))
}

func TestAReminderMentionsPeopleOnDiscordToo(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.shows(with(email, `"on_behalf_of": "ann"`))
		w.clock.Advance(time.Hour)
		var messages []discordtest.Message
		w.inTime("they are reminded", func() bool { messages = w.discord.Messages(discordChannel); return len(messages) == 2 })
		if got, want := messages[1].Mentions, []string{"@" + discordIDs[bob], "@" + discordIDs[cat]}; !slices.Equal(got, want) {
			w.Errorf("it mentions %q, want %q", got, want)
		}
	}, supportWith("remind_after: 1h"), withDiscord(false), onDiscord)
}

func TestAReviewInOrderGoesLevelByLevel(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(refund(500_000))
		w.wantText("the card", card.text, "One person from support, then one person from finance (open to Ann)")
		w.pressesAndIsTold(fay, card, "Approve and refund", "Only you can fill a later seat")
		w.decides(ann, card, "Approve and refund", "checked", "")
		w.decides(fay, w.reads(p.ID, "open to Fay"), "Approve and refund", "checked", "")
		if d := w.ends(p.ID, client.Executed).Decisions; d[0].Role != "support" || d[1].Role != "finance" {
			w.Errorf("the decisions are %+v", d)
		}
	}, withPolicy("members: [ann, bob, cat]", "members: [ann, fay]"), withPolicy("[owner, finance]", "[owner, finance], in_order: true"))
}

func TestALaterLevelWaitsForItsTurn(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(finance, refund(500_000))
		w.answered(fay, card, "Approve and refund", "one person from support must approve first")
		w.decide(fay, card, "Reject", "too_risky", "")
		w.wantAudit(p.ID, "proposed", "refused:not_yet", "rejected")
	}, withPolicy("[owner, finance]", "[owner, finance], in_order: true"))
}

func TestTheHomeTabShowsWhatWaitsForMeMostUrgentFirst(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		later, own := w.propose(email), w.propose(with(drop, `"on_behalf_of": "ann"`))
		urgent, others := w.propose(refund(100)), w.propose(deploy)
		w.slack.OpenHome(ann)
		home := w.slack.WaitHome(ann, "2 proposals", later.ID, urgent.ID)
		if strings.Index(home.Text, urgent.ID) > strings.Index(home.Text, later.ID) || home.Contains(own.ID) || home.Contains(others.ID) {
			w.Errorf("the tab shows %s", home.Text)
		}
		w.must(w.slack.Press(ann, home, "Approve and refund").Err)
		w.slack.WaitHome(ann, "1 proposal,")
		w.ends(urgent.ID, client.Executed)
	}, withPolicy("    button: Approve and refund\n", "    button: Approve and refund\n    expires: 1h\n"))
}

func TestEscalationTakesOneStepAndOnlyForOnesOwnSeat(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(500_000))
		w.answered(fay, card, "Escalate", "only escalate a seat that you could fill")
		w.answered(ann, card, "Escalate", "finance can now decide")
		w.answered(ann, card, "Escalate", "just been escalated")
		w.wantAudit(p.ID, "proposed", "refused", "escalated", "refused")
	}, supportWith("escalate_to: finance"), withPolicy("finance: {", "finance: {escalate_to: security, "), withPolicy("[owner, finance]", "[owner, finance], in_order: true"))
}

func TestAnEscalationOpensNoSeatToAnEarlierApproval(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(500_000))
		w.decide(kim, card, "Approve and refund", "checked", "")
		w.answered(fay, card, "Escalate", "security can now decide")
		w.answered(bob, card, "Approve and refund", "still needs one person from finance")
		w.wantState(p.ID, client.Pending)
	}, withPolicy("[ann, bob, cat]", "[kim, bob]"), withPolicy("finance: {", "finance: {escalate_to: security, "))
}

func TestAFullQueueOfMyOwnHidesNothingOnTheHomeTab(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), withSettings(helperToken, helperToken+", rate: 1000"))
	w.start()
	for i := range 200 {
		w.propose(with(refund(1+i), `"on_behalf_of": "ann"`))
	}
	w.clock.Advance(time.Second)
	p := w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email), http.StatusCreated)
	w.slack.OpenHome(ann)
	w.slack.WaitHome(ann, "1 proposal,", p.ID)
}

func TestAnEditKeepsTheEscalation(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(5000))
		w.answered(ann, card, "Escalate", "finance")
		edited := w.editAmount(p.ID, 700)
		w.approve(fay, w.card(finance, edited))
		w.ends(edited, client.Executed)
	}, supportWith("escalate_to: finance"))
}

func TestAnEditorSeesTheSuccessorThatNoLongerNeedsTheirGroup(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(finance, refund(60_000))
		w.must(w.slack.Press(fay, card, "Edit").Err)
		w.must(w.slack.Submit(w.slack.WaitModal(fay), map[string]string{"arg_0": "700"}).Err)
		w.wantText("the page", w.pageText("fay", "/proposals/"+w.successor(p.ID)), "$7.00")
	})
}
