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

var deskAgent = bot.Caller{Agent: "agent"}

var deskStepsByWeight = []struct {
	weight int
	take   func(*desk)
}{
	{8, (*desk).proposeBatch}, {10, (*desk).proposePlan}, {2, (*desk).withdraw}, {8, (*desk).stopPlan},
	{7, (*desk).proposeReplies}, {20, (*desk).allow}, {1, (*desk).revokeGrant}, {3, (*desk).askQuestion},
	{30, (*desk).approve}, {12, (*desk).sayNo}, {8, (*desk).race}, {5, (*desk).decideAlone}, {3, (*desk).revoke},
	{6, (*desk).settle}, {1, (*desk).pause}, {2, (*desk).changePolicy}, {3, (*desk).changeRoster},
	{3, (*desk).changeStock}, {10, (*desk).wait}, {30, (*desk).crash},
	{3, (*desk).breakDisk}, {1, (*desk).breakChat}, {3, (*desk).breakTarget}, {12, (*desk).mendEverything},
}

// step takes one step at random. One that has nothing to act on notes nothing, and so does not count.
func (d *desk) step() {
	for before := len(d.steps); len(d.steps) == before; {
		const heaviest = 30
		if step := pick(d.random, deskStepsByWeight...); d.random.IntN(heaviest) < step.weight {
			step.take(d)
		}
	}
}

func (d *desk) proposeBatch() {
	usual := pick[policy.ActionName](d.random, "refund", "refund", "credit", "credit", "sign", "ask")
	r := d.newRequest()
	for range 2 + d.random.IntN(5) {
		action := usual
		if d.oneIn(10) {
			action = pick[policy.ActionName](d.random, "note", "refund", "deploy", "wipe")
		}
		d.addItem(r, action)
	}
	d.submit(r)
}

func (d *desk) proposePlan() {
	r := d.newRequest()
	r.inOrder = true
	for range 2 + d.random.IntN(3) {
		action := pick[policy.ActionName](d.random, "note", "note", "refund", "credit", "ship", "sign")
		if d.oneIn(10) {
			action = pick[policy.ActionName](d.random, "deploy", "deploy", "wipe")
		}
		d.addItem(r, action)
	}
	d.submit(r)
}

func (d *desk) newRequest() *deskRequest {
	return &deskRequest{onBehalfOf: pick[human](d.random, "", "", "", "ana"), at: time.Now()}
}

// addItem gives the item values that no other has, so that a card cannot show them by chance.
func (d *desk) addItem(r *deskRequest, action policy.ActionName) *deskItem {
	n := len(d.items)
	args := deskArgs{Order: fmt.Sprintf("o%dx", n), Cents: 770_000 + n, Memo: fmt.Sprintf("memo-%d-", n)}
	item := &deskItem{request: r, place: len(r.items), action: action, args: args}
	r.items = append(r.items, item)
	d.items[args.Memo] = item

	outcome := fate{true, answers}
	if d.oneIn(4) || (r.inOrder && d.oneIn(4)) {
		outcome = pick(d.random, fates...)
	}
	d.target.locked(func() { d.target.fates[args.Memo] = outcome })
	return item
}

// submit sends the requests at once, each to any replica, and now and then twice, as an agent that retries would.
func (d *desk) submit(requests ...*deskRequest) {
	type try struct {
		request *deskRequest
		report  bot.BatchReport
		err     error
	}
	var tries []*try
	var running sync.WaitGroup
	for _, r := range requests {
		submission := d.submissionOf(r)
		times := pick(d.random, 1, 1, 2)
		if submission.Key == "" && slices.ContainsFunc(r.items, mayRunAtOnce) {
			times = 1 // without a key, a repeat of what has finished can be a new request
		}
		for range times {
			t, replica := &try{request: r}, d.anyReplica()
			tries = append(tries, t)
			running.Go(func() { t.report, t.err = replica.Agents.ProposeBatch(d.t.Context(), submission) })
		}
	}
	running.Wait()

	for _, t := range tries {
		r := t.request
		if t.err == nil && r.id == "" {
			d.acknowledge(r, t.report)
		}
		d.note("ask for %s (in order %t, for %q): %v %v", t.report.ID, r.inOrder, r.onBehalfOf, r.items, t.err)
		if d.mendDisk != nil && errors.Is(t.err, store.ErrUnavailable) {
			d.reach("met a failing store")
		} else {
			d.must(t.err)
		}
	}
}

func mayRunAtOnce(item *deskItem) bool { return item.action == "note" || item.action == "reply" }

func (d *desk) submissionOf(r *deskRequest) bot.BatchSubmission {
	submission := bot.BatchSubmission{InOrder: r.inOrder, Submission: bot.Submission{
		Caller: deskAgent, OnBehalfOf: string(r.onBehalfOf), Key: pick(d.random, "", r.items[0].args.Memo),
	}}
	for _, item := range r.items {
		args, err := json.Marshal(item.args)
		d.must(err)
		submission.Items = append(submission.Items, bot.Item{Action: item.action, Args: args})
	}
	return submission
}

func (d *desk) acknowledge(r *deskRequest, report bot.BatchReport) {
	r.id = report.ID
	for i, item := range r.items {
		item.id = report.Items[i].ID
		item.latest = report.Items[i]
	}
	d.requests = append(d.requests, r)
}

// someItem returns one of the latest items that the agent knows to be in such a state, or nil.
func (d *desk) someItem(states ...store.State) *deskItem {
	return d.someItemThat(func(item *deskItem) bool { return slices.Contains(states, item.latest.State) })
}

func (d *desk) someItemThat(suits func(*deskItem) bool) *deskItem {
	var among []*deskItem
	for _, r := range d.requests {
		for _, item := range r.items {
			if suits(item) {
				among = append(among, item)
			}
		}
	}
	if len(among) == 0 {
		return nil
	}
	return pick(d.random, among[max(0, len(among)-8):]...)
}

func (d *desk) someone() human {
	if d.oneIn(10) {
		return "eve"
	}
	return pick[human](d.random, "ana", "ben", "cy")
}

// deskPress is a press on one version of a card.
type deskPress struct {
	bot.Click
	by       human
	verb     card.Verb
	shown    card.Card
	outdated bool
	form     *card.Form // the one that it opened, if any
	answer   bot.Answer
}

func (p *deskPress) taken() bool { return p.answer.Kind == bot.Recorded || p.answer.Kind == bot.Reply }

// listingOf returns what the card said of the proposal. A shared card speaks only for an item's first proposal.
func (p *deskPress) listingOf(item *deskItem, id policy.ID) (listing, bool) {
	isOwn := p.shown.Key == string(id)
	if !isOwn && (id != item.id || !isShared(p.shown)) {
		return listing{}, false
	}
	all := listings(p.shown)
	i := slices.IndexFunc(all, func(l listing) bool { return l.has(item.args.Memo) })
	if i < 0 {
		return listing{}, false
	}
	return all[i], true
}

func isShared(c card.Card) bool {
	return slices.ContainsFunc(c.Sections, func(s card.Section) bool {
		return s.Heading == "What differs" || strings.HasPrefix(s.Heading, "Step ")
	})
}

// prepare returns a press of a button that a card of the item has or once had, or nil.
func (d *desk) prepare(item *deskItem, verb card.Verb) *deskPress {
	if item == nil {
		return nil
	}
	var presses []*deskPress
	keys := []string{string(item.latest.ID), string(item.latest.SharedCard), string(item.request.id)}
	for _, message := range d.chat.matching(func(m *chatMessage) bool { return slices.Contains(keys, m.versions[0].Key) }) {
		for i, version := range message.versions {
			if p := d.pressOn(version, verb); p != nil {
				p.Channel = message.channel
				p.MessageID = message.id
				p.outdated = i < len(message.versions)-1
				presses = append(presses, p)
			}
		}
	}
	if len(presses) == 0 {
		return nil
	}
	return pick(d.random, presses[len(presses)-1], pick(d.random, presses...))
}

func (d *desk) pressOn(shown card.Card, verb card.Verb) *deskPress {
	for _, button := range shown.Buttons {
		if request, _ := button.Token.Parse(); request.Verb == verb {
			by := d.someone()
			click := bot.Click{By: by.account(), Token: button.Token}
			return &deskPress{Click: click, by: by, verb: verb, shown: shown}
		}
	}
	return nil
}

// press sends the presses at once, each to any replica, and fills in the forms that they open.
func (d *desk) press(presses ...*deskPress) {
	if slices.Contains(presses, nil) {
		return
	}
	var running sync.WaitGroup
	for _, p := range presses {
		replica, luck := d.anyReplica(), d.random.IntN(1000)
		running.Go(func() {
			p.answer = replica.People.Click(d.t.Context(), p.Click)
			if form := p.answer.Form; p.answer.Kind == bot.OpenForm {
				p.form = form
				p.Click = bot.Click{By: p.By, Token: form.Token, Values: fillIn(form, p.shown, luck)}
				p.answer = replica.People.Click(d.t.Context(), p.Click)
			}
		})
	}
	running.Wait()
	for _, p := range presses {
		d.note("%s presses %s on %s (outdated %t, one of %d at once) %v: %s %s",
			p.by, p.verb, p.shown.Key, p.outdated, len(presses), p.Values, p.answer.Kind, p.answer.Text)
		if p.taken() {
			d.presses = append(d.presses, p)
			d.expect(p)
		}
	}
}

func fillIn(form *card.Form, shown card.Card, luck int) map[card.FieldName]string {
	values := map[card.FieldName]string{}
	for _, field := range form.Fields {
		switch rows := listings(shown); {
		case len(field.Choices) > 0:
			values[field.Name] = field.Choices[luck%len(field.Choices)].Value
		case field.Name == card.ItemsField:
			values[field.Name] = rows[luck%len(rows)].number
		case field.Name == "arg_0": // an edit
			values[field.Name] = strconv.Itoa(880_000 + luck)
		}
	}
	return values
}

func (d *desk) approve() { d.press(d.prepare(d.someItem(store.Pending), card.Approve)) }

func (d *desk) sayNo() {
	verb := pick(d.random, card.Reject, card.LeaveOut, card.LeaveOut)
	suits := func(item *deskItem) bool {
		isOnBatchCard := item.latest.SharedCard != "" && !item.request.inOrder
		return item.latest.State == store.Pending && (verb == card.Reject || isOnBatchCard)
	}
	d.press(d.prepare(d.someItemThat(suits), verb))
}

func (d *desk) stopPlan() {
	isOpenStep := func(item *deskItem) bool { return item.request.inOrder && !item.latest.Done() }
	step := d.someItemThat(isOpenStep)
	if step != nil && step.latest.State == store.Pending {
		d.press(d.prepare(step, card.Reject))
	} else {
		d.press(d.prepare(step, card.Revoke))
	}
}

func (d *desk) race() {
	item := d.someItem(store.Pending)
	first := d.prepare(item, card.Approve)
	second := d.prepare(item, pick(d.random, card.Approve, card.Reject, card.LeaveOut))
	if first != nil && second != nil {
		d.press(first, second)
		d.reach("raced two presses")
	}
}

// decideAlone opens an item's own card, and presses one of its buttons.
func (d *desk) decideAlone() {
	item := d.someItem(store.Pending)
	if item == nil {
		return
	}
	if answer := d.command("ana", "show %s", item.latest.ID); answer.Card != nil {
		d.press(d.pressOn(*answer.Card, pick(d.random, card.Approve, card.Edit, card.Edit, card.Reject)))
	}
}

func (d *desk) command(by human, format string, args ...any) bot.Answer {
	line := fmt.Sprintf(format, args...)
	answer := d.anyReplica().People.Command(d.t.Context(), bot.Command{By: by.account(), Invocation: command.Parse(line)})
	d.note("%s types %q: %s %s", by, line, answer.Kind, answer.Text)
	return answer
}

func (d *desk) revoke() {
	item := d.someItem(store.Approved)
	switch {
	case item == nil:
	case d.oneIn(2):
		d.press(d.prepare(item, card.Revoke))
	case d.command(d.someone(), "revoke %s", item.latest.ID).Kind == bot.Reply:
		d.refuse(item, item.latest.ID)
	}
}

func (d *desk) withdraw() {
	item := d.someItem(store.Pending, store.Approved)
	if item == nil {
		return
	}
	r := item.request
	_, err := d.anyReplica().Agents.WithdrawBatch(d.t.Context(), deskAgent, r.id)
	d.note("withdraw %s: %v", r.id, err)
	r.halted = r.halted || err == nil
}

// settle says that an unknown outcome was a success, which must not start its plan again.
func (d *desk) settle() {
	if item := d.someItem(store.Indeterminate); item != nil {
		d.command(d.someone(), "settle %s executed", item.latest.ID)
	}
}

func (d *desk) pause() {
	if d.command("max", "pause %s", pick(d.random, "", "refund", "note")).Kind == bot.Reply {
		d.paused = true
	}
}

func (d *desk) changePolicy() {
	rules := d.rules
	rules.benSupports = !d.oneIn(3)
	rules.button = pick(d.random, rules.button, "Approve and run", "Approve and go")
	err := d.anyReplica().Publish(d.t.Context(), d.parse(rules))
	d.note("publish %+v: %v", rules, err)
	if err == nil {
		d.endGrants(func(*deskGrant) bool { return rules.button != d.rules.button })
		d.rules = rules
	}
}

func (d *desk) changeRoster() {
	d.setRoster(roster{cySupports: !d.oneIn(3), deactivated: pick[human](d.random, "", "", "ana", "ben")})
}

func (d *desk) setRoster(r roster) {
	d.roster = r
	d.note("the platform says %+v", d.roster)
	d.chat.locked(func() { d.chat.roster = d.roster })
}

func (d *desk) changeStock() {
	d.note("the facts change")
	d.target.locked(func() { d.target.stock++ })
}

func (d *desk) wait() { d.waitFor(pick[time.Duration](d.random, 1, 1, 2, 3, 5, 12) * time.Second) }

func (d *desk) waitFor(span time.Duration) {
	d.note("wait %s", span)
	time.Sleep(span)
}

// crash closes a replica's store first, so that it records nothing more. It mostly waits for a call in flight.
func (d *desk) crash() {
	inFlight := slices.ContainsFunc(d.calls, func(c deskCall) bool { return c.inFlightAt(time.Now()) })
	if d.mendDisk != nil || (!inFlight && !d.oneIn(30)) {
		return
	}
	if inFlight {
		d.reach("crashed with a call in flight")
	}
	i := d.random.IntN(len(d.replicas))
	d.note("replica %d crashes", i)
	d.must(d.replicas[i].db.Close())
	d.replicas[i].stop()
	d.replicas[i] = d.startReplica()
}

func (d *desk) breakDisk() {
	if d.mendDisk == nil {
		event := pick(d.random, "proposed", "proposed", "approved", "reserved", "answered", "revoked")
		d.note("the store fails on audit entries with %q", event)
		d.mendDisk = d.database.FailAudit(d.t, strconv.Quote(event))
		d.proposeBatch()
	}
}

func (d *desk) breakChat() {
	fault := pick(d.random, chatRefuses, chatDrops)
	d.note("chat %s", fault)
	d.chat.locked(func() { d.chat.fault = fault })
}

func (d *desk) breakTarget() {
	d.note("the target is down")
	d.target.locked(func() { d.target.down = true })
}

func (d *desk) mendEverything() {
	if d.mendDisk == nil && d.chat.fault == chatWorks && !d.target.down && !d.paused {
		return
	}
	d.note("all is mended")
	if d.mendDisk != nil {
		d.mendDisk()
		d.mendDisk = nil
	}
	d.chat.locked(func() { d.chat.fault = chatWorks })
	d.target.locked(func() { d.target.down = false })
	if d.paused {
		for _, scope := range []string{"", "refund", "note"} {
			d.command("max", "resume %s", scope)
		}
		d.paused = false
	}
}
