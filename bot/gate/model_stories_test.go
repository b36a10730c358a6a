package gate_test

import (
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// stepsPerStory is how often a run turns from single steps to a story.
const stepsPerStory = 33

// A story is a few steps on one order, which chance alone would seldom line up. It asserts nothing itself: the
// usual checks follow each of its steps.
type story func(s *simulation, order string) []func()

var stories = []story{
	repeatAfterAChange, overtake, askAgainAfterARejection, saveUpCredits, repeatAfterAnEdit,
	queueUp, askAgainAfterARevocation, approveLate, repeatWhatIsAllowed, stumble,
}

// play starts a story with nothing broken. Now and then another step comes in between.
func (s *simulation) play(tell story) {
	order := fmt.Sprint(spellings[0], len(s.steps))
	steps := append(s.repairs(), s.resumptions()...)
	for _, step := range append(steps, tell(s, order)...) {
		step()
		s.check()
		if s.oneIn(15) {
			s.step()
			s.check()
		}
	}
}

// thread follows one request through a story.
type thread struct {
	*simulation
	wish     wish
	proposal *expectation // nil until the gate has acknowledged it
}

// newThread prepares a request whose calls all meet that fate.
func (s *simulation) newThread(action policy.ActionName, order string, cents int, f fate) *thread {
	w := s.newWish(action, order, cents)
	s.shop.locked(func() {
		w.args.Memo += fmt.Sprint(len(s.shop.fixed))
		s.shop.fixed[w.args.Memo] = f
	})
	return &thread{simulation: s, wish: w}
}

var succeeds = fate{true, answers}

func (t *thread) send() { t.proposal = t.ask(t.wish) }

// sendAs returns a step that sends the request with its order in that spelling.
func (t *thread) sendAs(spelling string) func() {
	return func() {
		t.wish.args.Order = spelt(t.wish.args.Order, spelling)
		t.send()
	}
}

// owner is someone who may approve the proposal, if there is anyone.
func (t *thread) owner() human {
	for _, h := range []human{"ana", "ben", "cy"} {
		if t.proposal != nil && t.mayApprove(h, t.proposal, time.Now()) {
			return h
		}
	}
	return t.anOwner()
}

func (t *thread) isApproved() { t.clickApprove(t.proposal, t.owner(), false, false) }
func (t *thread) isRejected() { t.rejectAs(t.proposal, t.owner()) }
func (t *thread) isRevoked()  { t.revokeAs(t.proposal, t.owner()) }

func (s *simulation) waiting(span time.Duration) func() { return func() { s.waitFor(span) } }

func (s *simulation) anotherSpelling() string { return pick(s.random, spellings[1:]...) }

func repeatAfterAChange(s *simulation, order string) []func() {
	credit := s.newThread("credit", order, 40, succeeds)
	note := s.newThread("note", order, 40, succeeds)
	return []func(){
		credit.send, credit.isApproved, credit.send,
		s.changeStock, credit.send, credit.isApproved,
		s.waiting(time.Second), note.sendAs(s.anotherSpelling()), credit.send,
	}
}

func repeatWhatIsAllowed(s *simulation, order string) []func() {
	refund := s.newThread("refund", order, 1, succeeds)
	note := s.newThread("note", order, 40, succeeds)
	return []func(){refund.send, refund.send, s.waiting(time.Second), note.send, refund.send}
}

func repeatAfterAnEdit(s *simulation, order string) []func() {
	refund := s.newThread("refund", order, 500, succeeds)
	lower := func() {
		refund.wish.args.Cents = 1
		s.editAs(refund.proposal, refund.owner(), refund.wish.args.Cents)
	}
	return []func(){refund.send, lower, refund.send, refund.isApproved, refund.send}
}

func askAgainAfterARejection(s *simulation, order string) []func() {
	refund := s.newThread("refund", order, 500, succeeds)
	smaller := s.newThread("refund", order, 1, succeeds)
	return []func(){refund.send, refund.isRejected, refund.sendAs(s.anotherSpelling()), smaller.sendAs(s.anotherSpelling())}
}

func askAgainAfterARevocation(s *simulation, order string) []func() {
	allowed := s.newThread(pick[policy.ActionName](s.random, "refund", "note"), order, 1, succeeds)
	return []func(){s.breakShop, allowed.send, allowed.isRevoked, s.mendShop, allowed.sendAs(pick(s.random, spellings...))}
}

// overtake approves a second call while the first waits for another try.
func overtake(s *simulation, order string) []func() {
	first := s.newThread("refund", order, 500, succeeds)
	second := s.newThread("credit", order, 40, succeeds)
	return []func(){
		first.send, second.sendAs(s.anotherSpelling()),
		s.breakShop, first.isApproved, s.mendShop, second.isApproved, s.waiting(3 * time.Second),
	}
}

// stumble approves a second call while the first, which the shop has never seen, waits for the store.
func stumble(s *simulation, order string) []func() {
	first := s.newThread("refund", order, 500, succeeds)
	second := s.newThread("refund", order, 600, succeeds)
	failReservations := func() { s.failEntries("reserved") }
	return []func(){
		first.send, second.send,
		failReservations, first.isApproved, s.mendStore, second.isApproved, s.waiting(3 * time.Second),
	}
}

// queueUp approves two calls behind one that hangs, and that is then due to be sent again.
func queueUp(s *simulation, order string) []func() {
	slow := s.newThread("credit", order, 40, fate{s.oneIn(2), hangs})
	second := s.newThread("refund", order, 500, succeeds)
	third := s.newThread("refund", order, 600, succeeds)
	return []func(){
		slow.send, third.sendAs(s.anotherSpelling()), second.send,
		slow.isApproved, second.isApproved, s.waiting(2 * time.Second), third.isApproved, s.waiting(2 * shopTimeout),
	}
}

// approveLate asks for more as soon as a credit from an earlier window has run.
func approveLate(s *simulation, order string) []func() {
	first := s.newThread("credit", order, creditCap-1, succeeds)
	next := s.newThread("credit", order, creditCap-1, succeeds)
	return []func(){first.send, s.waiting(creditWindow + 2*time.Second), first.isApproved, next.send, next.isApproved}
}

// saveUpCredits asks for most of the cap in two spellings and in two windows, and approves all together.
func saveUpCredits(s *simulation, order string) []func() {
	first := s.newThread("credit", order, creditCap-1, succeeds)
	respelt := s.newThread("credit", order, creditCap-1, succeeds)
	late := s.newThread("credit", order, creditCap-1, succeeds)
	return []func(){
		first.send, respelt.sendAs(s.anotherSpelling()), s.waiting(creditWindow + 2*time.Second), late.send,
		first.isApproved, respelt.isApproved, late.isApproved,
	}
}
