package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

func TestTheInboxIsPartedByWhatEachPersonCanDecide(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		own := w.propose(with(refund(100), `"on_behalf_of": "ann"`)).ID
		w.clock.Advance(time.Second)
		other := w.propose(refund(200)).ID

		w.pageLists("ann", "/", other, own)
		w.pageLists("ann", "/?show=decide", other)
		w.pageLists("ann", "/?show=rest", own)
		w.pageLists("bob", "/?show=decide", own, other)
		w.pageLists("sam", "/?show=decide")
		w.pageLists("sam", "/?show=rest&group=support&action=REFUND&agent=helper", own, other)
		for _, filter := range []string{"group=oncall", "action=email.*", "agent=other", "action=%25"} {
			w.pageLists("ann", "/?"+filter)
		}
		for _, bad := range []string{"show=all", "cursor=x", "agent=%00", "action=%ff"} {
			if status := w.browse("ann", "/?"+bad).status; status != http.StatusNotFound {
				w.Errorf("%s gave %d", bad, status)
			}
		}
		w.pageInOrder("ann", "/next", other)
		w.pageInOrder("sam", "/next", "Nothing is waiting for your decision")
	}, onConsole)
}

func TestTheInboxFollowsLentSeats(t *testing.T) {
	w := mcpWorld(t, withStandIns)
	id := w.propose(refund(100)).ID
	w.pageLists("out", "/")
	w.command(ann, "away 1d out")
	w.pageLists("out", "/?show=decide&group=support", id)
	w.pageInOrder("out", "/next", "Approve and refund", id)
}

func TestTheInboxHasTheRequestersOwnSeat(t *testing.T) {
	w := mcpWorld(t, actsForAnn, withRule("{name: own, actions: [orders.refund], then: review, reviewers: [requester]}"))
	id := w.propose(refund(100)).ID
	w.pageLists("ann", "/?show=decide", id)
	w.pageLists("bob", "/?show=decide")
}

func TestTheInboxCountsOnlySoFar(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for i := range 101 {
			w.propose(refund(100 + i))
			w.clock.Advance(10 * time.Millisecond) // within the agent's rate
		}
		w.pageInOrder("ann", "/", "(99+) Inbox", "Decide 99+", "Next page")
		w.pageInOrder("sam", "/", "Decide 0", "Others 99+")
	}, onConsole)
}

func TestApproveIsOfferedOnceTheSeatsHolderHasLostTheAuthority(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, shown := w.ask(support, refund(500_000))
		w.decide(ann, shown, "Approve and refund", "checked", "")
		path := "/proposals/" + p.ID
		w.pageInOrder("bob", path, "seat is already filled")
		w.pageLacks("bob", path, "Approve and refund")

		w.restart(withPolicy("members: [ann, ", "members: ["))
		w.pageInOrder("bob", path, "Approve and refund")
	})
}

func TestHistoryFindsTheSameOnEachDatabase(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		mail, shown := w.shows(email)
		w.presses(ann, shown, "Approve and send")
		money := w.propose(refund(100)).ID
		table := w.propose(`{"action": "db.drop", "args": {"table": "ÖKO-Straße"}}`).ID
		release := w.propose(deploy).ID
		w.presses(commander, w.types(commander, "override "+release+" INC-7 outage"), "Override and deploy")

		for query, want := range map[string][]string{
			"q=refund": {money}, "action=REFUND": {money}, "q=orders.*": {money}, "action=*.send": {mail.ID}, "action=ord*x": nil,
			"q=" + url.QueryEscape("öko"): {table}, "q=" + url.QueryEscape("o\u0308ko-STRASSE"): {table},
			"person=ann": {mail.ID}, "person=MAX": {release}, "person=slack:UANN": {mail.ID}, "person=bob": nil,
			"person=support": nil, "overridden=yes": {release}, "overridden=yes&person=ann": nil,
		} {
			w.pageLists("sam", "/history?"+query, want...)
		}
		w.pageLists("ann", "/history?overridden=yes")
	}, onConsole)
}

func TestLimitsSaysWhenRetentionHasErasedABudgetsName(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, shown := w.ask(support, email)
		w.approve(ann, shown)
		w.ends(p.ID, client.Executed)
		w.pageInOrder("ann", "/limits", "dana@example.com", "1 of 3")

		w.eventually("it is erased", func() bool {
			w.clock.Advance(time.Hour)
			return strings.Contains(w.browse("ann", "/history").body, "content erased")
		})
		w.pageInOrder("ann", "/limits", "What they used still counts")
		w.pageLacks("ann", "/limits", "dana", "No proposal that you may see counts")
	}, withSettings("\nagents:", "\nretention: 24h\nagents:"), withPolicy("\noverrides:", `
limits:
  - {name: mail, actions: [email.send], per: [args.to], window: 30d, max: 3}
overrides:`))
}

func TestLimitsListsAChargeThatWaitsLongerThanItsWindow(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.propose(email)
		w.clock.Advance(5 * time.Minute)
		w.pageInOrder("ann", "/limits", "dana@example.com", "1 of 3")
	}, withPolicy("\noverrides:", `
limits:
  - {name: mail, actions: [email.send], per: [args.to], window: 1m, max: 3}
overrides:`))
}

func TestNoButtonTellsAHiddenProposalFromAnAbsentOne(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		waiting := w.propose(refund(100))
		done, shown := w.shows(email)
		w.presses(ann, shown, "Approve and send")
		w.ends(done.ID, client.Executed)

		answer := func(verb card.Verb, id, digest string) string {
			token := fmt.Sprintf("%s:%s:%s", verb, id, policy.Digest(digest).Hex())
			page, err := w.surface.(*consoleSurface).visit(fay, "/proposals/"+id, url.Values{"token": {token}})
			w.must(err)
			return shownOnPage(element(page, "id", "content")).text
		}
		absent := answer(card.Approve, "0000000000", done.Digest)
		w.wantText("the answer", absent, "no proposal with that id")
		for _, verb := range []card.Verb{card.Approve, card.Reject, card.Edit, card.Revoke, card.Settle, card.Undo, card.Override} {
			for _, p := range []client.Proposal{waiting, done} {
				if got := answer(verb, p.ID, p.Digest); got != absent {
					w.Errorf("%s of a hidden proposal gets %q, and of an absent one %q", verb, got, absent)
				}
			}
		}
	}, onConsole)
}

func (u *upgrade) unknownOutcomesAreInTheInbox() {
	u.start()
	u.pageInOrder("ann", "/?show=settle", "Outcome unknown", u.id("unknown"))
	u.pageLacks("ann", "/?show=settle", u.id("spent"))
}
