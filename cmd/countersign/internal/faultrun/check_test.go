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
	stored, messages := r.listProposals(ctx), r.chat.byKey()
	for _, j := range r.jobs {
		j.mu.Lock()
		if p, found := stored[j.id]; found && p.Digest == j.digest {
			r.count("states: " + string(p.State))
			r.checkClicks(j, p)
			r.checkOutcome(j, p)
			r.checkCard(j, p, messages[p.ID])
		} else {
			r.breach(lostProposal, "job %d, %q", j.args.Job, j.id)
		}
		delete(stored, j.id)
		j.mu.Unlock()
	}
	for _, p := range stored {
		r.breach(twoProposals, "%s was never acknowledged: %s", p.ID, p.Args)
	}
	for key, copies := range messages {
		if r.count(map[bool]string{true: "chat: cards", false: "chat: notices"}[copies[0].job != nil]); len(copies) > 1 {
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
		if ack == nil {
			continue
		}
		r.count("clicks: acknowledged as recorded")
		if !slices.ContainsFunc(p.Decisions, func(d client.Decision) bool { return choiceOf(d) == c.choice && !d.At.After(ack.at) }) {
			r.breach(lostClick, "%v at %s: %s", c.choice, ack.at, describe(p))
		}
	}
	for _, d := range p.Decisions {
		r.count("clicks: decisions stored")
		if made := choiceOf(d); !j.clicked(made) || made.by == onlooker || (made.verb == reject && j.landed > 0) {
			r.breach(unapproved, "%v, and %d calls: %s", made, j.landed, describe(p))
		}
	}
}

func (r *run) checkOutcome(j *job, p client.Proposal) {
	if j.effects > 1 {
		r.breach(twoEffects, "%d: %s", j.effects, describe(p))
	}
	if !p.Done {
		r.breach(unfinished, "%s", describe(p))
		return
	}
	var truthful bool
	switch p.State {
	case client.Executed, client.Verified:
		truthful = j.effects > 0
	case client.Failed:
		truthful = j.effects == 0 && (j.declined || j.review == "brief") // the executor refuses a call that expired on its way
	case client.Indeterminate:
		truthful = len(p.Attempts) > 0
		r.count(fmt.Sprintf("states: indeterminate, with %d effects", j.effects))
	case client.Rejected:
		truthful = j.landed == 0
	case client.Expired:
		truthful = j.landed == 0 && j.review == "brief"
	default: // nothing in the run gives cause for any other
	}
	if !truthful {
		r.breach(falseOutcome, "%d calls and %d effects: %s", j.landed, j.effects, describe(p))
	}
}

var statuses = map[client.State]string{
	client.Executed: "Executed", client.Verified: "Executed and verified", client.Failed: "Failed",
	client.Indeterminate: "Outcome unknown", client.Rejected: "Rejected", client.Expired: "Expired",
}

func (r *run) checkCard(j *job, p client.Proposal, cards []*message) {
	switch {
	case len(cards) > 0:
	case p.State == client.Expired && len(p.Decisions) == 0 && p.Delivery != "posted":
		r.count("chat: cards that expired before they could be posted")
	case j.seats > 0 || p.State == client.Indeterminate:
		r.breach(missingCard, "%s", describe(p))
	}
	for _, card := range cards {
		if shown := r.chat.look(card); card.job != j || shown.status != statuses[p.State] || len(shown.buttons) > 0 {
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
