package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// Command answers a use of /countersign.
func (h *Handler) Command(ctx context.Context, cmd bot.Command) bot.Answer {
	return h.answer(ctx, cmd.By, func(ctx context.Context, snap *engine.Snapshot) (bot.Answer, error) {
		return h.command(ctx, snap, cmd)
	})
}

func (h *Handler) command(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	if help, ok := checkSyntax(cmd.Invocation); !ok {
		return help, nil
	}
	switch cmd.Name {
	case command.Override:
		if arg(cmd, command.ID) == "" {
			return overrides{snap, h.Store}.list(ctx, cmd)
		}
		return overrides{snap, h.Store}.prepare(ctx, cmd)
	case command.Close:
		return closeReview(ctx, snap, cmd)
	case command.Pause:
		return pauseOrResume(ctx, snap, cmd)
	case command.Resume:
		return h.resume(ctx, snap, cmd)
	case command.Revoke:
		return h.revokeByCommand(ctx, snap, cmd)
	case command.Settle:
		return settleByCommand(ctx, snap, cmd)
	case command.Mark:
		return mark(ctx, snap, cmd)
	case command.Clear:
		return clearCooldown(ctx, snap, cmd)
	case command.RejectAll:
		return h.rejectAll(ctx, snap, cmd)
	case command.Away:
		return h.goAway(ctx, snap, cmd)
	case command.Back:
		return h.comeBack(ctx, snap, cmd)
	case command.Pending:
		return h.pending(ctx, snap, cmd)
	case command.Grants:
		return listGrants(ctx, snap, cmd)
	case command.Show:
		return show(ctx, snap, cmd)
	case command.Console:
		return h.OfferSignIn(ctx, snap, cmd)
	case command.WhoAmI:
		return whoAmI(ctx, snap, cmd)
	default:
		return replyWith(card.Help()), nil
	}
}

// checkSyntax answers a mistyped command with the right form.
func checkSyntax(typed command.Invocation) (help bot.Answer, ok bool) {
	spec, known := command.Find(typed.Name)
	if !known {
		return unknownCommand(typed.Name), false
	}
	missing := func(option command.Option) bool {
		return option.Required && strings.TrimSpace(typed.Args[option.Name]) == ""
	}
	if typed.Surplus || slices.ContainsFunc(spec.Options, missing) {
		return mistyped(spec.Usage()), false
	}
	return bot.Answer{}, true
}

// unknownCommand lists the commands, and suggests one if the name looks like a typo of it.
func unknownCommand(typed command.Name) bot.Answer {
	var names []command.Name
	for _, spec := range command.Specs() {
		names = append(names, spec.Name)
	}
	answer := slip("There is no command %q.", card.Brief(string(typed)))
	if nearest, isTypo := yamlfile.Nearest(typed, names); isTypo {
		answer.Text += fmt.Sprintf(" Did you mean %q?", nearest)
	}
	answer.Card = new(card.Help())
	return answer
}

func arg(cmd bot.Command, name command.Param) string {
	return strings.TrimSpace(strings.ToValidUTF8(cmd.Args[name], "\ufffd"))
}

// sender looks up which of the groups the person who gave a command is in.
func sender(ctx context.Context, snap *engine.Snapshot, cmd bot.Command, among ...policy.GroupName) engine.Person {
	return snap.Directory.Person(ctx, cmd.By, cmd.Outsider, among)
}

// namedProposal returns the proposal that a command names, and the sender's authority over it. If there is no
// such proposal, its id is empty.
func namedProposal(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (store.Proposal, engine.Person, error) {
	id, _ := policy.ParseID(arg(cmd, command.ID))
	p, err := snap.Records.Load(ctx, id)
	if err != nil && !errors.Is(err, bot.ErrNotFound) {
		return p, engine.Person{}, err
	}
	groups := append(snap.Access.Readers(p), snap.Policy.Overrides.Commanders)
	return p, sender(ctx, snap, cmd, groups...), nil
}

var errNoSuchProposal = policy.Refuse(engine.NoSuchProposal,
	"There is no proposal with that id that you may see. The id is at the foot of its card, and %s lists yours.",
	command.Line(command.Pending))

// onProposal runs a command on the proposal that it names. Those who may not see it learn nothing of it.
func onProposal(
	ctx context.Context, snap *engine.Snapshot, cmd bot.Command, stepFor func(*engine.Snapshot, engine.Person) step,
) (bot.Answer, error) {
	p, who, err := namedProposal(ctx, snap, cmd)
	if err != nil {
		return bot.Answer{}, err
	}
	if p.ID == "" {
		return snap.Records.Refuse(ctx, who, who.Explain(errNoSuchProposal))
	}
	do := stepFor(snap, who)
	return commit(ctx, snap, who, p, func(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
		if !who.In(snap.Access.Readers(tx.Proposal)...) && !who.Covers(tx.Proposal) {
			return bot.Answer{}, who.Explain(errNoSuchProposal)
		}
		return do(tx)
	})
}
