package bot

import (
	"context"
	"errors"
	"sync"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Reviews is the people's side of the gate.
type Reviews struct{ core *core }

// The grounds for refusing a click that do not come from the policy.
const (
	foreignClick policy.Ground = "foreign_click"
	tooLate      policy.Ground = "too_late"
	lookupFailed policy.Ground = "lookup_failed"
)

var errForeignClick = policy.Refuse(foreignClick, "This button does not belong to that proposal, so nothing was done.")

// Click decides what a click means. A decision or a refusal is on disk before it returns.
func (r *Reviews) Click(ctx context.Context, click Click) Answer {
	ctx, cancel := context.WithTimeout(ctx, AnswerWithin)
	defer cancel()
	answer, err := r.click(ctx, click)
	if err != nil {
		r.core.Log.Error("a click could not be recorded", "account", click.By.String(), "error", err)
		return Answer{Kind: Refused, Text: "Countersign could not confirm that this was recorded. If the card does not change in a moment, try again."}
	}
	return answer
}

func (r *Reviews) click(ctx context.Context, click Click) (Answer, error) {
	c := r.core
	b := ballot{core: c, Click: click}
	b.voter.Who = c.Policy.Identify(click.By)
	b.request, _ = click.Token.Parse() // a malformed one names no proposal

	p, err := c.Store.Proposal(ctx, b.request.Proposal)
	if errors.Is(err, store.ErrNotFound) {
		return refused(errForeignClick), c.record(ctx, b.refusal(errForeignClick).Entry())
	} else if err != nil {
		return Answer{}, err
	}
	if p.State == store.Pending {
		b.lookUp(ctx, p)
	}

	var answer Answer
	if _, err = c.edit(ctx, p.ID, func(e *edit) { answer = b.cast(e) }); err != nil {
		return Answer{}, err
	}
	return answer, nil
}

func refused(refusal *policy.Refusal) Answer {
	return Answer{Kind: Refused, Text: card.Visible(refusal.Text)}
}

// ballot is a click, with what the platforms say about the people involved.
type ballot struct {
	core *core
	Click
	request card.Request
	voter   authority
	earlier map[int]authority
}

func (b *ballot) lookUp(ctx context.Context, p store.Proposal) {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	if len(p.Decisions) > 0 {
		lookups.Go(func() { b.earlier = b.core.directory.approvers(ctx, p) })
	}
	if b.Outsider {
		_, b.voter.refusal = b.core.Policy.Reviewer(b.voter.Who, map[policy.Platform]policy.Profile{b.By.Platform: {Standing: policy.Outsider}}, nil)
	} else if b.voter = b.core.directory.authority(ctx, b.By, p.Verdict.Groups()); b.voter.doubt != nil {
		b.core.Log.Warn("a look-up failed", "proposal", p.ID, "error", b.voter.doubt)
	}
}

func (b *ballot) refusal(refusal *policy.Refusal) lifecycle.Refused {
	return lifecycle.Refused{By: b.voter.Who, Account: b.By, Ground: refusal.Ground}
}

func (b *ballot) cast(e *edit) Answer {
	decided, refusal := b.weigh(e)
	if refusal != nil {
		e.apply(b.refusal(refusal))
		return refused(refusal)
	}

	if cards := b.core.cards; card.NeedsForm(b.request.Verb, e.Proposal) {
		if b.Values == nil {
			return Answer{Kind: OpenForm, Form: cards.Form(b.request, e.Proposal)}
		}
		var faults map[card.FieldName]string
		if decided.Decision.Reason, decided.Decision.Comment, faults = cards.ReadForm(b.request.Verb, b.Values); len(faults) > 0 {
			return Answer{Kind: FixForm, Form: cards.Form(b.request, e.Proposal), Errors: faults}
		}
	}
	e.apply(decided)
	return Answer{Kind: Recorded, Text: "Your decision is recorded."}
}

// weigh returns the decision that the click makes, or why it makes none.
func (b *ballot) weigh(e *edit) (lifecycle.Decided, *policy.Refusal) {
	if b.request.Digest != e.Digest || !b.cameFromCardOf(e.Proposal) {
		return lifecycle.Decided{}, errForeignClick
	}
	var intent policy.Intent
	if e.State == store.Pending {
		intent, _ = b.core.stillStands(e)
	}
	switch {
	case e.State != store.Pending:
		return lifecycle.Decided{}, policy.Refuse(tooLate, "This is no longer waiting for a decision. %s", card.Outcome(e.Proposal))
	case b.voter.refusal != nil:
		return lifecycle.Decided{}, b.voter.refusal
	}

	panel := b.core.Policy.Panel(e.Verdict, intent.OnBehalfOf)
	decided := lifecycle.Decided{Decision: store.Decision{
		Kind: store.Rejection, Reviewer: b.voter.Reviewer, Account: b.By, Role: panel.Role(b.voter.Reviewer), Digest: b.request.Digest, At: e.now,
	}}
	seated, refusal := e.freeLapsedSeats(panel, b.earlier), panel.Admit(b.voter.Reviewer)
	if refusal == nil && b.request.Verb == card.Approve {
		var seating policy.Seating
		seating, refusal = panel.Join(seated, b.voter.Reviewer)
		decided.Decision.Kind, decided.Decision.Role, decided.Completes = store.Approval, seating.Role(len(seated)), len(seating.Open()) == 0
	}
	if refusal != nil && b.voter.doubt != nil {
		refusal = policy.Refuse(lookupFailed, "Your authority could not be checked just now, so nothing was done. Try again in a moment.")
	}
	return decided, refusal
}

// cameFromCardOf catches a button on one shared message that names another proposal.
func (b *ballot) cameFromCardOf(p store.Proposal) bool {
	if b.Channel == "" {
		return true
	}
	i := p.CardIn(b.Channel)
	return i >= 0 && (p.Cards[i].MessageID == b.MessageID || p.Cards[i].MessageID == "") // a click can outrun the record of the post
}

// freeLapsedSeats unseats the approvers who have lost their authority, and returns the others.
func (e *edit) freeLapsedSeats(panel policy.Panel, approvers map[int]authority) []policy.Reviewer {
	var seated []policy.Reviewer
	for i, decision := range e.Decisions {
		if decision.Kind != store.Approval {
			continue
		}
		// One who could not be looked up keeps the seat for now: dispatch asks again.
		reviewer := decision.Reviewer
		if fresh, asked := approvers[i]; asked && fresh.doubt == nil {
			reviewer = fresh.Reviewer
		}
		if _, refusal := panel.Join(seated, reviewer); refusal != nil {
			e.apply(lifecycle.Lapsed{Decision: i})
		} else {
			seated = append(seated, reviewer)
		}
	}
	return seated
}
