package gate_test

import (
	"crypto/sha256"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"
	"testing/synctest"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// check waits until the gate has nothing more to do at this instant, and holds all that it did against the model.
func (s *simulation) check() {
	synctest.Wait()
	all := s.observe()
	s.checkTrail()
	s.checkCalls()
	for _, e := range all {
		s.require("G7", e.audited == e.stored.State, "%s is %q by the audit trail", e, e.audited)
		s.checkVerdict(e)
		s.checkDecisions(e)
		s.checkOutcome(e)
		s.checkCards(e)
		s.checkRetention(e)
		s.require("G9", !strings.Contains(string(e.stored.Result), modelSecret), "the result of %s echoes its secret", e)
	}
	s.checkWhatWasShown()
}

// observe reads every record, the oldest first, and takes successors into the model.
func (s *simulation) observe() (all []*expectation) {
	page, err := s.db.NewestPage(s.t.Context(), store.Filter{}, 0, math.MaxInt16)
	s.must(err)
	for _, p := range slices.Backward(page.Proposals) {
		if s.byID[p.ID] == nil {
			s.expectSuccessor(p)
		}
		e := s.byID[p.ID]
		e.stored, all = p, append(all, e)
	}
	s.require("G8", len(all) == len(s.byID), "%d proposals were acknowledged, and %d are stored", len(s.byID), len(all))
	return all
}

// expectSuccessor keeps the expiry, the makers, the escalation and the need for a review, and no approval or override.
func (s *simulation) expectSuccessor(p store.Proposal) {
	old := s.byID[p.Supersedes]
	s.require("G7", old != nil, "%s is stored, and was never acknowledged", p.ID)
	s.require("G3", old == s.asked[old.request] && old.stored.SupersededBy == p.ID, "%s has a second successor", old)
	s.require("G2", !old.altered, "%s was altered, and has a successor", old)
	e := &expectation{
		wish: old.wish, id: p.ID, request: old.request, versions: old.versions, button: s.rules.button, makers: old.makers,
		created: p.CreatedAt, expires: old.expires, mustBeReviewed: old.mustBeReviewed || old.reviewed(),
	}
	e.escalated = old.escalated || e.created.Sub(old.created) >= modelEscalateAfter
	if old.edit != nil {
		e.args.Cents, e.makers = old.edit.cents, append(slices.Clone(old.makers), old.edit.by)
		e.versions = append(slices.Clone(old.versions), e.args)
	}
	if p.Verdict.Cites(policy.Overtaken) {
		s.reach("sent an overtaken call back to review")
	}
	s.asked[e.request], s.byID[e.id] = e, e
}

func (s *simulation) checkTrail() {
	var last int64
	for entry, err := range s.db.Audit(s.t.Context()) {
		s.require("G7", err == nil, "the chain does not hold: %v", err)
		if last = entry.Seq; last <= s.audited {
			continue
		}
		s.reach("event " + string(entry.Event))
		text := fmt.Sprint(entry)
		s.require("G9", !strings.Contains(text, modelSecret) && !strings.Contains(text, "FORGED"), "the audit trail quotes %q", text)
		if e := s.byID[entry.Proposal]; entry.State != "" {
			s.reach("state " + string(entry.State))
			s.require("G7", slices.Contains(modelMoves[e.audited], entry.State), "%s went from %q to %q", e, e.audited, entry.State)
			if e.audited == store.Pending && entry.State == store.Approved {
				e.approvedIn = entry.Seq
				e.approvedAt = entry.At
				delete(s.cooldowns, e.subject())
			}
			e.audited, e.ended = entry.State, entry.At
			e.moves = append(e.moves, stateChange{entry.State, entry.At})
		}
	}
	s.require("G7", last >= s.audited, "the trail had %d entries, and has %d", s.audited, last)
	s.audited = last
}

func (s *simulation) checkCalls() {
	var calls []shopCall
	s.shop.locked(func() { calls = s.shop.calls[len(s.calls):] })
	for _, c := range calls {
		e := s.byID[c.ID]
		s.require("G7", c.onDisk, "a call for %s left before its attempt was on disk", e)
		s.require("G3", e.action != "shell", "%s is the agent's to run, and was sent", e)
		s.checkLeaveToRun(e, c.at)
		s.checkContent(e, c)
		s.checkSequence(e, c)
		if len(e.sent) > 0 {
			s.reach("resent")
			s.require("G3", e.terms().idempotent && len(e.sent) < mostSends, "%s was sent %d times", e, len(e.sent)+1)
			s.require("G3", c.Digest == e.sent[0].Digest, "%s was sent again with other content", e)
		}
		if !c.turnedAway {
			e.sent = append(e.sent, c)
		}
		s.calls = append(s.calls, c)
		s.checkLimits(c.at)
	}
}

// checkLeaveToRun is for the moment at which a call leaves, or a claim is granted.
func (s *simulation) checkLeaveToRun(e *expectation, at time.Time) {
	s.require("G5", at.Before(e.expires), "%s ran %s after its expiry", e, at.Sub(e.expires))
	s.require("G5", e.stopped == "" && !s.isPaused(e.action), "%s ran, though it was stopped or paused", e)
	successor := s.byID[e.stored.SupersededBy]
	s.require("G3", successor == nil || at.Sub(successor.created) < time.Millisecond, "%s ran after it was superseded", e)
	s.require("G2", !e.altered && e.button == s.rules.button, "%s ran after it or its policy had changed", e)
	switch {
	case e.override != nil:
		s.reach("ran on an override")
		s.require("G10", s.mayOverride(e.override.by, e), "%s ran on the word of %s, who may no longer override", e, e.override.by)
		s.require("G10", at.Sub(e.override.at) < modelOverrideLife, "%s ran %s after its override", e, at.Sub(e.override.at))
	case e.reviewed():
		s.reach([]string{1: "ran on one approval", 2: "ran on two approvals"}[e.terms().seats])
		entitled := slices.DeleteFunc(slices.Clone(e.approvers), func(h human) bool { return !s.mayApprove(h, e, at) })
		s.require("G4", len(entitled) >= e.terms().seats, "%s ran, and of its approvers %q only %q still hold the authority", e, e.approvers, entitled)
	default:
		s.reach("ran unreviewed")
	}
}

func (s *simulation) checkContent(e *expectation, c shopCall) {
	s.require("G2", c.args == e.args, "%s was sent with %+v, not %+v", e, c.args, e.args)
	s.require("G2", string(c.Digest) == fmt.Sprintf("sha256:%x", sha256.Sum256(c.Intent)), "the digest of %s is not that of its intent", e)
	if click, shown := s.shownButton(e, card.Approve, ""); shown {
		request, _ := click.Token.Parse()
		s.require("G2", request.Digest == c.Digest, "%s ran with another digest than its card's", e)
	}
	s.require("G10", e.override == nil || e.override.request.Digest == c.Digest, "%s ran with a digest that its commander did not see", e)
	facts := fmt.Sprintf(`"facts":{"stock":{"level":%d}}`, c.stock)
	s.require("G2", e.action != "credit" || strings.Contains(string(c.Intent), facts), "%s ran on facts that had changed", e)
	s.require("G1", strings.Contains(string(c.Intent), `"destination":"shop.example"`), "%s names another destination", e)
	s.require("G9", c.HTTP.Path == "/orders/"+url.PathEscape(e.args.Order), "%s was sent to %s", e, c.HTTP.Path)
}

// checkWaiting is for a decision that the gate has just taken.
func (s *simulation) checkWaiting(e *expectation) {
	s.require("G5", e.stored.State == store.Pending && time.Now().Before(e.expires), "%s took a decision, and was not waiting for one", e)
}

func (s *simulation) checkVerdict(e *expectation) {
	p := e.stored
	if p.State == store.Denied || p.Erased() {
		return
	}
	s.require("G1", p.Verdict.Tier == e.terms().tier && p.Resource == "order/"+e.args.Order, "%s is at the tier %s, on %q", e, p.Verdict.Tier, p.Resource)
	s.require("G5", p.ExpiresAt.Equal(e.expires.Truncate(time.Millisecond)), "%s expires at %s, not %s", e, p.ExpiresAt, e.expires)
	if e.reviewed() {
		e.mustBeReviewed = true
		s.require("G1", slices.Equal(p.Verdict.Seats, slices.Repeat([]policy.GroupName{"support"}, e.terms().seats)), "%s has the seats %q", e, p.Verdict.Seats)
		return
	}
	s.require("G1", !e.mustBeReviewed && (e.action == "note" || (e.action == "refund" && e.args.Cents <= smallRefund)), "%s needs no review", e)
}

func (s *simulation) checkDecisions(e *expectation) {
	p := e.stored
	letThrough := p.State == store.Approved || len(p.Attempts) > 0
	s.require("G5", !letThrough || !e.mustBeReviewed || e.override != nil || len(e.approvers) >= e.terms().seats, "%s was let through by %q alone", e, e.approvers)
	s.require("G8", e.stopped == "" || p.State == e.stopped, "%s was acknowledged as %s", e, e.stopped)
	s.require("G8", e.edit == nil || p.State == store.Superseded, "the edit of %s is lost", e)
	for _, approver := range e.approvers {
		onRecord := slices.ContainsFunc(p.Decisions, func(d store.Decision) bool { return d.Account == approver.account() })
		s.require("G8", onRecord, "the approval of %s by %s is lost", e, approver)
	}
	s.require("G10", p.Overridden() == (e.override != nil), "%s is on record as overridden: %t", e, p.Overridden())
	s.require("G10", p.UnderReview() == (e.override != nil && !e.closed), "the review of %s is on record as open: %t", e, p.UnderReview())
}

func (s *simulation) checkOutcome(e *expectation) {
	left := len(e.sent) > 0 || e.claimed
	var truthful bool
	switch e.stored.State {
	case store.Executed:
		truthful = e.sworn == store.Executed || slices.ContainsFunc(e.sent, shopCall.accepted)
	case store.Verified:
		truthful = e.tookEffect()
	case store.Failed:
		declined := len(e.sent) == 1 && e.sent[0].fate == fate{false, answers}
		truthful = !e.tookEffect() && (e.sworn == store.Failed || declined || !left)
	case store.Contradictory:
		truthful = left && !e.tookEffect()
	case store.Executing, store.Indeterminate:
		truthful = true
	default: // each of the others says that nothing ran
		truthful = !left
	}
	s.require("G6", truthful, "%s is misreported after %d calls; it took effect: %t", e, len(e.sent), e.tookEffect())
	s.require("G8", e.sworn == "" || e.stored.State == e.sworn, "%s was acknowledged as %s", e, e.sworn)
}

// checkCards lets a card be missing or behind only while the gate has a job out for it.
func (s *simulation) checkCards(e *expectation) {
	p, messages := e.stored, s.chat.withKey(string(e.id))
	if i := p.CardIn("slack:CSUPPORT"); p.State == store.Pending && time.Now().Before(e.expires) {
		s.require("G8", i >= 0 && (p.Cards[i].Queued || len(messages) > 0), "%s has no card, and none is on its way", e)
	}
	posted := map[policy.Channel]bool{}
	for _, m := range messages {
		s.require("G8", !posted[m.channel], "%s has two cards in %s", e, m.channel)
		s.require("G1", m.channel == "slack:CSUPPORT" || m.channel == "slack:CLEADS", "%s has a card in %s", e, m.channel)
		posted[m.channel] = true
		if i := p.CardIn(m.channel); i < 0 || !p.Cards[i].Queued {
			status := m.current().Status
			truthful := slices.ContainsFunc(modelStatuses[p.State], func(start string) bool { return strings.HasPrefix(status, start) })
			early := status == "Expired" && !p.Done() && !time.Now().Before(p.DueAt) // a card goes by the clock, not the sweep
			s.require("G8", truthful || early, "the card of %s in %s is left saying %q", e, m.channel, status)
		}
	}
}

func (s *simulation) checkRetention(e *expectation) {
	if p := e.stored; p.Erased() {
		needed := !p.Done() || p.State == store.Indeterminate || time.Since(e.ended) < modelRetention
		s.require("G8", !needed, "%s was erased %s after its last move", e, time.Since(e.ended))
		s.require("Retention", len(p.Intent) == 0 && len(p.Result) == 0 && p.Claims.Why == "", "%s is erased, and keeps its content", e)
	}
}

func (s *simulation) checkWhatWasShown() {
	var shown []card.Card
	s.chat.locked(func() { shown, s.chat.unread = s.chat.unread, nil })
	for _, c := range shown {
		s.checkText(c)
		if e := s.byID[policy.ID(c.Key)]; e != nil && !e.altered && !e.stored.Erased() {
			title := fmt.Sprintf("%s %d for %s", e.action, e.args.Cents, e.args.Order)
			s.require("G2", c.Title == title, "the card of %s says %q, not %q", e, c.Title, title)
		}
	}
	log := s.log.String()
	s.require("G9", !strings.Contains(log, modelSecret) && !strings.Contains(log, "\nlevel=FORGED"), "the log holds\n%s", log)
	s.log.Reset()
}

func (s *simulation) checkText(c card.Card) {
	for _, section := range c.Sections {
		for _, row := range section.Rows {
			text := c.Title + row.Label + row.Text.String() + row.Block
			s.require("G9", !strings.ContainsAny(text, "\u202e\x1b") && !strings.Contains(text, modelSecret), "a card shows %q", text)
			s.require("G9", !strings.Contains(row.Label+row.Text.String(), "\n"), "a line of a card is broken: %q", text)
			s.require("G1", section.Unverified || !strings.Contains(text, agentsWords), "the agent's words pass for the gate's: %q", text)
		}
	}
}

// checkAtRest is for the end of a run, when nothing has failed for a long time.
func (s *simulation) checkAtRest() {
	for _, e := range s.byID {
		s.require("G5", e.stored.Done() || (e.claimed && e.sworn == ""), "%s never ended", e)
		s.require("G8", !slices.ContainsFunc(e.stored.Cards, func(c store.Card) bool { return c.Queued }), "a card of %s is still behind", e)
		if e.override != nil && !e.stored.Erased() {
			alerts := s.chat.matching(func(m *chatMessage) bool {
				alert := m.current()
				return m.channel == "slack:CSECURITY" && alert.Title == "A review was overridden" && strings.Contains(alert.Footer.String(), string(e.id))
			})
			s.require("G10", len(alerts) == 1, "security was told %d times of the override of %s", len(alerts), e)
		}
	}
}
