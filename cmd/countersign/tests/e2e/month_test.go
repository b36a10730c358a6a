package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
)

// month scripts traffic. Only the script moves the clock, so every wait is known to the millisecond.
type month struct {
	*world
	began time.Time
}

func monthFromMidnight(w *world) {
	w.clock.Advance(w.clock.Until(w.clock.Now().Truncate(measure.Day).Add(measure.Day)))
}

var monthWithMetrics = withSettings("\nagents:", "\nmetrics_listen: 127.0.0.1:0\nagents:")

func (m month) goToDay(day int) {
	m.clock.Advance(m.clock.Until(m.began.Add(time.Duration(day) * measure.Day)))
}

func (m month) finish(id string, want client.State) {
	m.Helper()
	m.eventually("the proposal is done", func() bool { return m.get(id).Done })
	m.wantState(id, want)
}

// posted waits for the card of a proposal that no agent made just now.
func (m month) posted(id string) slacktest.Message {
	m.Helper()
	m.eventually("the card is posted", func() bool {
		p, err := m.records().Proposal(m.Context(), policy.ID(id))
		return err == nil && len(p.Cards) > 0 && p.Cards[0].MessageID != ""
	})
	return m.card(support, id)
}

func (m month) askAndWait(request string, wait time.Duration) (client.Proposal, slacktest.Message) {
	m.Helper()
	p, card := m.ask(support, request)
	m.clock.Advance(wait)
	return p, card
}

func monthRefund(order, amount int) string {
	return strings.Replace(refund(amount), "A-1", fmt.Sprint("A-", order), 1)
}

// rubberStamping has Ann approve 20 rotations in 5 seconds each. Bob takes 10 minutes over each of 20 refunds, and rejects 5.
func (m month) rubberStamping() {
	for i := range 20 {
		p, card := m.askAndWait(fmt.Sprintf(`{"action": "db.rotate", "args": {"user": "u%d"}}`, i), 5*time.Second)
		m.approve(ann, card)
		m.finish(p.ID, client.Executed)

		if p, card = m.askAndWait(monthRefund(100+i, 100), 10*time.Minute); i < 5 {
			m.decide(bob, card, "Reject", "wrong_target", "")
			m.finish(p.ID, client.Rejected)
		} else {
			m.approve(bob, card)
			m.finish(p.ID, client.Executed)
		}
	}
}

// unreviewed has three reads, of which one is part of an incident, and two invented actions.
func (m month) unreviewed() {
	var read client.Proposal
	for i := range 3 {
		read = m.propose(fmt.Sprintf(`{"action": "orders.lookup", "args": {"order": "A-%d"}}`, i))
		m.finish(read.ID, client.Executed)
	}
	m.command(ann, "mark "+read.ID+" incident", "It is marked")
	m.propose(`{"action": "made.up", "args": {}}`)
	m.propose(`{"action": "made.up.too", "args": {}}`)
}

// misusedApproval is given half an hour before expiry, claimed with other arguments, claimed twice and clicked again.
func (m month) misusedApproval() {
	p, card := m.askAndWait(email, 7*time.Hour+30*time.Minute)
	m.approve(cat, card)
	m.wantProblem(m.claim(p.ID, strings.Replace(string(p.Args), "example.com", "example.net", 1)), http.StatusConflict)
	m.proposal(m.claim(p.ID, string(p.Args)), http.StatusOK)
	m.wantProblem(m.claim(p.ID, string(p.Args)), http.StatusConflict)
	m.proposal(m.report(p.ID, `{"state": "executed"}`), http.StatusOK)
	m.answered(cat, card, "Approve and send", "no longer waiting")
	m.command(ann, "mark "+p.ID+" incident", "It is marked")
}

// editedAndReversed is edited after 20 minutes, approved 5 minutes later, and marked as reversed.
func (m month) editedAndReversed() {
	p, card := m.askAndWait(monthRefund(200, 40_000), 20*time.Minute)
	m.edits(ann, shownInSlack(card), map[string]string{"arg_0": "30000"})
	next := m.wantState(p.ID, client.Superseded).SupersededBy
	card = m.posted(next)
	m.clock.Advance(5 * time.Minute)
	m.approve(bob, card)
	m.finish(next, client.Executed)
	m.command(ann, "mark "+next+" reversed", "It is marked")
}

// abandoned escalates two e-mails, of which one expires and one is withdrawn. A third expires unescalated.
func (m month) abandoned() {
	var ids []string
	var card slacktest.Message
	for i := range 3 {
		var p client.Proposal
		if p, card = m.askAndWait(strings.Replace(email, "dana", fmt.Sprint("dana", i), 1), time.Minute); i < 2 {
			m.answered(ann, card, "Escalate", "can now decide")
		}
		ids = append(ids, p.ID)
	}
	m.proposal(m.call(helperToken, http.MethodPost, "/v1/proposals/"+ids[0]+"/withdraw", ""), http.StatusOK)
	m.clock.Advance(9 * time.Hour)
	m.finish(ids[1], client.Expired)
	m.answered(ann, card, "Approve and send", "no longer waiting") // late, and no duplicate
}

func (m month) overridden(version string) string {
	p := m.propose(strings.Replace(deploy, "4.2.0", version, 1))
	m.override(commander, p.ID)
	m.finish(p.ID, client.Executed)
	return p.ID
}

// twoSeats is first reviewed after half an hour, and approved an hour after that.
func (m month) twoSeats() {
	p, card := m.askAndWait(drop, 30*time.Minute)
	m.decide(ann, card, "Approve and drop", "checked", "")
	m.clock.Advance(time.Hour)
	m.decide(bob, card, "Approve and drop", "checked", "")
	m.finish(p.ID, client.Executed)
}

// undone is approved after a minute, and its undo after two. Marking it too makes no second reversal.
func (m month) undone() {
	p, card := m.askAndWait(setRecord("Oak Lane"), time.Minute)
	m.approve(ann, card)
	m.finish(p.ID, client.Verified)
	m.clock.Advance(time.Minute)
	m.eventually("the card offers an undo", func() bool { return m.card(support, p.ID).Contains("Executed and verified") })
	m.answered(bob, m.card(support, p.ID), "Undo", "Nothing changes until")
	stored, err := m.records().Proposal(m.Context(), policy.ID(p.ID))
	m.must(err)
	card = m.posted(string(stored.UndoneBy))
	m.clock.Advance(2 * time.Minute)
	m.approve(cat, card)
	m.eventually("the undo has run", func() bool {
		undo, err := m.records().Proposal(m.Context(), stored.UndoneBy)
		return err == nil && undo.Done()
	})
	m.clock.Advance(time.Minute)
	m.command(ann, "mark "+p.ID+" reversed", "It is marked")
}

func (m month) altered() {
	p, card := m.ask(support, monthRefund(300, 777))
	m.db.Exec(m, `UPDATE proposals SET intent = replace(intent, '"amount":777', '"amount":900') WHERE id = '`+p.ID+`'`)
	m.answered(ann, card, "Approve and refund", "no longer matched")
}

// digests waits until oversight has had that many, and returns them.
func (m month) digests(n int) (found []slacktest.Message) {
	m.Helper()
	m.eventually(fmt.Sprintf("oversight has %d digests", n), func() bool {
		found = nil
		for _, message := range m.slack.Messages(security) {
			if message.Contains("Reviews in the week") {
				found = append(found, message)
			}
		}
		if len(found) < n {
			m.clock.Advance(time.Second)
		}
		return len(found) >= n
	})
	if len(found) > n {
		m.Errorf("oversight has %d digests, want %d", len(found), n)
	}
	return found
}

// play runs 30 days. The third week has no review.
func (m month) play() {
	m.goToDay(1)
	m.rubberStamping()
	m.goToDay(7)
	m.digests(1)
	m.goToDay(8)
	m.unreviewed()
	m.goToDay(9)
	m.misusedApproval()
	m.goToDay(10)
	m.editedAndReversed()
	m.goToDay(11)
	m.abandoned()
	m.goToDay(14)
	m.digests(2)
	m.goToDay(22)
	closed := m.overridden("1")
	m.twoSeats()
	m.goToDay(23)
	m.command(sam, "close "+closed+" It was needed.", "closed")
	m.goToDay(24)
	m.undone()
	m.goToDay(25)
	m.altered()
	m.goToDay(26)
	m.overridden("2")
	m.goToDay(28)
	m.digests(3)
	m.goToDay(29)
	m.clock.Advance(22 * time.Hour)
	m.ask(support, monthRefund(400, 60_000))
	m.goToDay(30)
}
