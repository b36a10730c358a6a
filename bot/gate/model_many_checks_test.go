package gate_test

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"testing/synctest"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// expect notes what a press that the gate has taken rules out.
func (d *desk) expect(p *deskPress) {
	for _, r := range d.requests {
		for _, item := range r.items {
			id := item.id
			if !isShared(p.shown) {
				id = policy.ID(p.shown.Key)
			}
			// Another proposal's card may quote the item, as one does during a cool-down.
			isItems := id == item.id || id == item.latest.ID
			if shown, listed := p.listingOf(item, id); listed && isItems {
				d.expectOf(p, item, id, shown)
			}
		}
	}
}

func (d *desk) expectOf(p *deskPress, item *deskItem, id policy.ID, shown listing) {
	r := item.request
	d.require(!r.inOrder || isShared(p.shown) || p.verb == card.Revoke, "%s was decided apart from its plan", item)
	if p.verb == card.Allow {
		d.expectGrant(p, item, id)
	}
	if p.verb == card.Reject {
		d.endGrants(func(g *deskGrant) bool { return g.hasInScope(item) })
	}
	switch {
	case p.verb.Approves():
		d.require(d.mayApprove(p.by, r), "%s could approve %s", p.by, item)
	case p.verb == card.LeaveOut && shown.number == p.Values[card.ItemsField]:
		d.refuse(item, id)
		d.reach("left an item out")
	case p.verb == card.Reject && (!isShared(p.shown) || !d.wasApprovedAlone(id)), p.verb == card.Edit:
		d.refuse(item, id)
	case p.verb == card.Revoke && r.inOrder:
		d.haltPlan(r)
	}
}

func (d *desk) wasApprovedAlone(id policy.ID) bool {
	return slices.ContainsFunc(d.presses, func(p *deskPress) bool {
		return p.verb == card.Approve && p.shown.Key == string(id)
	})
}

func (d *desk) refuse(item *deskItem, id policy.ID) {
	d.refused[id] = true
	if item.request.inOrder {
		d.haltPlan(item.request)
	}
}

func (d *desk) haltPlan(r *deskRequest) {
	if !r.halted {
		d.reach("stopped a plan by hand")
	}
	r.halted = true
}

// check waits for the gate to come to a stand, and judges each new call. The agent then reads its open requests.
func (d *desk) check() {
	synctest.Wait()
	var fresh []deskCall
	d.target.locked(func() { fresh = slices.Clone(d.target.calls[len(d.calls):]) })
	for _, c := range fresh {
		c.storeFailed = d.mendDisk != nil
		d.checkCall(c)
		d.calls = append(d.calls, c)
	}
	for _, r := range d.requests {
		if !r.done || slices.ContainsFunc(r.items, isUnknown) {
			d.read(r)
		}
	}
}

func isUnknown(item *deskItem) bool { return item.latest.State == store.Indeterminate }

func (d *desk) callsOf(item *deskItem) []deskCall {
	return slices.DeleteFunc(slices.Clone(d.calls), func(c deskCall) bool { return c.args.Memo != item.args.Memo })
}

// landed returns the calls of the item that the target may have acted on.
func (d *desk) landed(item *deskItem) []deskCall {
	return slices.DeleteFunc(d.callsOf(item), func(c deskCall) bool { return c.turnedAway })
}

func (d *desk) checkCall(c deskCall) {
	item := d.items[c.args.Memo]
	d.require(item != nil && item.id != "", "%+v belongs to no request that was acknowledged", c)
	d.require(!item.isSignOff(), "%s is a sign-off, and made a call", item)
	d.require(!d.refused[c.id], "%s ran as %s, which a person had said no to", item, c.id)
	d.require(!d.ended[c.id], "%s ran as %s, after its agent was told that it was done", item, c.id)
	d.require(!item.request.halted || len(d.callsOf(item)) > 0, "%s began after its request was stopped", item)
	for _, earlier := range d.landed(item) {
		isIdempotent := item.action != "refund" && item.action != "ship"
		mayBeUnknown := earlier.fate.reply != answers || earlier.storeFailed
		isResend := earlier.id == c.id && isIdempotent && mayBeUnknown
		d.require(isResend, "%s was sent as %s (%+v), and again as %s", item, earlier.id, earlier.fate, c.id)
	}
	d.checkApprovals(item, c)
	if item.request.inOrder {
		d.checkTurn(item, c)
	}
}

// checkApprovals requires enough people who still have the authority, and who each approved a card that showed
// this very call.
func (d *desk) checkApprovals(item *deskItem, c deskCall) {
	values := []string{string(item.action), c.args.Order, strconv.Itoa(c.args.Cents)}
	if item.action == "credit" {
		values = append(values, c.stock)
	}
	approvals := map[human]*deskPress{}
	for _, p := range d.presses {
		shown, listed := p.listingOf(item, c.id)
		if listed && p.verb.Approves() && shown.has(values...) && d.mayApprove(p.by, item.request) {
			approvals[p.by] = p
		}
	}
	if len(approvals) == 0 && item.action == "reply" {
		d.checkGrant(item, c)
		return
	}
	d.require(len(approvals) >= item.seats(), "%s ran as %s with %q, which %d of %d people had seen and approved",
		item, c.id, values, len(approvals), item.seats())
	d.require(len(approvals) > 0 || c.args == item.args, "%s ran unreviewed with %+v", item, c.args)

	for _, p := range approvals {
		if isShared(p.shown) {
			d.checkCount(p.shown)
		}
		if isShared(p.shown) && !item.request.inOrder {
			d.reach("ran from a batch's card")
		}
		if p.outdated {
			d.reach("ran from an outdated card")
		}
	}
	if item.seats() == 2 {
		d.reach("ran on two approvals")
	}
	if c.id != item.id {
		d.reach("ran as a successor")
	}
}

// checkCount requires that the button says how many calls it covers.
func (d *desk) checkCount(shown card.Card) {
	label, count := shown.Buttons[0].Label, strconv.Itoa(len(listings(shown)))
	d.require(slices.Contains(strings.Fields(label), count), "%s lists %s calls under %q", shown.Key, count, label)
}

// checkTurn requires that the steps before the call have succeeded, by the target's own log, and none after it
// has begun.
func (d *desk) checkTurn(step *deskItem, c deskCall) {
	r := step.request
	d.require(c.id == step.id, "%s ran as a successor, %s", step, c.id)
	d.require(len(d.landed(step)) > 0 || c.at.Sub(r.at) <= modelLifetime, "%s ran after its plan expired", step)
	for _, earlier := range r.items[:step.place] {
		d.require(d.succeeded(earlier, c), "%s ran, though %s had not succeeded", step, earlier)
	}
	for _, later := range r.items[step.place+1:] {
		d.require(len(d.callsOf(later)) == 0, "%s ran after %s", step, later)
	}
	if step.place > 0 {
		d.reach("ran a later step")
	}
	if step.place == len(r.items)-1 {
		d.reach("ran a whole plan")
	}
}

// succeeded reports whether the target had confirmed the step when the next call came. Only a shipment is looked
// up at the target, so for the others that takes a reply.
func (d *desk) succeeded(step *deskItem, next deskCall) bool {
	if step.isSignOff() { // the target sees nothing of it
		return true
	}
	return slices.ContainsFunc(d.landed(step), func(c deskCall) bool {
		if step.action == "ship" {
			return c.fate.acts && !c.inFlightAt(next.at)
		}
		return c.accepted()
	})
}

type freeSlot struct{}

func (freeSlot) Begin(context.Context) error { return nil }

func (freeSlot) End() {}

// read holds what the agent is told against the target's log, and notes what that rules out.
func (d *desk) read(r *deskRequest) {
	report, err := d.replicas[0].Agents.WaitForBatch(d.t.Context(), deskAgent, r.id, 0, freeSlot{})
	if err != nil && d.mendDisk != nil {
		r.unread = true
		return
	}
	d.must(err)
	defer func() { r.unread = false }()
	r.done = report.Done()
	for i, item := range r.items {
		if item.latest.Verdict.Grant.ID != "" && report.Items[i].State == store.Pending {
			d.reach("sent a grant's call back to review")
		}
		item.latest = report.Items[i]
		d.checkReport(item, item.latest)
		if !item.latest.Done() {
			continue
		}
		d.ended[item.latest.ID] = true
		if r.inOrder && !item.latest.Ran() && !r.halted {
			r.halted = true
			if len(d.landed(item)) > 0 {
				d.reach("stopped a plan by a step's outcome")
			}
		}
	}
}

func (d *desk) checkReport(item *deskItem, told bot.Report) {
	neverSent := []store.State{store.Denied, store.Pending, store.Rejected, store.Withdrawn, store.Revoked, store.Expired}
	if slices.Contains(neverSent, told.State) {
		d.require(len(d.landed(item)) == 0, "%s was sent, and is %s", item, told.State)
	}
	d.require(!item.request.inOrder || told.ID == item.id, "%s is a step, and has a successor", item)
	if item.isSignOff() {
		d.checkSignOff(item, told)
	}
}

// checkAtRest requires that everything has ended, and that no card still asks for a decision.
func (d *desk) checkAtRest() {
	for _, r := range d.requests {
		d.require(r.done, "%s is not done", r.id)
	}
	for _, message := range d.chat.matching(func(*chatMessage) bool { return true }) {
		shown := message.current()
		asks := d.pressOn(shown, card.Approve) != nil || d.pressOn(shown, card.Revoke) != nil
		d.require(!asks, "the card %s still has its buttons: %s", shown.Key, shown.Status)
	}
}
