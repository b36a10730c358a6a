//go:build linux

package faultrun

import (
	"context"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	// rivals is how many of the agent's workers try to claim each approval at once.
	rivals  = 2
	pollFor = 2 * time.Second
)

// claims is what the agent knows of its claims of one job.
type claims struct {
	granted int
	// inDoubt counts those that got no answer, or a 503, and so may have used up the approval.
	inDoubt int
	// reported is the outcome whose report was acknowledged.
	reported client.State
}

// runItself is the agent of an action with `execute: caller`. It waits for the approval, claims it, acts and reports.
func (r *run) runItself(ctx context.Context, j *job, id string) {
	for ctx.Err() == nil {
		p, err := r.persist(ctx, func(ctx context.Context, agent *client.Client) (client.Proposal, error) {
			return agent.Poll(ctx, id, pollFor)
		})
		switch {
		case err != nil:
			r.checkRefusal(ctx, id, err)
			return
		case p.Done:
			return
		case p.State == client.Executing:
			r.reportNotRun(ctx, j, p)
			return
		case p.Claimable && r.race(ctx, j, p):
			return
		}
		pause(ctx, 50*time.Millisecond)
	}
}

// race has the rivals claim at once, each on any replica, and reports whether the claim was granted.
func (r *run) race(ctx context.Context, j *job, p client.Proposal) bool {
	var workers sync.WaitGroup
	for range rivals {
		workers.Go(func() { r.claim(ctx, j, p) })
	}
	workers.Wait()
	return j.claimsSoFar().granted > 0
}

func (r *run) claim(ctx context.Context, j *job, p client.Proposal) {
	server := r.replicas.any(ctx)
	if server == nil {
		return
	}
	granted, err := server.ask(ctx, func(ctx context.Context, agent *client.Client) (client.Proposal, error) {
		return agent.Claim(ctx, p.ID, p.Args)
	})
	switch {
	case err == nil:
		r.count("claims: granted")
		j.updateClaims(func(c *claims) { c.granted++ })
		r.reportOutcome(ctx, j, p.ID, r.target.actForCaller(j, granted))
	case unclear(err):
		r.count("claims: unanswered, or refused with 503")
		j.updateClaims(func(c *claims) { c.inDoubt++ })
	case statusOf(err) == http.StatusConflict:
		r.count("claims: refused with 409")
	default:
		r.checkRefusal(ctx, p.ID, err)
	}
}

// reportNotRun is for an approval that was used up though no claim was seen to succeed.
func (r *run) reportNotRun(ctx context.Context, j *job, p client.Proposal) {
	r.count("claims: granted, but the answer was lost")
	if j.claimsSoFar().inDoubt == 0 {
		r.breach(lostClaim, "every claim was refused, yet %s", describe(p))
	}
	r.reportOutcome(ctx, j, p.ID, client.Failed)
}

func (r *run) reportOutcome(ctx context.Context, j *job, id string, state client.State) {
	_, err := r.persist(ctx, func(ctx context.Context, agent *client.Client) (client.Proposal, error) {
		return agent.Report(ctx, id, client.Outcome{State: state})
	})
	if err != nil {
		r.checkRefusal(ctx, id, err)
		return
	}
	j.updateClaims(func(c *claims) { c.reported = state })
}

// checkRefusal is for a refusal that only a failover can explain.
func (r *run) checkRefusal(ctx context.Context, id string, err error) {
	switch {
	case ctx.Err() != nil:
	case r.losses.rolledBack(id) && slices.Contains([]int{http.StatusNotFound, http.StatusConflict}, statusOf(err)):
		r.count("lost by a failover: proposals that an agent was about to claim or report")
	default:
		r.breach(wrongAnswer, "%s: %v", id, err)
	}
}

func (j *job) claimsSoFar() claims {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.claims
}

func (j *job) updateClaims(update func(*claims)) {
	j.mu.Lock()
	defer j.mu.Unlock()
	update(&j.claims)
}

func (r *run) checkClaims(j *job, p client.Proposal) {
	if j.claims.granted > 1 {
		r.breach(twoClaims, "%d: %s", j.claims.granted, describe(p))
	}
	claimLost := j.claims.granted > 0 && len(p.Attempts) == 0
	reportLost := j.claims.reported != "" && j.claims.reported != p.State
	switch {
	case !claimLost && !reportLost:
	case r.losses.rolledBack(p.ID):
		r.count("lost by a failover: claims or reports")
	default:
		r.breach(lostClaim, "%+v: %s", j.claims, describe(p))
	}
}
