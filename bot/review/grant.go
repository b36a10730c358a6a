package review

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// allow approves the proposal, and opens the grant that it offers.
func (b press) allow(tx *engine.Tx) (bot.Answer, *policy.Refusal) {
	found, refusal := b.findSeat(tx)
	terms := b.snap.Policy.Grant(tx.Verdict.GrantOffer)
	switch {
	case refusal != nil:
		return bot.Answer{}, refusal
	case terms.Name == "":
		return refuse(engine.NotApplicable, "No grant covers this proposal. You can still approve it by itself.")
	}
	if refusal := b.snap.Access.CheckOpenGrant(b.who, tx.Proposal); refusal != nil {
		return bot.Answer{}, refusal
	}

	form := b.snap.Cards.AllowForm(b.request, tx.Proposal)
	if b.values == nil {
		return bot.Answer{Kind: bot.OpenForm, Form: form}, nil
	}
	comment, fault := card.ReadComment(b.values)
	if fault != "" {
		faults := map[card.FieldName]string{card.CommentField: fault}
		return bot.Answer{Kind: bot.FixForm, Form: form, Errors: faults}, nil
	}

	id := policy.NewID()
	found.decided.Decision.Grant = id
	found.take(b.snap, card.Grounds{Comment: comment})
	openGrant(tx, terms, found.decided.Decision)
	if b.request.Which == card.FromPrivateReply { // unlike a card in a channel, that will not change to show it
		return reply("Your decision is recorded, and grant %s is open.", id), nil
	}
	return bot.Answer{Kind: bot.Recorded, Text: "Your decision is recorded."}, nil
}

func openGrant(tx *engine.Tx, terms policy.GrantTerms, approval store.Decision) {
	grant := store.Grant{
		ID: approval.Grant, Name: terms.Name, Version: terms.Version, Agent: tx.Agent, Proposal: tx.ID,
		By: approval.Reviewer, Account: approval.Account, Role: approval.Role,
		OpenedAt: tx.Now, ExpiresAt: terms.For.From(tx.Now), Max: terms.Max,
	}
	entry := store.Entry{
		At: tx.Now, Event: store.EventGrantOpened, Grant: grant.ID, Agent: grant.Agent,
		By: grant.By.Who, Account: grant.Account, Groups: grant.By.Groups, Role: grant.Role,
		Codes: []string{string(grant.Name), fmt.Sprintf("max:%d", terms.Max), "for:" + terms.For.String()},
	}
	opened := store.NewGrant{Grant: grant, Scope: tx.GrantScopes[terms.Name]}
	tx.Add(store.Change{Grants: []store.NewGrant{opened}, Entries: []store.Entry{entry}})
	tx.Count(store.GrantUses(grant.ID), 1)
}

func listGrants(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := snap.Directory.InAllGroups(ctx, cmd.By, cmd.Outsider)
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return engine.RefusedAnswer(refusal), nil
	}
	open, err := snap.Views.OpenGrants(ctx, who)
	list := card.Grants(open)
	if snap.Access.MayMissSome(who) {
		list = list.Incomplete()
	}
	return replyWith(snap.Views.Trim(list, cmd.By)), err
}

// revokeByCommand takes the id of a grant or of a proposal.
func (h *Handler) revokeByCommand(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	grants, err := h.Store.Grants(ctx)
	if err != nil {
		return bot.Answer{}, err
	}
	id, _ := policy.ParseID(arg(cmd, command.ID))
	if i := indexOfGrant(grants, id); i >= 0 {
		return revokeGrant(ctx, snap, sender(ctx, snap, cmd, grants[i].Role, snap.Policy.Oversight), grants[i])
	}
	return onProposal(ctx, snap, cmd, revoke)
}

func indexOfGrant(grants []store.Grant, id policy.ID) int {
	return slices.IndexFunc(grants, func(grant store.Grant) bool { return grant.ID == id })
}

func revokeGrant(ctx context.Context, snap *engine.Snapshot, who engine.Person, grant store.Grant) (bot.Answer, error) {
	switch {
	case !snap.Access.MaySeeGrant(who, grant):
		return snap.Records.Refuse(ctx, who, who.Explain(errNoSuchProposal))
	case !snap.Access.MayRevokeGrant(who, grant):
		return snap.Records.Refuse(ctx, who, who.Explain(policy.Refuse(policy.NoAuthority,
			"Only members of %s can revoke this grant. To hold its calls, pause its agent.", grant.Role)))
	case grant.Ended:
		return slip("That grant has already ended."), nil
	}
	err := snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		kept, err := tx.View.Grants()
		tx.Fail(err)
		if indexOfGrant(kept, grant.ID) >= 0 {
			entry := store.Entry{At: tx.Now, By: who.Who, Account: who.Account, Groups: who.Groups}
			entry.Codes = []string{"revoked"}
			tx.Add(grant.End(entry))
		}
	})
	return reply("The grant is revoked. Its calls that have not left yet go back to review."), err
}
