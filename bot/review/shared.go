package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A press on a shared card is a press on each of its proposals, in one transaction. Each makes every check of its
// own. In a batch, the press counts for those that accept it. In a plan, it counts for all the steps or for none.

// sharedPress is a click on a shared card.
type sharedPress struct {
	press
	shared engine.Shared
	// approversOf has those who have approved each proposal already.
	approversOf map[policy.ID]engine.Approvers
}

func (h *Handler) clickShared(ctx context.Context, b press, click bot.Click, shared engine.Shared) (bot.Answer, error) {
	snap := b.snap
	b.who = snap.Directory.Person(ctx, click.By, click.Outsider, snap.Access.ActorsOnAll(shared.Proposals))
	if b.request.Digest != card.DigestOfAll(shared.Proposals) || !cameFromOneOf(click, shared.Cards) {
		return snap.Records.Refuse(ctx, b.who, errForeignClick)
	}
	if b.request.Verb == card.Approve && lacksFiles(shared.Cards, click.Channel) {
		return snap.Records.Refuse(ctx, b.who, errFilesOwed)
	}
	if b.request.Verb != card.Escalate && isOnPrivateCopy(click) {
		b.request.Which = card.FromPrivateReply
	}

	s := sharedPress{press: b, shared: shared, approversOf: map[policy.ID]engine.Approvers{}}
	concerned := s.concerned()
	err := engine.InParallel(concerned, func(p store.Proposal) error {
		_, err := snap.Admission.RenewIfOutdated(ctx, p) // a click can overtake the check that follows a new policy
		return err
	})
	if err != nil {
		return bot.Answer{}, err
	}
	for _, p := range concerned {
		if p.State == store.Pending && len(p.Decisions) > 0 {
			s.approversOf[p.ID] = snap.Directory.Approvers(ctx, p)
		}
	}
	return s.commit(ctx, concerned)
}

func (s sharedPress) isPlan() bool { return s.shared.Proposals[0].Step > 0 }

// concerned returns the proposals that the press can change. If there are none, the first will say why.
func (s sharedPress) concerned() []store.Proposal {
	all := s.shared.Proposals
	wanted := store.Pending
	if s.request.Verb == card.Revoke {
		wanted = store.Approved
	}
	concerned := slices.DeleteFunc(slices.Clone(all), func(p store.Proposal) bool { return p.State != wanted })
	switch {
	case s.isPlan() && wanted == store.Pending:
		return all
	case len(concerned) == 0:
		return all[:1]
	default:
		return concerned
	}
}

func (s sharedPress) commit(ctx context.Context, concerned []store.Proposal) (bot.Answer, error) {
	var answer bot.Answer
	_, err := s.snap.Records.UpdateTogether(ctx, concerned, func(txs []*engine.Tx) {
		var refusal *policy.Refusal
		if answer, refusal = s.do(txs, concerned); refusal != nil {
			countIfDuplicate(s.request.Verb, txs[0], refusal)
			txs[0].Apply(s.who.Refused(refusal))
			answer = engine.RefusedAnswer(refusal)
			answer.Repeat = s.repeats(txs[0].Proposal, refusal)
		}
	})
	if err != nil {
		return bot.Answer{}, err
	}
	return answer, nil
}

func (s sharedPress) do(txs []*engine.Tx, asShown []store.Proposal) (bot.Answer, *policy.Refusal) {
	for i, tx := range txs {
		if tx.Digest != asShown[i].Digest {
			return bot.Answer{}, errForeignClick
		}
	}
	switch verb := s.request.Verb; {
	case verb == card.Approve, verb == card.Reject, verb == card.LeaveOut && !s.isPlan():
		return s.decide(txs)
	case verb == card.Escalate:
		return onEach(txs, s.escalate)
	case verb == card.Revoke:
		return s.revoke(txs)
	default:
		return bot.Answer{}, errForeignClick
	}
}

// onEach returns the first answer. It refuses only if every proposal does.
func onEach(txs []*engine.Tx, do step) (answer bot.Answer, refusal *policy.Refusal) {
	for _, tx := range txs {
		own, ownRefusal := do(tx)
		refusal = cmp.Or(refusal, ownRefusal)
		if ownRefusal == nil && answer.Kind == "" {
			answer = own
		}
	}
	if answer.Kind == "" {
		return bot.Answer{}, refusal
	}
	return answer, nil
}

func (s sharedPress) revoke(txs []*engine.Tx) (bot.Answer, *policy.Refusal) {
	if _, refusal := onEach(txs, revoke(s.snap, s.who)); refusal != nil {
		return bot.Answer{}, refusal
	}
	stopped := slices.DeleteFunc(slices.Clone(txs), func(tx *engine.Tx) bool { return tx.StoppedBy == "" })
	return reply("You revoked %s, which will not run. Any call that had already left is not affected.",
		english.Plural(len(stopped), "proposal", "")), nil
}

func (s sharedPress) decide(txs []*engine.Tx) (bot.Answer, *policy.Refusal) {
	var seats []seat
	var firstRefusal *policy.Refusal
	for _, tx := range txs {
		b := s.press
		b.approvers = s.approversOf[tx.ID]
		if found, refusal := b.findSeat(tx); refusal != nil {
			firstRefusal = cmp.Or(firstRefusal, refusal)
		} else {
			seats = append(seats, found)
		}
	}
	if len(seats) == 0 || (s.isPlan() && firstRefusal != nil) {
		return bot.Answer{}, firstRefusal
	}

	if seats[0].needsSignature() && !s.canSignHere(seats[0].tx) { // before a form is filled in for nothing
		return s.sendToConsole(seats[0].tx)
	}
	var grounds card.Grounds
	if card.NeedsForm(s.request.Verb, seats[0].tx.Proposal) {
		form := s.snap.Cards.SharedForm(s.request, s.shared.Proposals)
		if s.values == nil {
			return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
		}
		var faults map[card.FieldName]string
		grounds, faults = s.snap.Cards.ReadForm(s.request.Verb, s.values)
		if s.request.Verb == card.LeaveOut {
			seats = s.chosen(seats, faults)
		}
		if len(faults) > 0 {
			return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
		}
	}
	for i := range seats {
		seats[i].decided.Decision.SharedCard = s.shared.ID
		seats[i].decided.Decision.Together = len(seats)
	}
	return s.takeSigned(seats, grounds, func() bot.Answer { return s.recorded(len(seats), len(txs)) })
}

// chosen returns the seats of the items that the form names, and adds any fault to the others.
func (s sharedPress) chosen(seats []seat, faults map[card.FieldName]string) []seat {
	open := make([]policy.ID, len(seats))
	for i, each := range seats {
		open[i] = each.tx.ID
	}
	ids, fault := card.ReadItems(s.values, s.shared.Items, open)
	if fault != "" {
		faults[card.ItemsField] = fault
	}
	return slices.DeleteFunc(seats, func(each seat) bool { return !slices.Contains(ids, each.tx.ID) })
}

func (s sharedPress) recorded(decided, waiting int) bot.Answer {
	covered := english.Plural(decided, "proposal", "")
	switch {
	case s.request.Verb == card.LeaveOut:
		return reply("You left out %s. The rest still wait for a decision.", covered)
	case decided < waiting:
		return reply("Your decision is recorded for %s. It does not count for the other %d, "+
			"which you had approved already or which are no longer waiting.", covered, waiting-decided)
	case s.request.Which == card.FromPrivateReply:
		return reply("Your decision is recorded for %s.", covered)
	default:
		return bot.Answer{Kind: bot.Recorded, Text: "Your decision is recorded for " + covered + "."}
	}
}
