package webhook

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/danielgtaylor/huma/v2"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

//nolint:lll // a struct tag cannot be wrapped
type proposeInput struct {
	WaitParam
	Key     string `header:"Idempotency-Key" doc:"A repeat under the same key gets the same proposal."`
	Join    string `query:"join" enum:"until_received" doc:"Without a key, repeats join the proposal until its receipt, instead of for ten minutes."`
	RawBody []byte `contentType:"application/json"`
}

// created answers a call that proposes.
type created[T any] struct {
	Status   int
	Location string `header:"Location"`
	Body     T
}

func statusOf(repeat bool) int {
	if repeat {
		return http.StatusOK
	}
	return http.StatusCreated
}

func (a *API) propose(ctx context.Context, in *proposeInput) (*created[client.Proposal], error) {
	caller := callerOf(ctx)
	submission, err := readSubmission(caller, in.RawBody, in.Key)
	timeout, waitErr := in.timeout()
	if _, malformed := errors.AsType[huma.StatusError](err); malformed {
		return nil, err
	}
	err = cmp.Or(err, waitErr)
	if err != nil {
		return nil, a.problem(a.Agents.Refuse(ctx, caller.Agent, err))
	}
	submission.UntilReceived = in.Join == client.JoinUntilReceived
	report, err := a.Agents.Propose(ctx, submission)
	if err != nil {
		return nil, a.problem(err)
	}

	if timeout > 0 && !report.Ready() {
		delayAnswer(ctx, wait{id: report.ID, timeout: timeout, repeat: report.Repeat})
	}
	return &created[client.Proposal]{statusOf(report.Repeat), locationOf(report.ID), wireProposal(report)}, nil
}

// IDParam is the path parameter of the calls about one proposal or batch.
type IDParam struct {
	ID string `path:"id"`
}

// id is empty, and so matches nothing, if the text is not an id.
func (p IDParam) id() policy.ID {
	id, _ := policy.ParseID(p.ID)
	return id
}

type getInput struct {
	IDParam
	WaitParam
}

type output[T any] struct{ Body T }

func (a *API) get(ctx context.Context, in *getInput) (*output[client.Proposal], error) {
	timeout, err := in.timeout()
	if err != nil {
		return nil, a.problem(err)
	}
	report, err := a.Agents.Get(ctx, callerOf(ctx), in.id())
	if err == nil && in.Wait != "" && !report.Ready() {
		delayAnswer(ctx, wait{id: report.ID, timeout: timeout})
	}
	return a.reply(report, err)
}

func (a *API) withdraw(ctx context.Context, in *IDParam) (*output[client.Proposal], error) {
	return a.reply(a.Agents.Withdraw(ctx, callerOf(ctx), in.id()))
}

func (a *API) receipt(ctx context.Context, in *IDParam) (*output[client.Proposal], error) {
	return a.reply(a.Agents.Receive(ctx, callerOf(ctx), in.id()))
}

func (a *API) reply(report bot.Report, err error) (*output[client.Proposal], error) {
	if err != nil {
		return nil, a.problem(err)
	}
	return &output[client.Proposal]{wireProposal(report)}, nil
}

type listInput struct {
	Cursor int64 `query:"cursor" minimum:"0" doc:"The value of next in the previous page."`
	Limit  int   `query:"limit" minimum:"1" maximum:"100" default:"50"`
}

func (a *API) list(ctx context.Context, in *listInput) (*output[client.ProposalPage], error) {
	reports, next, err := a.Agents.List(ctx, callerOf(ctx), in.Cursor, in.Limit)
	if err != nil {
		return nil, a.problem(err)
	}
	var page client.ProposalPage
	for _, report := range reports {
		page.Proposals = append(page.Proposals, wireProposal(report))
	}
	if next != 0 {
		page.Next = strconv.FormatInt(next, 10)
	}
	return &output[client.ProposalPage]{page}, nil
}

type actionsInput struct {
	Name string `query:"name" doc:"List only this action, even if the policy has it under a glob."`
}

func (a *API) actions(ctx context.Context, in *actionsInput) (*output[client.ActionList], error) {
	var list client.ActionList
	for _, offer := range a.offers(callerOf(ctx).Agent, policy.ActionName(in.Name)) {
		list.Actions = append(list.Actions, client.Action{
			Name:          string(offer.Name),
			Tier:          string(offer.Tier),
			Reversibility: string(offer.Reversibility),
			Caller:        offer.Caller,
			Batch:         offer.Batch,
			Schema:        []byte(offer.Schema),
		})
	}
	return &output[client.ActionList]{list}, nil
}

// offers returns every offer if the name is empty.
func (a *API) offers(agent policy.AgentName, name policy.ActionName) []policy.Offer {
	if name == "" {
		return a.Agents.Offers(agent)
	}
	if offer, offered := a.Agents.Offer(agent, name); offered {
		return []policy.Offer{offer}
	}
	return nil
}

func wireProposal(r bot.Report) client.Proposal {
	delivery, deliveryError := r.Delivery()
	have, need := r.Seats()
	p := client.Proposal{
		ID:            string(r.ID),
		Action:        string(r.Action),
		Args:          []byte(r.Args),
		Resource:      r.Resource,
		Session:       string(r.SessionID),
		Batch:         string(r.Batch),
		Step:          r.Step,
		Tier:          string(r.Verdict.Tier),
		State:         client.State(r.State),
		Done:          r.Done(),
		Claimable:     r.Claimable(),
		Digest:        string(r.Digest),
		PolicyVersion: r.PolicyVersion,
		ExpiresAt:     r.ExpiresAt,
		Approvals:     client.Approvals{Have: have, Need: need},
		Delivery:      string(delivery),
		DeliveryError: deliveryError,
		DeliveryTrace: r.Trace,
		Grant:         string(r.Verdict.Grant.ID),
		Supersedes:    string(r.Supersedes),
		SupersededBy:  string(r.SupersededBy),
		Result:        []byte(r.Result),
		Verification:  string(r.Verification),
		URL:           r.URL,
		Message:       r.Message(),
	}
	for _, d := range r.Decisions {
		p.Decisions = append(p.Decisions, client.Decision{
			Decision:   string(d.Kind),
			By:         string(d.Reviewer.Who),
			Role:       string(d.Role),
			ReasonCode: d.Reason.Code,
			Incident:   d.Incident,
			Comment:    d.Comment,
			At:         d.At,
		})
	}
	for _, a := range r.Attempts {
		p.Attempts = append(p.Attempts, client.Attempt{At: a.StartedAt, Outcome: string(a.Outcome), Detail: a.Detail})
	}
	for _, o := range r.Observations {
		observation := client.Observation{At: o.At, Finding: string(o.Finding), Detail: o.Detail, Times: o.Times}
		attempt := &p.Attempts[o.Attempts-1]
		attempt.Observations = append(attempt.Observations, observation)
	}
	return p
}
