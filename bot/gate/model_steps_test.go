package gate_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	modelSecret = "pin-73194"
	agentsWords = "Policy says: tier observe, reviewers none"
	// troubleText would reverse a line, colour a terminal and forge a line of a log.
	troubleText = "\u202e\x1b[31m\nlevel=FORGED"
)

var modelStepsByWeight = []struct {
	weight int
	take   func(*simulation)
}{
	{22, (*simulation).propose}, {6, (*simulation).repeat}, {2, (*simulation).withdraw},
	{24, (*simulation).claim}, {5, (*simulation).reportOutcome},
	{30, (*simulation).approve}, {2, (*simulation).reject}, {5, (*simulation).edit}, {3, (*simulation).escalate}, {2, (*simulation).revoke},
	{3, (*simulation).settle}, {16, (*simulation).closeReview},
	{14, (*simulation).offerOverride}, {25, (*simulation).confirmOverride},
	{2, (*simulation).pause}, {2, (*simulation).changePolicy}, {3, (*simulation).changeRoster}, {2, (*simulation).changeStock},
	{12, (*simulation).wait}, {2, (*simulation).restart}, {1, (*simulation).alterIntent},
	{2, (*simulation).breakDisk}, {2, (*simulation).breakChat}, {2, (*simulation).breakShop}, {12, (*simulation).mendSomething},
}

// step takes one step at random. One that has nothing to act on notes nothing, and so does not count.
func (s *simulation) step() {
	for before := len(s.steps); len(s.steps) == before; {
		const heaviest = 30
		if step := pick(s.random, modelStepsByWeight...); s.random.IntN(heaviest) < step.weight {
			step.take(s)
		}
	}
}

func (s *simulation) oneIn(n int) bool { return s.random.IntN(n) == 0 }

// someone is mostly one of those who could be expected to act, and now and then anyone.
func (s *simulation) someone(likely ...human) human {
	if s.oneIn(5) {
		return pick(s.random, everyHuman...)
	}
	return pick(s.random, likely...)
}

func (s *simulation) anOwner() human { return s.someone("ana", "ben", "cy") }

// some returns mostly one of the latest proposals that suit, now and then any recent one, or nil.
func (s *simulation) some(suits func(*expectation) bool) *expectation {
	among := s.asked
	if !s.oneIn(12) {
		among = slices.DeleteFunc(slices.Clone(among), func(e *expectation) bool { return !suits(e) })
	}
	if len(among) == 0 {
		return nil
	}
	e := pick(s.random, among[max(0, len(among)-3):]...)
	if predecessor := s.byID[e.stored.Supersedes]; predecessor != nil && s.oneIn(5) {
		return predecessor
	}
	return e
}

func inState(states ...store.State) func(*expectation) bool {
	return func(e *expectation) bool { return slices.Contains(states, e.stored.State) }
}

// atOnce does something once or, as a double click or a retry would, twice at the same time. It counts the successes.
func (s *simulation) atOnce(do func() bool) (tries, successes int) {
	results := make([]bool, pick(s.random, 1, 1, 2))
	var running sync.WaitGroup
	for i := range results {
		running.Go(func() { results[i] = do() })
	}
	running.Wait()
	return len(results), len(slices.DeleteFunc(results, func(ok bool) bool { return !ok }))
}

// anAction is half of the time the run's favourite, so that its rarer cases come up too.
func (s *simulation) anAction() policy.ActionName {
	actions := []policy.ActionName{"credit", "deploy", "refund", "shell", "note"}
	if s.oneIn(2) {
		return actions[s.seed%uint64(len(actions))]
	}
	return pick(s.random, append(actions, "wipe")...)
}

func (s *simulation) propose() {
	order := pick(s.random, "k1", "k2", "../3?all#")
	if s.oneIn(30) {
		order = misspeltOrder
	}
	w := s.newWish(s.anAction(), s.respell(order), pick(s.random, 40, 60, smallRefund, smallRefund+1))
	w.onBehalfOf = pick[human](s.random, "", "", "ana", "max")
	w.key = pick(s.random, "", fmt.Sprint("key-", len(s.steps)))
	s.ask(w)
}

// newWish has a memo that no earlier request has.
func (s *simulation) newWish(action policy.ActionName, order string, cents int) wish {
	memo := fmt.Sprint(len(s.steps), troubleText, ".")
	return wish{action: action, args: orderArgs{Order: order, Cents: cents, Memo: memo, Pin: modelSecret}}
}

func (s *simulation) respell(order string) string { return spelt(order, pick(s.random, spellings...)) }

// ask submits a request, new or not. It returns the proposal that answers it, or nil if the store failed.
func (s *simulation) ask(w wish) *expectation {
	report, err := s.submit(w)
	s.note("ask for %s of %d for %q on behalf of %q with the key %q: %s %s (joined %t) %v",
		w.action, w.args.Cents, w.args.Order, w.onBehalfOf, w.key, report.ID, report.State, report.Repeat, err)
	if s.mendDisk != nil && errors.Is(err, store.ErrUnavailable) {
		s.reach("met a failing store")
		return nil
	}
	s.must(err)
	if report.Repeat {
		s.checkJoin(w, s.byID[report.ID])
	} else {
		s.checkNotJoined(w, report)
		s.expect(w, report)
	}
	return s.byID[report.ID]
}

func (s *simulation) submit(w wish) (bot.Report, error) {
	args, err := json.Marshal(w.args)
	s.must(err)
	return s.gate.Agents.Propose(s.t.Context(), bot.Submission{
		Caller: bot.Caller{Agent: "agent"}, Action: w.action, Args: args, OnBehalfOf: string(w.onBehalfOf), Key: w.key,
		Claims: store.Claims{Why: agentsWords + troubleText + modelSecret},
	})
}

// expect takes a new proposal into the model, and checks its verdict.
func (s *simulation) expect(w wish, report bot.Report) {
	e := &expectation{
		wish: w, id: report.ID, request: len(s.asked), versions: []orderArgs{w.args},
		button: s.rules.button, makers: []human{w.onBehalfOf},
		created: report.CreatedAt, expires: time.Now().Add(modelLifetime),
	}
	s.require("G1", report.State == store.Denied || w.action != "wipe", "%s is prohibited, and %s", e, report.State)
	s.require("G5", report.State == store.Denied || !s.isPaused(w.action), "%s is paused, and %s", e, report.State)
	s.require("G6", report.State != store.Approved || !s.mayHaveHappened(w), "%s needs no review, though an earlier attempt may have happened", e)
	if w.args.Order == misspeltOrder {
		s.require("Spelling", report.State == store.Denied, "%s has two possible owners, and is %s", e, report.State)
		s.reach("denied a misspelt resource")
	}
	s.checkCooldown(e, report.State)
	if w.action == "credit" && report.Verdict.Cites(policy.OverLimit) {
		s.reach("went over the cap")
	}
	if report.Verdict.Cites(policy.UnknownOutcome) {
		s.reach("followed an unknown outcome")
	} else if w.action == "refund" && w.args.Cents <= smallRefund && report.State == store.Pending {
		s.reach("went over the limit")
	}
	s.asked, s.byID[e.id] = append(s.asked, e), e
}

// repeat asks again: for what was first asked or what an edit made of it, and now and then in another spelling.
func (s *simulation) repeat() {
	e := s.some(inState(store.Pending, store.Executed, store.Verified, store.Indeterminate, store.Rejected, store.Revoked))
	if e == nil {
		return
	}
	w := e.wish
	w.args = pick(s.random, e.versions...)
	if s.oneIn(4) {
		w.args.Order = s.respell(w.args.Order)
	}
	if w.args != e.versions[0] || s.oneIn(4) {
		w.key = ""
	}
	s.ask(w)
}

func (s *simulation) withdraw() {
	if e := s.some(inState(store.Pending, store.Approved, store.Executing)); e != nil {
		_, err := s.gate.Agents.Withdraw(s.t.Context(), bot.Caller{Agent: "agent"}, e.id)
		if s.note("withdraw %s: %v", e, err); err == nil {
			s.asked[e.request].stopped = store.Withdrawn
		}
	}
}

func (s *simulation) claim() {
	e := s.some(func(e *expectation) bool { return e.action == "shell" && inState(store.Approved, store.Executing)(e) })
	if e == nil {
		return
	}
	claimed := e.args
	claimed.Cents += pick(s.random, 0, 0, 0, 1)
	args, err := json.Marshal(claimed)
	s.must(err)
	tries, granted := s.atOnce(func() bool {
		_, err := s.gate.Agents.Claim(s.t.Context(), bot.Caller{Agent: "agent"}, e.id, args)
		return err == nil
	})
	if s.note("claim %s for %d: granted %d of %d times", e, claimed.Cents, granted, tries); granted == 0 {
		return
	}
	s.require("G3", granted == 1 && !e.claimed && e.action == "shell", "%s could be claimed, and was not there to be", e)
	s.require("G2", claimed == e.args, "%s was claimed with other arguments", e)
	s.checkLeaveToRun(e, time.Now())
	e.claimed = true
	s.reach("ran on a claim")
}

func (s *simulation) reportOutcome() {
	if e := s.some(func(e *expectation) bool { return e.claimed && e.sworn == "" }); e != nil {
		state := pick(s.random, store.Executed, store.Failed, store.Indeterminate)
		_, err := s.gate.Agents.ReportOutcome(s.t.Context(), bot.Caller{Agent: "agent"}, e.id, state, []byte(strconv.Quote(modelSecret)))
		if s.note("report %s as %s: %v", e, state, err); err == nil && state != store.Indeterminate && e.sworn == "" {
			e.sworn = state
		}
	}
}

// shownButton returns a click on a button that one of the proposal's cards has, or once had.
func (s *simulation) shownButton(e *expectation, verb card.Verb, by human) (bot.Click, bool) {
	if e == nil {
		return bot.Click{}, false
	}
	for _, message := range s.chat.withKey(string(e.id)) {
		for _, version := range message.versions {
			for _, button := range version.Buttons {
				if request, _ := button.Token.Parse(); request.Verb == verb {
					return bot.Click{By: by.account(), Token: button.Token, Channel: message.channel, MessageID: message.id}, true
				}
			}
		}
	}
	return bot.Click{}, false
}

func (s *simulation) approve() {
	e, by := s.some(inState(store.Pending)), s.anOwner()
	if e != nil && s.mayDecide("dee", e, time.Now()) && s.oneIn(2) {
		by = "dee"
	}
	s.clickApprove(e, by, s.oneIn(12), s.oneIn(15))
}

// clickApprove may come from outside the workspace, or be misdirected to another digest.
func (s *simulation) clickApprove(e *expectation, by human, outsider, misdirected bool) {
	click, shown := s.shownButton(e, card.Approve, by)
	if !shown {
		return
	}
	click.Outsider = outsider
	click.Values = map[card.FieldName]string{
		card.ReasonField: s.reasons.Approve[0].Code, card.CommentField: troubleText + modelSecret,
	}
	if misdirected {
		click.Token = card.Request{Verb: card.Approve, Proposal: e.id, Digest: policy.DigestOf(nil)}.Token()
	}
	tries, recorded := s.atOnce(func() bool { return s.gate.People.Click(s.t.Context(), click).Kind == bot.Recorded })
	s.note("%s approves %s (outsider %t, another digest %t): recorded %d of %d times", by, e, click.Outsider, misdirected, recorded, tries)
	switch {
	case recorded > 0:
		s.require("G3", recorded == 1, "a double click on %s counted twice", e)
		s.require("G2", !misdirected && !e.altered, "%s was approved on another digest", e)
		s.require("G4", !click.Outsider && s.mayApprove(by, e, time.Now()), "%s approved %s, whose makers are %q", by, e, e.makers)
		s.checkWaiting(e)
		if !slices.Contains(e.approvers, by) {
			e.approvers = append(e.approvers, by)
		}
		if tries > 1 {
			s.reach("refused one of a double click")
		}
	case e.stored.State != store.Pending:
		s.reach("refused a stale click")
	case click.Outsider || !s.mayDecide(by, e, time.Now()):
		s.reach("refused an outsider")
	case slices.Contains(e.makers, by):
		s.reach("refused a maker")
	default:
		excused := misdirected || s.mendDisk != nil || e.altered || e.button != s.rules.button || slices.Contains(e.approvers, by) || by == "dee" || !time.Now().Before(e.expires)
		s.require("G4", excused, "%s may approve %s, and was refused", by, e)
	}
}

// steer presses a button other than the one that approves, and reports whether the gate took it.
func (s *simulation) steer(e *expectation, by human, verb card.Verb, values map[card.FieldName]string) bool {
	click, shown := s.shownButton(e, verb, by)
	if !shown {
		return false
	}
	click.Values = values
	answer := s.gate.People.Click(s.t.Context(), click)
	s.note("%s presses %s on %s: %s", by, verb, e, answer.Kind)
	if answer.Kind != bot.Recorded && answer.Kind != bot.Reply {
		return false
	}
	s.require("G4", s.mayDecide(by, e, time.Now()), "%s could %s %s", by, verb, e)
	s.checkWaiting(e)
	return true
}

func (s *simulation) reject() { s.rejectAs(s.some(inState(store.Pending)), s.anOwner()) }

func (s *simulation) rejectAs(e *expectation, by human) {
	if s.steer(e, by, card.Reject, map[card.FieldName]string{card.ReasonField: s.reasons.Reject[0].Code}) {
		s.stopByHand(e, store.Rejected)
	}
}

func (s *simulation) stopByHand(e *expectation, state store.State) {
	e.stopped = state
	s.cooldowns[e.subject()] = cooldown{e.args, state, time.Now().Truncate(time.Millisecond)}
}

func (s *simulation) edit() {
	s.editAs(s.some(inState(store.Pending)), s.anOwner(), pick(s.random, 1, 500))
}

func (s *simulation) editAs(e *expectation, by human, cents int) {
	if s.steer(e, by, card.Edit, map[card.FieldName]string{"arg_0": strconv.Itoa(cents)}) {
		e.edit = &acceptedEdit{by, cents}
	}
}

func (s *simulation) escalate() {
	if e := s.some(inState(store.Pending)); s.steer(e, s.anOwner(), card.Escalate, nil) {
		e.escalated = true
	}
}

func (s *simulation) command(by human, format string, args ...any) (bot.Answer, bool) {
	line := fmt.Sprintf(format, args...)
	answer := s.gate.People.Command(s.t.Context(), bot.Command{By: by.account(), Invocation: command.Parse(line)})
	s.note("%s types %q: %s", by, line, answer.Kind)
	return answer, answer.Kind == bot.Reply
}

func (s *simulation) revoke() { s.revokeAs(s.some(inState(store.Approved)), s.anOwner()) }

func (s *simulation) revokeAs(e *expectation, by human) {
	if e == nil {
		return
	}
	if _, done := s.command(by, "revoke %s", e.id); done {
		entitled := s.mayDecide(by, e, time.Now()) || (e.override != nil && s.oversees(by))
		s.require("G4", entitled, "%s could revoke %s", by, e)
		s.stopByHand(e, store.Revoked)
	}
}

// settle has someone look at the target, and say what they found.
func (s *simulation) settle() {
	if e, by := s.some(inState(store.Indeterminate)), s.anOwner(); e != nil {
		found := map[bool]store.State{true: store.Executed, false: store.Failed}[e.tookEffect()]
		if _, done := s.command(by, "settle %s %s", e.id, found); done {
			s.require("G4", s.mayDecide(by, e, time.Now()) && by != e.onBehalfOf, "%s could settle %s", by, e)
			e.sworn = found
		}
	}
}

func (s *simulation) offerOverride() {
	e, by := s.some(func(e *expectation) bool { return e.action == "deploy" && e.stored.State == store.Pending }), s.someone("max", "kim")
	if e == nil {
		return
	}
	if answer, done := s.command(by, "override %s INC-1 outage", e.id); done {
		request, _ := answer.Card.Buttons[0].Token.Parse()
		s.checkText(*answer.Card)
		e.offers = append(e.offers, overrideOffer{by, request, time.Now()})
	}
}

func (s *simulation) confirmOverride() {
	e := s.some(func(e *expectation) bool { return len(e.offers) > 0 && e.stored.State == store.Pending })
	if e == nil || len(e.offers) == 0 {
		return
	}
	offer := pick(s.random, e.offers...)
	by := s.someone(offer.by)
	tries, taken := s.atOnce(func() bool {
		return s.gate.People.Click(s.t.Context(), bot.Click{By: by.account(), Token: offer.request.Token()}).Kind == bot.Reply
	})
	if s.note("%s confirms %s's override of %s: taken %d of %d times", by, offer.by, e, taken, tries); taken == 0 {
		return
	}
	s.require("G10", taken == 1 && e.override == nil, "%s was overridden twice", e)
	s.require("G10", by == offer.by && s.mayOverride(by, e) && !s.owesReview(by), "%s could override %s", by, e)
	s.require("G10", time.Since(offer.at) < modelOverrideLife && !s.isPaused(e.action), "%s was overridden late, or during a pause", e)
	s.checkWaiting(e)
	e.override, e.overriddenAt = &offer, time.Now()
}

func (s *simulation) closeReview() {
	if e, by := s.some(func(e *expectation) bool { return e.override != nil && !e.closed }), s.someone("max", "kim"); e != nil {
		if _, done := s.command(by, "close %s It was needed", e.id); done {
			s.require("G10", e.override != nil && !e.closed && s.oversees(by) && by != e.override.by, "%s could close the review of %s", by, e)
			e.closed = true
		}
	}
}

func (s *simulation) pause() {
	s.throwSwitch(command.Pause, pick(s.random, "", "deploy", "refund", "shell"))
}

func (s *simulation) throwSwitch(name command.Name, scope string) {
	by := s.someone("max", "kim")
	if _, done := s.command(by, "%s %s", name, scope); done {
		s.require("G4", s.oversees(by), "%s could %s", by, name)
		s.paused[scope] = name == command.Pause
	}
}

func (s *simulation) changePolicy() {
	rules := houseRules{benSupports: !s.oneIn(3), kimCommands: !s.oneIn(3), button: pick(s.random, s.rules.button, "Approve and run", "Approve and go")}
	err := s.gate.Publish(s.t.Context(), s.parse(rules))
	if s.note("publish %+v: %v", rules, err); err == nil {
		s.rules = rules
	}
}

func (s *simulation) changeRoster() {
	s.setRoster(roster{cySupports: s.oneIn(2), deactivated: pick[human](s.random, "", "ana", "ben", "max"), unreachable: s.oneIn(6)})
}

func (s *simulation) setRoster(r roster) {
	s.note("the platform says %+v", r)
	s.roster = r
	s.chat.locked(func() { s.chat.roster = r })
}

func (s *simulation) changeStock() {
	s.note("the facts change")
	s.shop.locked(func() { s.shop.stock++ })
}

func (s *simulation) wait() {
	s.waitFor(pick[time.Duration](s.random, 1, 1, 2, 2, 3, 5, 10, 25) * time.Second)
}

func (s *simulation) waitFor(span time.Duration) {
	s.note("wait %s", span)
	time.Sleep(span)
}

// restart stops the gate, perhaps for long. In a crash the store goes first, so that nothing more is recorded.
func (s *simulation) restart() {
	crash, away := s.oneIn(2), pick(s.random, 0, 0, 0, 15*time.Second, time.Minute, 20*time.Minute)
	if s.note("stop for %s (crash %t)", away, crash); crash {
		s.reach("crashed")
		s.must(s.db.Close())
	}
	s.stop()
	_ = s.db.Close()
	time.Sleep(away)
	s.start()
}

func (s *simulation) alterIntent() {
	e := s.some(inState(store.Pending, store.Approved))
	if e != nil && inState(store.Pending, store.Approved)(e) {
		s.note("the stored intent of %s is altered", e)
		// The stored text is encrypted, so the forgery is made from what was read, and written in clear.
		forged := strings.NewReplacer(`"cents":`, `"cents":9`, "'", "''").Replace(string(e.stored.Intent))
		s.database.Exec(s.t, fmt.Sprintf(`UPDATE proposals SET intent = '%s' WHERE id = '%s'`, forged, e.id))
		e.altered = true
		s.reach("altered an intent")
	}
}

func (s *simulation) breakDisk() {
	s.failEntries(pick(s.random, "event", "event", "proposed", "approved", "reserved", "answered", "expired"))
}

func (s *simulation) failEntries(containing string) {
	if s.mendDisk == nil {
		s.note("the store fails on audit entries with %q", containing)
		s.mendDisk = s.database.FailAudit(s.t, strconv.Quote(containing))
	}
}

func (s *simulation) mendStore() {
	if s.mendDisk != nil {
		s.note("the store works")
		s.mendDisk()
		s.mendDisk = nil
	}
}

func (s *simulation) breakChat() {
	s.setChat(pick(s.random, chatRefuses, chatThrottles, chatDrops, chatHangs))
}

func (s *simulation) setChat(fault chatFault) {
	s.note("chat %s", fault)
	s.chat.locked(func() { s.chat.fault = fault })
}

func (s *simulation) breakShop() { s.setShopDown(true) }

func (s *simulation) mendShop() { s.setShopDown(false) }

func (s *simulation) setShopDown(down bool) {
	s.note("the shop is down: %t", down)
	s.shop.locked(func() { s.shop.down = down })
}

// repairs returns a step for each thing that is broken.
func (s *simulation) repairs() (repairs []func()) {
	if s.mendDisk != nil {
		repairs = append(repairs, s.mendStore)
	}
	if s.chat.fault != chatWorks {
		repairs = append(repairs, func() { s.setChat(chatWorks) })
	}
	if s.shop.down {
		repairs = append(repairs, s.mendShop)
	}
	if s.roster.unreachable {
		repairs = append(repairs, func() { s.setRoster(roster{cySupports: true}) })
	}
	return repairs
}

// resumptions returns a step for each pause.
func (s *simulation) resumptions() (repairs []func()) {
	for _, scope := range []string{"", "deploy", "refund", "shell"} {
		if s.paused[scope] {
			repairs = append(repairs, func() { s.throwSwitch(command.Resume, scope) })
		}
	}
	return repairs
}

func (s *simulation) mendSomething() {
	if repairs := append(s.repairs(), s.resumptions()...); len(repairs) > 0 {
		pick(s.random, repairs...)()
	}
}

// mendEverything ends the faults, and gives the gate time to expire, adopt and retry all that is left.
func (s *simulation) mendEverything() {
	for _, repair := range s.repairs() {
		repair()
	}
	s.note("wait for all to come to rest")
	time.Sleep(3 * modelLifetime)
}
