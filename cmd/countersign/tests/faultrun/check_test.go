//go:build linux

package faultrun

import (
	"context"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

// check holds what the gate says against what was seen from outside.
func (r *run) check(ctx context.Context) {
	stored := r.listProposals(ctx)
	messages := r.chat.byKey()
	byJob := r.groupByJob(stored)
	stoppedPlans := r.checkPlans(byJob)
	for n, j := range r.jobs {
		j.mu.Lock()
		r.checkJob(j, byJob[n])
		for _, p := range byJob[n] {
			r.count("states: " + string(p.State))
			r.checkClicks(j, p)
			r.checkCalls(j, p)
			r.checkClaims(j, p)
			r.checkOutcome(j, p, stoppedPlans[p.Batch])
			r.checkCard(j, p, messages[p.ID], len(messages[p.Batch]) > 0)
		}
		j.mu.Unlock()
	}
	r.checkFacts(stored)
	r.checkGrantUses(stored)
	for key, copies := range messages {
		switch {
		case copies[0].isShared() && r.losses.lostBatch(key):
			r.count("lost by a failover: shared cards") // as with a lost proposal, the gate knows of no message
		case copies[0].isShared():
			r.checkSharedCard(copies[0])
		case copies[0].job != nil:
			r.count("chat: cards")
		default:
			r.count("chat: notices")
		}
		if len(copies) > 1 {
			channels := map[string]bool{}
			for _, m := range copies {
				channels[m.channel] = true
			}
			if len(channels) < len(copies) {
				r.breach(doubledCard, "%s (%s), at %s and %s", key, r.chat.look(copies[0]).status, copies[0].ts, copies[1].ts)
			}
		}
	}
	r.checkChain(ctx)
	r.checkReach()
}

// checkReach fails a run that has shown nothing about one of the ways to share a decision. A small run can be
// over before a reviewer has opened a grant.
func (r *run) checkReach() {
	jobsNeeded := map[string]int{
		"batches: calls": 400, "plans: calls": 400, "answers: given to the agent": 400,
		"grants: calls without a review": 1500, "plans: steps that a stop held back": 1500,
	}
	for what, enough := range jobsNeeded {
		if len(r.jobs) >= enough && r.counted(what) == 0 {
			r.Errorf("the run never got as far as this: %s", what)
		}
	}
}

func (r *run) groupByJob(stored map[string]client.Proposal) [][]client.Proposal {
	byJob := make([][]client.Proposal, len(r.jobs))
	for _, p := range stored {
		var args arguments
		if err := json.Unmarshal(p.Args, &args); err != nil || args.Job < 0 || args.Job >= len(r.jobs) || args != r.jobs[args.Job].args {
			r.breach(altered, "%s is stored with %s", p.ID, p.Args)
			continue
		}
		byJob[args.Job] = append(byJob[args.Job], p)
	}
	return byJob
}

// checkJob requires that a job's proposals form one line of successors, which has all that was acknowledged or sent.
func (r *run) checkJob(j *job, stored []client.Proposal) {
	digests := map[string]string{}
	var successions int
	for _, p := range stored {
		digests[p.ID] = p.Digest
		if slices.ContainsFunc(stored, func(next client.Proposal) bool { return next.ID == p.SupersededBy && next.Supersedes == p.ID }) {
			successions++
		}
	}
	if len(stored) > successions+1 {
		r.breach(twoProposals, "job %d has %v", j.args.Job, digests)
	}
	for _, given := range slices.Compact(j.receipts) {
		switch digest, found := digests[given.id]; {
		case digest == given.digest:
		case !found && r.losses.rolledBack(given.id):
			r.count("lost by a failover: acknowledged proposals")
		default:
			r.breach(lostProposal, "job %d, %s", j.args.Job, given.id)
		}
	}
	for _, c := range j.calls {
		switch _, found := digests[c.proposal]; {
		case found:
		case r.losses.rolledBack(c.proposal):
			r.count("lost by a failover: attempts")
		default:
			r.breach(unrecordedCall, "job %d was sent as %s, which is not stored", j.args.Job, c.proposal)
		}
	}
	if _, effects := countCalls(j.calls); effects > 1 {
		r.breach(twoEffects, "%d of job %d (%s), with %v", effects, j.args.Job, j.action(), digests)
	}
}

func (r *run) listProposals(ctx context.Context) map[string]client.Proposal {
	all := map[string]client.Proposal{}
	for cursor := "0"; cursor != ""; {
		page, err := r.readPage(ctx, cursor)
		if err != nil {
			r.Fatalf("list the proposals: %v", err)
		}
		for _, p := range page.Proposals {
			all[p.ID] = p
		}
		cursor = page.Next
	}
	return all
}

func (r *run) readPage(ctx context.Context, cursor string) (page client.ProposalPage, err error) {
	p := r.replicas.any(ctx)
	if p == nil {
		return page, ctx.Err()
	}
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, p.url+"/v1/proposals?limit=100&cursor="+cursor, nil) // the URL is valid
	request.Header.Set("Authorization", "Bearer "+agentToken)
	response, err := p.web.Transport.RoundTrip(request)
	if err != nil {
		return page, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return page, fmt.Errorf("the gate answered %s", response.Status)
	}
	err = json.UnmarshalRead(response.Body, &page)
	return page, err
}

func (r *run) checkClicks(j *job, p client.Proposal) {
	choiceOf := func(d client.Decision) choice {
		return choice{person(d.By), map[string]verb{"approve": approve, "reject": reject}[d.Decision]}
	}
	for _, c := range j.clicks {
		ack := c.recorded()
		if ack == nil || !c.covers(p.ID) {
			continue
		}
		r.count("clicks: acknowledged as recorded")
		switch {
		case slices.ContainsFunc(p.Decisions, func(d client.Decision) bool { return choiceOf(d) == c.choice && !d.At.After(ack.at) }):
		case r.losses.rolledBack(p.ID):
			r.count("lost by a failover: acknowledged clicks")
		default:
			r.breach(lostClick, "%v at %s: %s", c.choice, ack.at, describe(p))
		}
	}
	landed, _ := countCalls(j.callsOf(p.ID))
	for _, d := range p.Decisions {
		if d.Decision == "settle" && r.settled(p.ID) {
			continue
		}
		r.count("clicks: decisions stored")
		if made := choiceOf(d); !j.clicked(p.ID, made) || made.by == onlooker || (made.verb == reject && landed > 0) {
			r.breach(unapproved, "%v, and %d calls: %s", made, landed, describe(p))
		}
	}
}

func (r *run) checkOutcome(j *job, p client.Proposal, planStopped bool) {
	if !p.Done {
		r.breach(unfinished, "%s", describe(p))
		return
	}
	landed, effects := countCalls(j.callsOf(p.ID))
	var truthful bool
	switch p.State {
	case client.Executed, client.Verified:
		truthful = effects > 0 || j.manner == asked
		r.checkAnswer(j, p)
	case client.Failed:
		mayHaveExpired := j.review == "brief" // the executor refuses a call that expired on its way
		neverLeft := landed == 0 && len(p.Attempts) > 0 && p.Attempts[len(p.Attempts)-1].Outcome == "not_sent"
		hadCause := j.declined || mayHaveExpired || neverLeft || j.claims.reported == client.Failed || r.settled(p.ID)
		truthful = effects == 0 && hadCause || r.lateReplyRecorded(p)
	case client.Indeterminate:
		truthful = len(p.Attempts) > 0
		r.count(fmt.Sprintf("states: indeterminate, with %d effects", effects))
	case client.Rejected:
		truthful = landed == 0
	case client.Expired:
		truthful = landed == 0 && j.review == "brief"
	case client.Superseded:
		truthful = landed == 0 && j.manner == stateful
	case client.Denied:
		truthful = landed == 0 && r.deniedWithCause(j, p)
	case client.Revoked: // what a failover left pending may have run, and its message says so
		truthful = r.losses.wasOpen(p.ID) && (landed == 0 || r.losses.rolledBack(p.ID)) || planStopped && landed == 0
	default: // nothing in the run gives cause for any other
	}
	if !truthful {
		r.breach(falseOutcome, "%d calls and %d effects: %s: %s", landed, effects, describe(p), p.Message)
	}
}

func (r *run) deniedWithCause(j *job, p client.Proposal) bool {
	switch {
	case j.manner == stateful && strings.Contains(p.Message, "could not be read"):
		r.count("states: denied, since the facts could not be read")
	case r.losses.failedOver.Load() && strings.Contains(p.Message, "paused"):
		r.count("states: denied by the pause after a failover")
	default:
		return false
	}
	return true
}

var statuses = map[client.State]string{
	client.Executed: "Executed", client.Verified: "Executed and verified", client.Failed: "Failed",
	client.Indeterminate: "Outcome unknown", client.Rejected: "Rejected", client.Expired: "Expired",
	client.Superseded: "Superseded", client.Revoked: "Revoked", client.Denied: "Denied",
}

func (r *run) checkCard(j *job, p client.Proposal, cards []*message, hasSharedCard bool) {
	switch {
	case len(cards) > 0, p.State == client.Denied:
	case (hasSharedCard || p.Grant != "") && p.State != client.Indeterminate:
	case p.State == client.Revoked && len(p.Decisions) == 0 && p.Delivery != "posted":
		r.count("chat: cards that a failover or a stopped plan ended before they could be posted")
	case p.State == client.Expired && len(p.Decisions) == 0 && p.Delivery != "posted":
		r.count("chat: cards that expired before they could be posted")
	case j.seats > 0 || p.State == client.Indeterminate:
		r.breach(missingCard, "%s", describe(p))
	}
	status := statuses[p.State]
	if j.manner == asked && p.State == client.Executed {
		status = "Answered"
	}
	for _, card := range cards {
		if shown := r.chat.look(card); card.job != j || shown.status != status || len(shown.buttons) > 0 {
			r.breach(untrueCard, "%q with %d buttons: %s", shown.status, len(shown.buttons), describe(p))
		}
	}
}

func (r *run) checkChain(ctx context.Context) {
	replica := r.replicas[0]
	output, err := exec.CommandContext(ctx, replica.binary, "audit", "verify", "--config", replica.settings).CombinedOutput()
	if err != nil {
		r.breach(brokenChain, "%v: %.2000s", err, output)
		return
	}
	r.Logf("audit verify: %s", strings.TrimSpace(string(output)))
}

func describe(p client.Proposal) string {
	return fmt.Sprintf("%s (%s) is %s, card %q, decisions %v, attempts %v", p.ID, p.Action, p.State, p.Delivery, p.Decisions, p.Attempts)
}
