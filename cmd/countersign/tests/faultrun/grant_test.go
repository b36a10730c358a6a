//go:build linux

package faultrun

import (
	"sync"

	"github.com/countersign-bot/countersign/adapters/client"
)

// callsPerGrant is the grant's `max`, less the call that opens it.
const callsPerGrant = 2

// grantLedger has, for each region, the proposals on whose cards a grant was asked for, and those that were sent
// without an approval of their own.
type grantLedger struct {
	mu               sync.Mutex
	offered, covered proposalsByRegion
}

type proposalsByRegion map[string]map[string]bool

func (p proposalsByRegion) add(region, proposal string) {
	if p[region] == nil {
		p[region] = map[string]bool{}
	}
	p[region][proposal] = true
}

func newGrantLedger() *grantLedger {
	return &grantLedger{offered: proposalsByRegion{}, covered: proposalsByRegion{}}
}

func (l *grantLedger) offer(j *job, proposal string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.offered.add(j.args.Region, proposal)
}

// checkGrant requires that the grants which people have asked for so far have room for the call.
func (tg *target) checkGrant(j *job, proposal string) {
	l, region := tg.grants, j.args.Region
	l.mu.Lock()
	defer l.mu.Unlock()
	l.covered.add(region, proposal)
	tg.count("grants: calls without a review")
	if calls, grants := len(l.covered[region]), len(l.offered[region]); calls > grants*callsPerGrant {
		tg.breach(pastGrant, "%s is call %d in the %s, which has %d grants", proposal, calls, region, grants)
	}
}

// checkGrantUses holds each single grant to its bounds, going by the grant that the gate names for each call.
func (r *run) checkGrantUses(stored map[string]client.Proposal) {
	uses := map[string]int{}
	for _, p := range stored {
		if p.Grant == "" || len(p.Decisions) > 0 || !r.target.wasCalled(p.ID) {
			continue
		}
		uses[p.Grant]++
		switch {
		case uses[p.Grant] == callsPerGrant:
			r.count("grants: used up")
		case uses[p.Grant] > callsPerGrant:
			r.breach(pastGrant, "call %d under %s: %s", uses[p.Grant], p.Grant, describe(p))
		}
	}
}
