package gate_test

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// These restate the grant in deskPolicy.
const (
	grantLife    = 15 * time.Second
	grantMax     = 3
	grantCeiling = 990_000
)

// deskGrant is a grant that a person was told is open.
type deskGrant struct {
	id         policy.ID
	by         human
	order      string
	onBehalfOf human
	openedAt   time.Time
	ended      bool
	// used has the memos of the calls under it, and of the one that opened it.
	used map[string]bool
}

func (g *deskGrant) hasInScope(item *deskItem) bool {
	return item.action == "reply" && item.args.Order == g.order && item.request.onBehalfOf == g.onBehalfOf
}

// proposeReplies sends a few requests at once, mostly within the scope of the latest grant.
func (d *desk) proposeReplies() {
	order, onBehalfOf := pick(d.random, "t1x", "t2x"), pick[human](d.random, "", "", "ana")
	if len(d.grants) > 0 && !d.oneIn(8) {
		latest := d.grants[len(d.grants)-1]
		order = latest.order
		onBehalfOf = latest.onBehalfOf
	}
	requests := make([]*deskRequest, pick(d.random, 1, 2))
	for i := range requests {
		r := &deskRequest{onBehalfOf: onBehalfOf, at: time.Now(), inOrder: d.oneIn(10)}
		for range pick(d.random, 1, 1, 3) {
			item := d.addItem(r, "reply")
			item.args.Order = order
			if d.oneIn(8) {
				item.args.Cents += grantCeiling
			}
			// An unknown outcome would send every later reply on the order to review.
			d.target.locked(func() { d.target.fates[item.args.Memo] = fate{true, answers} })
		}
		requests[i] = r
	}
	d.submit(requests...)
}

// allow opens a grant, which the agent then uses.
func (d *desk) allow() {
	isReply := func(item *deskItem) bool { return item.action == "reply" && item.latest.State == store.Pending }
	p := d.prepare(d.someItemThat(isReply), card.Allow)
	d.press(p)
	if p == nil || !p.taken() {
		return
	}
	d.check()
	if d.oneIn(3) {
		d.proposeReplies()
	} else {
		d.undercutGrant(p.by)
	}
}

// undercutGrant takes the latest grant's footing away while its calls wait for the target. The ways take turns.
func (d *desk) undercutGrant(giver human) {
	d.mendEverything()
	d.check()
	d.breakTarget()
	d.proposeReplies()
	d.check()

	before := d.roster
	ways := []func(){
		func() { d.setRoster(roster{deactivated: giver}) },
		func() { d.revokeGrantAs(giver) },
		d.changePolicy,
	}
	ways[d.undercuts%len(ways)]()
	d.undercuts++
	d.check()
	d.mendEverything()
	d.waitFor(5 * time.Second)
	d.check()
	d.setRoster(before)
}

func (d *desk) expectGrant(p *deskPress, item *deskItem, opener policy.ID) {
	d.require(item.action == "reply" && item.args.Cents < grantCeiling, "%s opened a grant", item)
	told, err := d.replicas[0].Agents.Get(d.t.Context(), deskAgent, opener)
	d.must(err)
	id := told.Decisions[len(told.Decisions)-1].Grant
	d.require(id != "", "the approval of %s names no grant", item)
	d.grants = append(d.grants, &deskGrant{
		id: id, by: p.by, order: item.args.Order, onBehalfOf: item.request.onBehalfOf,
		openedAt: time.Now(), used: map[string]bool{item.args.Memo: true},
	})
}

func (d *desk) revokeGrant() { d.revokeGrantAs(d.someone()) }

func (d *desk) revokeGrantAs(by human) {
	if len(d.grants) == 0 {
		return
	}
	g := d.grants[len(d.grants)-1]
	if d.command(by, "revoke %s", g.id).Kind == bot.Reply {
		g.ended = true
	}
}

func (d *desk) endGrants(picks func(*deskGrant) bool) {
	for _, g := range d.grants {
		g.ended = g.ended || picks(g)
	}
}

// checkGrant is for a reply that nobody approved. The gate names the grant, and the model holds it to its bounds.
func (d *desk) checkGrant(item *deskItem, c deskCall) {
	told, err := d.replicas[0].Agents.Get(d.t.Context(), deskAgent, c.id)
	d.must(err)
	i := slices.IndexFunc(d.grants, func(g *deskGrant) bool { return g.id == told.Verdict.Grant.ID })
	d.require(i >= 0, "%s ran as %s, without an approval or a grant that someone opened", item, c.id)

	g, r := d.grants[i], item.request
	g.used[c.args.Memo] = true
	age := r.at.Sub(g.openedAt)
	isWithin := g.hasInScope(item) && c.args == item.args && c.args.Cents < grantCeiling && !r.inOrder
	d.require(isWithin, "%s ran with %+v, which is outside grant %s", item, c.args, g.id)
	d.require(age >= 0 && age <= grantLife, "%s was proposed %s after grant %s was opened", item, age, g.id)
	d.require(len(g.used) <= grantMax, "%s is use %d of grant %s", item, len(g.used), g.id)
	d.require(!g.ended, "%s ran after grant %s had ended", item, g.id)
	d.require(d.mayApprove(g.by, r), "%s ran under grant %s, and %s could not approve it", item, g.id, g.by)

	d.reach("ran under a grant")
	if len(g.used) == grantMax {
		d.reach("used a grant up")
	}
}
