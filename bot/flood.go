package bot

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// QueueFullError means that a group already has as many of the agent's proposals as it takes.
type QueueFullError struct {
	Group policy.GroupName
	Limit int
}

func (e *QueueFullError) Error() string {
	return fmt.Sprintf("%s already has %d of this agent's proposals waiting; wait for decisions, or withdraw some", e.Group, e.Limit)
}

// floodKey is set from a flood's one alert until its queue has half drained.
func floodKey(agent policy.AgentName, group policy.GroupName) store.Flag {
	return store.NewFlag("flooding", string(agent), string(group))
}

func queueKeys(agent policy.AgentName, verdict policy.Verdict) (counts []store.TallyKey, flags []store.MarkerKey) {
	for _, group := range verdict.Groups() {
		counts = append(counts, lifecycle.WaitingKey(agent, group))
		flags = append(flags, floodKey(agent, group))
	}
	return counts, flags
}

func (e *edit) tally(key store.TallyKey) int {
	count, err := e.view.Tally(key)
	e.err = errors.Join(e.err, err)
	return count
}

func (e *edit) add(key store.TallyKey, count int) {
	e.change.Tallies = append(e.change.Tallies, store.Tally{Key: key, Count: count})
}

func (e *edit) isSet(flag store.Flag) bool {
	set, err := e.view.IsSet(flag)
	e.err = errors.Join(e.err, err)
	return set
}

func (e *edit) mark(marker store.Marker) { e.change.Markers = append(e.change.Markers, marker) }

// checkQueues finds a group whose queue is full, and alerts it the first time.
func (c *core) checkQueues(e *edit, verdict policy.Verdict) *QueueFullError {
	for _, group := range verdict.Groups() {
		waiting, limit, flooding := e.tally(lifecycle.WaitingKey(e.Agent, group)), c.Policy.QueueLimit(group), e.isSet(floodKey(e.Agent, group))
		if waiting < limit {
			if flooding && waiting <= limit/2 {
				e.mark(floodKey(e.Agent, group).Clear())
			}
			continue
		}
		if !flooding {
			e.mark(floodKey(e.Agent, group).Set())
			e.change = e.change.And(c.announce(store.Entry{Event: store.EventQueueFull, Agent: e.Agent, Groups: []policy.GroupName{group}}, store.Notice{
				Title: fmt.Sprintf("%s has filled the queue of %s", e.Agent, group),
				Text: fmt.Sprintf("It has %d proposals waiting, and more are refused. To clear them, type: %s. To stop it, a commander or oversight can type: %s",
					waiting, command.Line(command.RejectAll, string(e.Agent), "CODE"), command.Line(command.Pause, string(e.Agent))),
			}, c.Policy.Channels(group, c.Policy.Oversight)))
		}
		return &QueueFullError{group, limit}
	}
	return nil
}

// rejectAllWithin leaves time to answer. What is left is for the same command, given again.
const rejectAllWithin = AnswerWithin - time.Second

// rejectAll rejects each of the agent's waiting proposals on which the person could have pressed Reject.
func (c *core) rejectAll(ctx context.Context, cmd Command) (Answer, error) {
	started := time.Now() // the platform's deadline is in real time
	who := c.vouch(ctx, cmd.By, cmd.Outsider, c.Policy.GroupNames())
	reason, known := c.Policy.Reasons.Reject.Typed(cmd.arg(command.Code))
	agent, _ := inAnyCase(policy.Scope(cmd.arg(command.Agent)), c.Policy.Scopes())
	switch {
	case len(who.Groups) == 0:
		return c.refuse(ctx, who, who.explain(errInNoGroup))
	case !known:
		return Answer{Kind: Refused, Text: fmt.Sprintf("Nothing was done. The reason code is one of: %s.", c.Policy.Reasons.Reject)}, nil
	}

	var rejected atomic.Int64
	reject := func(p store.Proposal) error {
		if _, err := p.Thaw(); err != nil {
			return nil
		}
		p, err := c.editNeeding(ctx, p.ID, needsOf(p), func(e *edit) {
			if intent, err := e.Thaw(); err == nil && e.State == store.Pending {
				if panel := c.cards.Panel(e.Proposal, intent.OnBehalfOf); panel.AdmitToSteer(who.Reviewer) == nil {
					decision := who.decision(store.Rejection, panel.Role(who.Reviewer), e)
					decision.Reason = reason
					e.apply(lifecycle.Decided{Decision: decision})
				}
			}
		})
		if p.State == store.Rejected {
			rejected.Add(1)
		}
		return err
	}
	filter := store.Filter{Agent: policy.AgentName(agent), State: store.Pending, Groups: who.Groups}
	for after := (store.Position{}); ; {
		page, err := c.Store.UnfinishedPage(ctx, filter, after, sweepBatch)
		if err = errors.Join(err, sideBySide(page.Proposals, reject)); err != nil {
			return Answer{}, err
		}
		text := fmt.Sprintf("Rejected %s of %s.", english.Plural(int(rejected.Load()), "waiting proposal", ""), card.Brief(string(agent)))
		switch {
		case !page.More && who.doubt != nil:
			return Answer{Kind: Reply, Text: text + " " + card.GroupsUnknown}, nil
		case !page.More:
			return Answer{Kind: Reply, Text: text}, nil
		case time.Since(started) > rejectAllWithin:
			return Answer{Kind: Reply, Text: text + " There are more: give the command again."}, nil
		}
		after = page.End
	}
}
