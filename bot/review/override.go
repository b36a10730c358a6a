package review

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// overridableScan bounds the waiting proposals that are looked at for a list.
const overridableScan = 500

// overrides lets a commander run one waiting proposal without its review. It takes two steps, so that they see
// the frozen action first: the command prepares an override, and its button confirms it.
type overrides struct {
	snap  *engine.Snapshot
	store *store.Store
}

func (o overrides) terms() policy.Overrides { return o.snap.Policy.Overrides }

func (o overrides) list(ctx context.Context, cmd bot.Command) (bot.Answer, error) {
	who := sender(ctx, o.snap, cmd, o.terms().Commanders)
	if refusal := o.terms().CheckCommander(who.Reviewer); refusal != nil {
		return o.snap.Records.Refuse(ctx, who, who.Explain(refusal))
	}
	candidates, err := o.candidates(ctx, who)
	list := o.snap.Cards.Overridable(candidates, o.snap.Now())
	return replyWith(o.snap.Views.Trim(list, cmd.By)), err
}

// candidates returns what the commander could override, the newest first.
func (o overrides) candidates(ctx context.Context, who engine.Person) ([]store.Proposal, error) {
	covered := append([]policy.ActionName{}, o.terms().CoveredActions()...) // nil would mean any action
	filter := store.Filter{State: store.Pending, Actions: covered}
	pending := o.store.Unfinished(ctx, filter, store.Position{}, overridableScan)
	candidates, err := o.snap.Views.OutlinesWhere(pending, func(p store.Proposal) bool {
		return !lifecycle.ExpiredBy(p, o.snap.Now()) && o.checkScope(ctx, p, who) == nil
	})
	slices.SortFunc(candidates, func(a, b store.Proposal) int { return cmp.Compare(b.Seq, a.Seq) })
	return candidates, err
}

func (o overrides) prepare(ctx context.Context, cmd bot.Command) (bot.Answer, error) {
	p, who, err := namedProposal(ctx, o.snap, cmd)
	if err != nil {
		return bot.Answer{}, err
	}
	absent := who.Explain(cmp.Or(o.terms().CheckCommander(who.Reviewer), errNothingToOverride))
	if p.ID == "" {
		return o.snap.Records.Refuse(ctx, who, absent)
	}
	answer, err := o.offer(ctx, cmd, who, p)
	if err == nil && !o.snap.Access.MaySee(who, p) { // the audit trail has the true ground
		return engine.RefusedAnswer(absent), nil
	}
	return answer, err
}

var errNothingToOverride = policy.Refuse(engine.NoSuchProposal,
	"There is no proposal with that id that you may see. Type %s to list what you could override.",
	command.Line(command.Override))

// offer prepares the override, and answers with the card that confirms it.
func (o overrides) offer(
	ctx context.Context, cmd bot.Command, who engine.Person, p store.Proposal,
) (bot.Answer, error) {
	checks, err := o.prepareChecks(ctx, who, p)
	if err != nil {
		return bot.Answer{}, err
	}

	// The offer shows the proposal as it stands, and its button counts the overrides prepared before.
	var offer card.Card
	var offered store.Progress
	return commit(ctx, o.snap, who, p, func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		prepared := store.PreparedOverride{
			Decision:  who.Decision(store.Overriding, o.terms().Commanders, tx),
			ExpiresAt: tx.Now.Add(o.terms().Expires),
		}
		prepared.Decision.Incident = arg(cmd, command.Incident)
		prepared.Decision.Reason.Code = arg(cmd, command.Code)
		if refusal := checks.run(tx, &prepared.Decision); refusal != nil {
			return bot.Answer{}, refusal
		}
		if offered.Revision != tx.Revision || len(offered.Prepared) != len(tx.Prepared) {
			tx.PrepareFirst(func(context.Context) error {
				whole := cardsFor(o.snap, cmd.By).OverrideOffer(tx.Proposal, prepared, tx.Now)
				offer = o.snap.Views.Private(whole, tx.Cards, who)
				offered = tx.Progress
				return nil
			})
			return bot.Answer{}, nil
		}
		if len(offer.Buttons) == 0 {
			return refuse(engine.NotApplicable,
				"It is too large to be shown here. Type %s, and give this command there.",
				command.Line(command.Console))
		}
		tx.Apply(lifecycle.OverridePrepared{Override: prepared})
		return replyWith(offer), nil
	})
}

// confirm returns the step for the button of a prepared override, counted from one.
func (o overrides) confirm(ctx context.Context, b press, p store.Proposal) (step, error) {
	who := b.who
	which := b.request.Which
	checks, err := o.prepareChecks(ctx, who, p)
	if err != nil {
		return nil, err
	}
	override := signable{kind: store.Overriding, needsSignature: o.snap.Policy.OverrideNeedsSignature(p.Verdict)}
	if override.needsSignature && which >= 1 && which <= len(p.Prepared) {
		override.shown = new(o.snap.Pages.OverrideOffer(p, p.Prepared[which-1], o.snap.Now()))
	}
	return func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		if _, refusal := stillPending(o.snap, tx); refusal != nil {
			return bot.Answer{}, refusal
		}
		exists := which >= 1 && which <= len(tx.Prepared)
		if !exists || o.snap.Policy.Identify(tx.Prepared[which-1].Decision.Account) != who.Who {
			return refuse(engine.ForeignClick,
				"You have not prepared an override of this proposal. Type: %s", overrideUsage(tx.ID))
		}
		prepared := tx.Prepared[which-1]
		decision := who.Decision(store.Overriding, o.terms().Commanders, tx)
		decision.Incident = prepared.Decision.Incident
		decision.Reason = prepared.Decision.Reason
		decision.Digest = prepared.Decision.Digest
		if refusal := checks.run(tx, &decision); refusal != nil {
			return bot.Answer{}, refusal
		}

		// A new policy may have shortened the life of an override.
		if sooner := prepared.Decision.At.Add(o.terms().Expires); sooner.Before(prepared.ExpiresAt) {
			prepared.ExpiresAt = sooner
		}
		if !tx.Now.Before(prepared.ExpiresAt) {
			again := command.Line(command.Override, string(tx.ID), decision.Incident, decision.Reason.Code)
			return refuse(engine.TooLate, "This override has lapsed. If it is still needed, type: %s", again)
		}
		override.txs = []*engine.Tx{tx}
		return b.withSignature(override, func(signature *store.Signature) bot.Answer {
			decision.Signature = signature
			return o.apply(tx, decision, prepared.ExpiresAt)
		})
	}, nil
}

func (o overrides) apply(tx *engine.Tx, decision store.Decision, expiresAt time.Time) bot.Answer {
	reviewers := o.terms().ReviewedBy
	due := tx.Now.Add(o.terms().ReviewWithin)
	tx.Apply(lifecycle.Overridden{Decision: decision, Override: store.Override{
		ExpiresAt:  expiresAt,
		Bypassed:   lifecycle.OpenSeats(tx.Proposal),
		Accounts:   o.snap.Policy.Accounts(decision.Reviewer.Who),
		ReviewedBy: reviewers,
		ReviewDue:  due,
		RemindAt:   due,
	}})
	o.snap.Alerts.Raise(tx, "A review was overridden", o.snap.Cards.OverrideAlert(tx.Proposal), reviewers)
	return reply("Overridden: it is on its way. Its owners and %s have been told. Follow it with: %s",
		reviewers, command.Line(command.Show, string(tx.ID)))
}

func overrideUsage(id policy.ID) string {
	return command.Line(command.Override, string(id), "INCIDENT", "CODE")
}
