package bot

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	reviewOverdue policy.Ground = "review_overdue"
	isPaused      policy.Ground = "paused"

	// overridableScan bounds the waiting proposals that are looked at for a list.
	overridableScan = 500
)

// overrides lets a commander run one waiting proposal without its review. It takes two steps, so that
// they see the frozen action first: the command prepares an override, and its button confirms it.
type overrides struct{ *core }

func (o overrides) list(ctx context.Context, cmd Command) (Answer, error) {
	who := o.vouch(ctx, cmd.By, cmd.Outsider, []policy.GroupName{o.Policy.Overrides.Commanders})
	if refusal := o.Policy.Overrides.CheckCommander(who.Reviewer); refusal != nil {
		return o.refuse(ctx, who, who.explain(refusal))
	}
	candidates, err := o.candidates(ctx, who)
	return o.replyWithList(o.cards.Overridable(candidates, o.now()), cmd.By), err
}

// candidates returns what the commander could override, the newest first.
func (o overrides) candidates(ctx context.Context, who person) ([]store.Proposal, error) {
	filter := store.Filter{State: store.Pending, Actions: append([]policy.ActionName{}, o.Policy.Overrides.CoveredActions()...)}
	waiting, err := o.outlinesWhere(o.Store.Unfinished(ctx, filter, store.Position{}, overridableScan), func(p store.Proposal) bool {
		return !lifecycle.ExpiredBy(p, o.now()) && o.checkScope(ctx, p, who) == nil
	})
	slices.SortFunc(waiting, func(a, b store.Proposal) int { return cmp.Compare(b.Seq, a.Seq) })
	return waiting, err
}

// checkScope runs the policy's expressions, so it comes before the transaction.
func (o overrides) checkScope(ctx context.Context, p store.Proposal, who person) *policy.Refusal {
	intent, err := p.Thaw()
	if err != nil || p.State != store.Pending || !who.in(o.Policy.Overrides.Commanders) {
		return policy.ErrOutOfScope // the transaction has the more exact refusal
	}
	draft, err := o.redraft(ctx, p, intent)
	var j *judgement
	if err == nil {
		j, err = o.reevaluate(ctx, p, draft)
	}
	if err != nil {
		return policy.Refuse(lookupFailed, "It could not be checked in time, so nothing was done. Try again.")
	}
	return j.CheckOverride(who.Reviewer)
}

func (o overrides) prepare(ctx context.Context, cmd Command) (Answer, error) {
	p, who, err := o.target(ctx, cmd)
	if err != nil {
		return Answer{}, err
	} else if p.ID == "" {
		return o.refuse(ctx, who, who.explain(cmp.Or(o.Policy.Overrides.CheckCommander(who.Reviewer),
			policy.Refuse(noSuchProposal, "There is no proposal with that id. Type %s to list what you could override.", command.Line(command.Override)))))
	}
	open, err := o.Store.UnderReview(ctx)
	if err != nil {
		return Answer{}, err
	}
	outOfScope := o.checkScope(ctx, p, who)

	// The offer shows the proposal as it stands, and its button counts the overrides prepared before.
	var offer card.Card
	var offered store.Progress
	return o.act(ctx, who, p, func(e *edit) (Answer, *policy.Refusal) {
		prepared := store.PreparedOverride{Decision: who.decision(store.Overriding, o.Policy.Overrides.Commanders, e), ExpiresAt: e.now.Add(o.Policy.Overrides.Expires)}
		prepared.Decision.Incident, prepared.Decision.Reason.Code = cmd.arg(command.Incident), cmd.arg(command.Code)
		if refusal := o.check(e, who, &prepared.Decision, open, outOfScope); refusal != nil {
			return Answer{}, refusal
		}
		if offered.Revision != e.Revision || len(offered.Prepared) != len(e.Prepared) {
			e.prepareFirst(func(context.Context) error {
				offer = o.private(o.cardsFor(cmd.By).OverrideOffer(e.Proposal, prepared, e.now), e.Proposal, who)
				offered = e.Progress
				return nil
			})
			return Answer{}, nil
		}
		if len(offer.Buttons) == 0 {
			return Answer{}, policy.Refuse(notApplicable, "It is too large to be shown here. Type %s, and give this command there.", command.Line(command.Console))
		}
		e.apply(lifecycle.OverridePrepared{Override: prepared})
		return replyWith(offer), nil
	})
}

// confirm returns the step for the button of a prepared override, counted from one.
func (o overrides) confirm(ctx context.Context, who person, p store.Proposal, which int) (step, error) {
	outOfScope := o.checkScope(ctx, p, who)
	open, err := o.Store.UnderReview(ctx)
	return func(e *edit) (Answer, *policy.Refusal) {
		if _, refusal := o.stillPending(e); refusal != nil {
			return Answer{}, refusal
		}
		if which < 1 || which > len(e.Prepared) || o.Policy.Identify(e.Prepared[which-1].Decision.Account) != who.Who {
			return Answer{}, policy.Refuse(foreignClick, "You have not prepared an override of this proposal. Type: %s", o.usage(e.ID))
		}
		prepared, terms := e.Prepared[which-1], o.Policy.Overrides
		decision := who.decision(store.Overriding, terms.Commanders, e)
		decision.Incident, decision.Reason, decision.Digest = prepared.Decision.Incident, prepared.Decision.Reason, prepared.Decision.Digest
		if refusal := o.check(e, who, &decision, open, outOfScope); refusal != nil {
			return Answer{}, refusal
		}
		if sooner := prepared.Decision.At.Add(terms.Expires); sooner.Before(prepared.ExpiresAt) { // the policy has changed
			prepared.ExpiresAt = sooner
		}
		if !e.now.Before(prepared.ExpiresAt) {
			return Answer{}, policy.Refuse(tooLate, "This override has lapsed. If it is still needed, type: %s", command.Line(command.Override, string(e.ID), decision.Incident, decision.Reason.Code))
		}

		due := e.now.Add(terms.ReviewWithin)
		e.apply(lifecycle.Overridden{Decision: decision, Override: store.Override{
			ExpiresAt: prepared.ExpiresAt, Bypassed: card.OpenSeats(e.Proposal), Accounts: o.Policy.Accounts(who.Who),
			ReviewedBy: terms.ReviewedBy, ReviewDue: due, RemindAt: due,
		}})
		o.alert(e, "A review was overridden", o.cards.OverrideAlert(e.Proposal), terms.ReviewedBy)
		return Answer{Kind: Reply, Text: fmt.Sprintf("Overridden: it is on its way. Its owners and %s have been told. Follow it with: %s", terms.ReviewedBy, command.Line(command.Show, string(e.ID)))}, nil
	}, err
}

func (o overrides) usage(id policy.ID) string {
	return command.Line(command.Override, string(id), "INCIDENT", "CODE")
}

// check makes every check of an override but that of its age, and completes its reason. Both steps make them.
func (o overrides) check(e *edit, who person, decision *store.Decision, open []store.Proposal, outOfScope *policy.Refusal) *policy.Refusal {
	terms := o.Policy.Overrides
	if refusal := terms.CheckCommander(who.Reviewer); refusal != nil {
		return who.explain(refusal)
	}
	switch {
	case e.State == store.Denied && slices.Contains(terms.CoveredActions(), e.Action): // it may have no resource
		return policy.ErrDenied
	case !terms.Covers(e.Action, e.Resource): // and so it is not theirs to hear about
		return policy.ErrOutOfScope
	}
	_, refusal := o.stillPending(e)
	return cmp.Or(refusal, outOfScope, o.checkOverdue(who, open, e), o.checkPause(e), o.checkGrounds(e.ID, decision))
}

func (o overrides) checkOverdue(who person, open []store.Proposal, e *edit) *policy.Refusal {
	for _, p := range open {
		if !e.now.Before(p.Override.ReviewDue) && !o.independentOf(p, who) {
			return policy.Refuse(reviewOverdue, "The review of your override of %s is overdue, so you get no new one. Ask another commander, or have someone from %s type: %s",
				p.ID, o.reviewers(p), command.Line(command.Close, string(p.ID), "COMMENT"))
		}
	}
	return nil
}

func (o overrides) checkPause(e *edit) *policy.Refusal {
	if pause := e.pause(); pause != nil {
		return policy.Refuse(isPaused, "%s paused %s, and an override does not lift that. If it is safe, first type: %s", pause.By, pause.Scope, card.ResumeLine(*pause))
	}
	return nil
}

func (o overrides) checkGrounds(id policy.ID, decision *store.Decision) *policy.Refusal {
	codes := o.Policy.Reasons.Override
	if decision.Incident == "" {
		return policy.Refuse(incomplete, "An override needs an incident and a reason code (%s). Type: %s", codes, o.usage(id))
	}
	if refusal := o.Policy.Overrides.CheckIncident(decision.Incident); refusal != nil {
		return refusal
	}
	reason, known := codes.Typed(decision.Reason.Code)
	if !known {
		return policy.Refuse(policy.BadReason, "An override needs a reason code (%s). Type: %s", codes, command.Line(command.Override, string(id), decision.Incident, "CODE"))
	}
	decision.Reason = reason
	return nil
}
