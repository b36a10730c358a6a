package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

var (
	actsForAnn      = withPolicy(`helper: {actions: ["*"]}`, `helper: {actions: ["*"], acts_for: [ann]}`)
	requesterReview = withPolicy("    button: Approve and send\n", "    button: Approve and send\n    reviewer: requester\n")
)

func withRule(rule string) option { return withPolicy("\nrules:\n", "\nrules:\n  - "+rule+"\n") }

// directCard waits for the card that only Ann gets.
func (w *world) directCard(id string, parts ...string) (card shown) {
	w.Helper()
	w.inTime("Ann has the card of "+id, func() (found bool) {
		switch w.surface.(type) {
		case slackSurface:
			card, found = cardAmong(id, mapped(w.slack.Messages(slacktest.DirectChannel(ann)), shownInSlack))
		case discordSurface:
			messages := w.discord.Messages(discordtest.DirectChannel(discordIDs[ann]))
			card, found = cardAmong(id, mapped(messages, shownInDiscord))
		default:
			card, found = w.surface.card(id)
		}
		return found && card.has(parts...)
	})
	return card
}

func TestTheRequesterOpensAGrantFromADirectMessage(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p := w.propose(replyNumber(0))
		card := w.directCard(p.ID, "The requester (open to Ann)")
		w.wantText("the card", card.text, "for Ann (fixed by the policy)")
		w.pressesAndIsTold(bob, card, "Approve and send")
		w.wantState(p.ID, client.Pending)
		w.types(ann, "pending", p.ID)

		w.presses(ann, card, allowButton)
		if problem := w.surface.submit(ann, map[string]string{"comment": ""}); problem != "" {
			w.Fatal(problem)
		}
		w.ends(p.ID, client.Executed)
		w.directCard(p.ID, "Ann approved as the requester", "Executed")
		w.ends(w.propose(replyNumber(1)).ID, client.Executed)
		w.wantMessages(support, 0)
		w.trailWant("the trail", w.trailVerify(), true)
	}, actsForAnn, requesterReview, withGrants)
}

func TestTheRequesterFillsNoSeatButTheirOwn(t *testing.T) {
	w := mcpWorld(t, onSlack, actsForAnn,
		withRule("{name: both, actions: [orders.refund], then: review, reviewers: [owner, requester], in_order: true}"))
	p, card := w.ask(support, refund(100))
	w.answered(ann, card, "Approve and refund", "not your turn")
	w.approve(bob, card)
	w.answered(cat, card, "Approve and refund", "still needs the requester")
	w.presses(ann, w.directCard(p.ID), "Approve and refund")
	w.ends(p.ID, client.Executed)
}

func TestNoAgentPicksItsReviewer(t *testing.T) {
	w := mcpWorld(t, requesterReview, withPolicy("other: {actions: [email.*]}", "other: {actions: [email.*], acts_for: [support]}"))
	for _, token := range []string{"token-of-helper-0123456789", "token-of-other-01234567890"} {
		p := w.makes(token, onBehalfOf("ann", email), client.Denied)
		w.wantText("the message", p.Message, "the agent may not choose that person")
	}
}

func TestTheRequesterHasNoSeatAtCommit(t *testing.T) {
	w := mcpWorld(t, actsForAnn, withRule("{name: own, actions: [db.drop], then: review, reviewers: [requester]}"))
	_, card := w.ask(support, drop)
	w.wantText("the card", card.Text, "2 people from support")
	w.answered(ann, card, "Approve and drop", "proposed on your behalf")
}

func TestARequesterInNoGroupDecidesWithNoChatAccount(t *testing.T) {
	w := mcpWorld(t, onConsole, requesterReview,
		withPolicy(`helper: {actions: ["*"]}`, `helper: {actions: ["*"], acts_for: [out]}`),
		withPolicy("Onlooker, slack: UOUT, discord: 1187654321098765456", "Onlooker"))
	p, card := w.shows(email)
	w.wantText("the queue", w.pageText("out", "/"), "Send an e-mail")
	w.pressesAndIsTold(ann, card, "Approve and send", "Only the requester can decide this")
	w.presses(onlooker, card, "Approve and send")
	w.ends(p.ID, client.Executed)

	others := w.propose(refund(100))
	if page := w.browse("out", "/proposals/"+others.ID); page.status != http.StatusNotFound {
		w.Errorf("a proposal in which they have no seat gives %d", page.status)
	}
}

func TestWhatTheRequesterRejectsOrEditsComesBackToThem(t *testing.T) {
	w := mcpWorld(t, onSlack, actsForAnn, requesterReview)
	p := w.propose(replyNumber(0))
	w.decides(ann, w.directCard(p.ID), "Reject", "wrong_content", "")
	w.ends(p.ID, client.Rejected)

	p = w.propose(replyNumber(1))
	w.edits(ann, w.directCard(p.ID, "was rejected"), map[string]string{"arg_0": "Hello"})
	edited := w.wantState(p.ID, client.Superseded).SupersededBy
	w.presses(ann, w.directCard(edited), "Approve and send")
	w.ends(edited, client.Executed)
}

func TestADirectMessageThatIsRefusedIsReported(t *testing.T) {
	t.Parallel()
	for fix, refuse := range map[string]option{
		"im:write":     func(w *world) { w.slack.SetScopes("chat:write", "users:read") },
		"Messages tab": func(w *world) { w.slack.SetMessagesTab(false) },
		"allow direct messages": func(w *world) {
			onDiscord(w)
			w.discord.SetUsers(discordtest.User{ID: discordIDs[ann], RefusesDirect: true})
		},
	} {
		t.Run(fix, func(t *testing.T) {
			w := mcpWorld(t, withDiscord(false), actsForAnn, requesterReview, refuse)
			p := w.propose(email)
			w.slack.WaitMessage(security, "Cards cannot be delivered", fix)
			if got := w.get(p.ID); got.Delivery != "failing" || !strings.Contains(got.DeliveryError, fix) {
				w.Errorf("the agent is told %q: %s", got.Delivery, got.DeliveryError)
			}
			w.wantText("the queue", w.pageText("ann", "/"), "Send an e-mail")
		})
	}
}

func TestAPlanAtCommitRunsTheRequestersStepToo(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		plan := w.plans(drop, email)
		for _, who := range []string{bob, cat} {
			w.decides(who, w.sharedCard(plan), "Approve all 2 steps", "checked", "")
		}
		w.allEnd(plan, client.Executed)
		w.wantEffects(2)
	}, onSlack, actsForAnn, requesterReview)
}
