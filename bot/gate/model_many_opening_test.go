package gate_test

import (
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// open begins each run with the cases that chance alone can miss in a quick one.
func (d *desk) open() {
	// An item is left out, and then someone approves the card as it was before.
	batch := d.openWith(false, fate{true, answers}, "refund", "refund", "refund")
	outdated := d.prepare(batch, card.Approve)
	d.pressAs("ana", d.prepare(batch, card.LeaveOut))
	outdated.outdated = true
	d.pressAs("ben", outdated)

	// A plan's first step is declined, and another's is in flight when a replica crashes.
	for _, outcome := range []fate{{false, answers}, {true, hangs}} {
		step := d.openWith(true, outcome, "deploy", "note")
		d.pressAs("ana", d.prepare(step, card.Approve))
		d.pressAs("ben", d.prepare(step, card.Approve))
	}
	d.crash()
	d.check()
}

// openWith proposes the actions, and returns the first item once it has a card.
func (d *desk) openWith(inOrder bool, first fate, actions ...policy.ActionName) *deskItem {
	r := d.newRequest()
	r.inOrder = inOrder
	r.onBehalfOf = ""
	for _, action := range actions {
		d.addItem(r, action)
	}
	d.target.locked(func() { d.target.fates[r.items[0].args.Memo] = first })
	d.submit(r)
	d.waitFor(time.Second)
	d.check()
	return r.items[0]
}

func (d *desk) pressAs(by human, p *deskPress) {
	d.require(p != nil, "the card lacks a button")
	p.by = by
	p.By = by.account()
	d.press(p)
	d.check()
}
