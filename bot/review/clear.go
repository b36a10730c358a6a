package review

import (
	"context"
	"fmt"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// clearCooldown ends every agent's cool-down for an action on a resource.
func clearCooldown(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	action := policy.ActionName(arg(cmd, command.Action))
	resource := arg(cmd, command.Resource)
	owner := snap.Policy.OwnerOf(resource)
	if owner == "" || snap.Policy.Misspelt(resource) { // or the owner of PROD-db could clear that of prod-db
		return slip("Nothing was done. No group owns that resource; it is written as on the card."), nil
	}
	who := sender(ctx, snap, cmd, owner)
	if refusal := snap.Access.CheckClear(who, resource); refusal != nil {
		return snap.Records.Refuse(ctx, who, refusal)
	}

	name := store.CooldownName(action, snap.Policy.GlobOf(action))
	var cleared bool
	err := snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		for _, agent := range snap.Policy.AgentNames() {
			key := store.CooldownKey(agent, name, resource)
			latest, err := tx.View.Repeated(key)
			tx.Fail(err)
			if latest == "" {
				continue
			}
			tx.Change.Repeats = append(tx.Change.Repeats, store.Repeat{Key: key})
			tx.Change.Entries = append(tx.Change.Entries, store.Entry{
				At: tx.Now, Event: store.EventCleared, Proposal: latest, Agent: agent, Action: action,
				By: who.Who, Account: who.Account, Groups: who.Groups,
			})
		}
		cleared = len(tx.Change.Entries) > 0
	})
	if err != nil {
		return bot.Answer{}, err
	}
	what := fmt.Sprintf("%s on %s", card.Brief(string(action)), card.Brief(resource))
	if !cleared {
		return slip("Nothing was done. There is no cool-down for %s.", what), nil
	}
	return reply("The cool-down for %s is over.", what), nil
}
