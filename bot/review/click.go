package review

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// clickReadTimeout bounds the reading of facts for a click, whose answer cannot wait.
const clickReadTimeout = 1500 * time.Millisecond

var (
	errForeignClick = policy.Refuse(engine.ForeignClick,
		"This button does not belong to that proposal, so nothing was done.")
	errFilesOwed = policy.Refuse(engine.Incomplete, "Its files are not here yet, so it cannot be approved.")
)

// Click answers a press of a button, or the submission of its form.
func (h *Handler) Click(ctx context.Context, click bot.Click) bot.Answer {
	return h.answer(ctx, click.By, func(ctx context.Context, snap *engine.Snapshot) (bot.Answer, error) {
		answer, err := h.click(ctx, snap, click)
		if err != nil {
			return bot.Answer{}, err
		}
		return h.discreet(ctx, snap, click, answer)
	})
}

// press is a click, with what the platforms say about the people involved.
type press struct {
	snap       *engine.Snapshot
	who        engine.Person
	request    card.Request
	values     map[card.FieldName]string // of the form; nil for the button that opens it
	signed     *bot.Signed
	onlyToSign bool
	// approvers are those who have approved already.
	approvers engine.Approvers
}

func (h *Handler) click(ctx context.Context, snap *engine.Snapshot, click bot.Click) (bot.Answer, error) {
	request, _ := click.Token.Parse() // a malformed one names no proposal
	b := press{snap: snap, who: engine.Person{Account: click.By}, request: request, values: click.Values}
	b.who.Who = snap.Policy.Identify(click.By)
	b.signed = click.Signed
	b.onlyToSign = click.OnlyToSign
	if b.onlyToSign && request.Verb != card.Approve && request.Verb != card.Override {
		return snap.Records.Refuse(ctx, b.who, errNothingToSign)
	}

	p, err := h.Store.Proposal(ctx, request.Proposal)
	if errors.Is(err, store.ErrNotFound) {
		var shared engine.Shared
		if shared, err = snap.Records.LoadShared(ctx, request.Proposal); err == nil {
			return h.clickShared(ctx, b, click, shared)
		}
	}
	if errors.Is(err, store.ErrNotFound) {
		return snap.Records.Refuse(ctx, b.who, errForeignClick)
	}
	if err != nil {
		return bot.Answer{}, err
	}
	// What is over stays over, so a late decision is refused without asking anyone.
	if !p.Done() || request.Verb == card.Settle || request.Verb == card.Undo {
		b.who, b.approvers = lookUp(ctx, snap, click, p)
	}

	do, err := h.stepFor(ctx, b, click, p)
	if err != nil {
		return bot.Answer{}, err
	}
	var repeat bool
	answer, err := commit(ctx, snap, b.who, p, func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		if request.Digest != tx.Digest || !cameFromOneOf(click, tx.Cards) {
			return bot.Answer{}, errForeignClick
		}
		if request.Verb.Approves() && lacksFiles(tx.Cards, click.Channel) {
			return bot.Answer{}, errFilesOwed
		}
		if tx.Step > 0 && tx.State == store.Pending {
			return refuse(engine.NotApplicable, "It is a step of a plan, and is decided on the plan's card. Type: %s",
				command.Line(command.Show, string(tx.SharedCard)))
		}
		answer, refusal := do(tx)
		countIfDuplicate(request.Verb, tx, refusal)
		repeat = b.repeats(tx.Proposal, refusal)
		return answer, refusal
	})
	answer.Repeat = repeat
	return answer, err
}

func lacksFiles(cards []store.Card, channel policy.Channel) bool {
	i := store.CardIn(cards, channel)
	return i >= 0 && cards[i].FilesOwed
}

// countIfDuplicate tells a click that asks for a second run from one on what has expired. The refusal may be nil.
func countIfDuplicate(verb card.Verb, tx *engine.Tx, refusal *policy.Refusal) {
	wasApproved := tx.State == store.Approved || len(tx.Attempts) > 0
	if verb.Approves() && wasApproved && refusal != nil && refusal.Ground == engine.TooLate {
		refusal.Ground = measure.DuplicateClick
	}
}

func isOnPrivateCopy(click bot.Click) bool {
	return click.Channel == "" && click.Values == nil && click.By.Platform != policy.Console
}

// lookUp asks about the person who clicked and the earlier approvers at once.
func lookUp(
	ctx context.Context, snap *engine.Snapshot, click bot.Click, p store.Proposal,
) (who engine.Person, approvers engine.Approvers) {
	var lookups sync.WaitGroup
	if len(p.Decisions) > 0 {
		lookups.Go(func() { approvers = snap.Directory.Approvers(ctx, p) })
	}
	who = snap.Directory.Person(ctx, click.By, click.Outsider, snap.Access.Actors(p))
	lookups.Wait()
	return who, approvers
}

// stepFor does the button's slow work, and returns what is left for the transaction.
func (h *Handler) stepFor(ctx context.Context, b press, click bot.Click, p store.Proposal) (step, error) {
	switch b.request.Verb {
	case card.Edit:
		return b.edit(ctx, p), nil
	case card.Undo:
		return undo(ctx, b.snap, b.who, p), nil
	case card.Settle:
		as, form := card.SettleForm(b.request)
		return settle(b.snap, b.who, as, form, b.values), nil
	case card.Escalate:
		return b.escalate, nil
	case card.Revoke:
		return revoke(b.snap, b.who), nil
	case card.Override:
		return overrides{b.snap, h.Store}.confirm(ctx, b, p)
	case card.LeaveOut:
		return func(*engine.Tx) (bot.Answer, *policy.Refusal) { return bot.Answer{}, errForeignClick }, nil
	default:
		if isOnPrivateCopy(click) {
			b.request.Which = card.FromPrivateReply
		}
		if b.request.Verb == card.Allow {
			return b.allow, nil
		}
		return b.decide, nil
	}
}

// cameFromOneOf catches a button on one message in a channel that names another proposal.
func cameFromOneOf(click bot.Click, cards []store.Card) bool {
	if click.Channel == "" {
		return true
	}
	i := store.CardIn(cards, click.Channel)
	if i < 0 {
		return false
	}
	posted := cards[i].MessageID
	return posted == click.MessageID || posted == "" // a click can outrun the record of the post
}

// admitToSteer admits someone who would edit or escalate.
func (b press) admitToSteer(tx *engine.Tx) (policy.Panel, *policy.Refusal) {
	intent, refusal := stillPending(b.snap, tx)
	if refusal != nil {
		return policy.Panel{}, refusal
	}
	panel := b.snap.Access.Panel(tx.Proposal, intent.OnBehalfOf)
	return panel, b.who.Explain(panel.AdmitToSteer(b.who.Reviewer))
}
