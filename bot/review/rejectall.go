package review

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// rejectAllWithin leaves time to answer. What is left is for the same command, given again.
const rejectAllWithin = bot.AnswerWithin - time.Second

// rejectAll rejects each of the agent's waiting proposals on which the person could have pressed Reject.
func (h *Handler) rejectAll(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	started := time.Now() // the platform's deadline is in real time
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return snap.Records.Refuse(ctx, who, refusal)
	}
	reason, known := snap.Policy.Reasons.Reject.Typed(arg(cmd, command.Code))
	if !known {
		return slip("Nothing was done. The reason code is one of: %s.", snap.Policy.Reasons.Reject), nil
	}
	agent, _ := inAnyCase(policy.Scope(arg(cmd, command.Agent)), snap.Policy.Scopes())

	var count atomic.Int64
	reject := func(p store.Proposal) error {
		rejected, err := rejectIfAllowed(ctx, snap, who, p, reason)
		if rejected {
			count.Add(1)
		}
		return err
	}
	var caveat string
	if who.LookupErr != nil {
		caveat = " " + card.GroupsUnknown
	}
	groups := slices.Concat(who.Groups, who.Borrowed())
	filter := store.Filter{Agent: policy.AgentName(agent), State: store.Pending, Groups: groups}
	for page, err := range engine.UnfinishedPages(ctx, h.Store, filter, store.Position{}) {
		if err := errors.Join(err, engine.InParallel(page.Proposals, reject)); err != nil {
			return bot.Answer{}, err
		}
		if page.More && time.Since(started) > rejectAllWithin {
			caveat = " There are more: give the command again."
			break
		}
	}
	rejected := english.Plural(int(count.Load()), "waiting proposal", "")
	return reply("Rejected %s of %s.%s", rejected, card.Brief(string(agent)), caveat), nil
}

func rejectIfAllowed(
	ctx context.Context, snap *engine.Snapshot, who engine.Person, p store.Proposal, reason policy.ReasonCode,
) (bool, error) {
	if _, altered := p.Thaw(); altered != nil {
		return false, nil
	}
	p, err := snap.Records.UpdateNeeding(ctx, p.ID, engine.DecisionNeeds(p), func(tx *engine.Tx) {
		intent, err := tx.Thaw()
		if err != nil || tx.State != store.Pending {
			return
		}
		panel := snap.Access.Panel(tx.Proposal, intent.OnBehalfOf)
		if panel.AdmitToSteer(who.Reviewer) == nil {
			decision := who.Decision(store.Rejection, panel.Role(who.Reviewer), tx)
			decision.Reason = reason
			tx.Apply(lifecycle.Decided{Decision: decision})
		}
	})
	return p.State == store.Rejected, err
}
