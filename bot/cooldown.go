package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// cooldownKey leads to the latest rejection in a row, or to nothing once the row has ended.
func cooldownKey(agent policy.AgentName, action policy.ActionName, resource string) store.RepeatKey {
	return store.RepeatKey(policy.DigestOf([]byte("rejected\x00" + string(agent) + "\x00" + string(action) + "\x00" + resource)).Hex())
}

func cooldownOf(p store.Proposal) store.RepeatKey { return cooldownKey(p.Agent, p.Action, p.Resource) }

// rejections returns those in a row of the proposal's agent, action and resource, if the last is that recent.
func (e *edit) rejections(within policy.Period) (row []policy.Rejection) {
	if e.err != nil || e.Agent == policy.UndoAgent { // a person asks for an undo, and may ask again
		return nil
	}
	var latest *store.Repeat
	if latest, e.err = e.view.Repeat(cooldownOf(e.Proposal)); latest == nil {
		return nil
	}
	for id := latest.Proposal; id != "" && len(row) < policy.RejectionsThatDeny; {
		var rejected store.Proposal
		if rejected, e.err = e.view.Proposal(id); e.err != nil {
			return nil
		}
		decision := rejected.Decisions[len(rejected.Decisions)-1]
		if len(row) == 0 && !e.now.Before(within.From(decision.At)) {
			return nil
		}
		intent, _ := rejected.Thaw() // without its arguments it still counts
		why := strings.TrimSuffix(decision.Reason.Label+": "+decision.Comment, ": ")
		row, id = append(row, policy.Rejection{ID: id, Args: intent.Args, Secrets: rejected.Wording.Secrets, Why: why}), rejected.EarlierRejection
	}
	return row
}

// noteDecision lets a rejection begin or lengthen a cool-down, and an approval end it.
func (e *edit) noteDecision() {
	latest := store.Repeat{Key: cooldownOf(e.Proposal)}
	if earlier, err := e.view.Repeat(latest.Key); err == nil && e.State != store.Rejected && (earlier == nil || earlier.Proposal == "") {
		return
	}
	if e.State == store.Rejected {
		if row := e.rejections(e.Plan.Cooldown); len(row) > 0 {
			e.apply(lifecycle.RejectedAgain{After: row[0].ID})
		}
		latest.Proposal = e.ID
	}
	e.change.Repeats = append(e.change.Repeats, latest)
}

var errNoCooldown = errors.New("there is no cool-down")

// clear ends every agent's cool-down for an action on a resource.
func (c *core) clear(ctx context.Context, cmd Command) (Answer, error) {
	action, resource := policy.ActionName(cmd.arg(command.Action)), cmd.arg(command.Resource)
	owner := c.Policy.OwnerOf(resource)
	if owner == "" {
		return Answer{Kind: Refused, Text: "Nothing was done. No group owns that resource; it is written as on the card."}, nil
	}
	who := c.vouch(ctx, cmd.By, cmd.Outsider, []policy.GroupName{owner})
	if !who.in(owner) {
		return c.refuse(ctx, who, who.explain(policy.Refuse(policy.NoAuthority, "Only the owners of a resource can clear its cool-down.")))
	}

	err := c.Store.Write(ctx, store.Needs{}, func(view *store.View) (change store.Change, _ error) {
		for _, agent := range c.Policy.AgentNames() {
			latest, err := view.Repeat(cooldownKey(agent, action, resource))
			if err != nil {
				return change, err
			} else if latest != nil && latest.Proposal != "" {
				change.Repeats = append(change.Repeats, store.Repeat{Key: latest.Key})
				change.Entries = append(change.Entries, store.Entry{
					At: c.now(), Event: store.EventCleared, Proposal: latest.Proposal, Agent: agent, Action: action,
					By: who.Who, Account: who.account, Groups: who.Groups,
				})
			}
		}
		if len(change.Entries) == 0 {
			return change, errNoCooldown
		}
		return change, nil
	})
	what := fmt.Sprintf("%s on %s", card.Brief(string(action)), card.Brief(resource))
	if errors.Is(err, errNoCooldown) {
		return Answer{Kind: Refused, Text: "Nothing was done. There is no cool-down for " + what + "."}, nil
	}
	return Answer{Kind: Reply, Text: "The cool-down for " + what + " is over."}, err
}
