package bot

import (
	"crypto/rand"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ErrTooLarge means that a proposal needs review, and that a reviewer could not read all of it.
var ErrTooLarge = errors.New("the proposal is too large to be shown whole on a card; send less, or split it")

// freeze completes a draft's intent, and makes of it a proposal that has yet to be judged.
func (c *core) freeze(draft *policy.Draft, claims store.Claims, expiresAt time.Time) (store.Proposal, error) {
	intent := draft.Intent
	intent.Salt, intent.Call, intent.ExpiresAt = rand.Text(), c.callOf(draft.Executor), expiresAt
	frozen, err := intent.Freeze()
	return store.Proposal{
		ID: intent.ID, Agent: intent.Agent, Action: intent.Action, Resource: intent.Resource, Intent: frozen,
		Terms: store.Terms{
			Digest: frozen.Digest(), CreatedAt: c.now(), ExpiresAt: expiresAt,
			Executor: draft.Executor, Wording: draft.Wording, Claims: card.ScrubClaims(claims, draft.Wording.Secrets.Scrubber(intent.Args)),
		},
	}, err
}

func (c *core) callOf(name policy.ExecutorName) policy.Call {
	if executor := c.Executors[name]; executor != nil {
		return executor.Terms().Call
	}
	return policy.Call{}
}

// redraft drafts a stored proposal again, as itself, under the policy of the moment.
func (c *core) redraft(p store.Proposal, intent policy.Intent) *policy.Draft {
	return c.Policy.Redraft(p.ID, intent, p.Claims.Session)
}

// judge gives the draft's verdict in the light of the records.
func (e *edit) judge(draft *policy.Draft, followsReview bool) policy.Verdict {
	situation := policy.Situation{Now: e.now, FollowsReview: followsReview}
	if e.err == nil {
		situation.Unsettled, e.err = e.view.Unsettled(draft.Intent.Action, draft.Intent.Resource)
	}
	return draft.Judge(situation)
}

// fits reports whether each channel that will get the judged proposal's card can show it, now and later.
func (c *core) fits(p store.Proposal) bool {
	channels := c.Policy.Channels(p.Verdict.Groups()...)
	if len(channels) == 0 {
		return true
	}
	p.State = store.Pending
	largest := c.cards.Proposal(p, p.CreatedAt).WithRoomForOutcome()
	for _, channel := range channels {
		if !c.Chats[channel.Platform()].Fits(largest) {
			return false
		}
	}
	return true
}

func (c *core) admit(e *edit) { e.apply(lifecycle.Admitted{}, c.routing(e.Proposal)) }

func (c *core) routing(p store.Proposal) lifecycle.Routed {
	if p.Verdict.Outcome != policy.Review {
		return lifecycle.Routed{}
	}
	return lifecycle.Routed{Channels: c.Policy.Channels(p.Verdict.Groups()...), Roster: c.cards.Roster(p)}
}

// outdated says what has changed under a proposal since it was frozen, or returns "".
func (c *core) outdated(p store.Proposal, intent policy.Intent) string {
	switch {
	case !c.Policy.Governs(intent):
		return "The policy for it changed."
	case c.callOf(p.Executor) != intent.Call:
		return "Its executor's address or credential changed."
	default:
		return ""
	}
}

// stillStands ends an open proposal that was altered or is outdated, and otherwise returns its intent.
func (c *core) stillStands(e *edit) (policy.Intent, bool) {
	intent, err := e.Thaw()
	if err != nil {
		c.revokeAltered(e)
		return intent, false
	}
	why := c.outdated(e.Proposal, intent)
	if why != "" {
		c.supersede(e, intent, why)
	}
	return intent, why == ""
}

// supersede replaces a proposal by one that is drafted and judged afresh. The successor keeps the expiry
// and the makers, and none of the approvals.
func (c *core) supersede(e *edit, intent policy.Intent, why string) {
	draft := c.Policy.Redraft(policy.NewID(), intent, e.Claims.Session)
	next := &edit{view: e.view, now: e.now}
	next.Proposal, next.err = c.freeze(draft, e.Claims, e.ExpiresAt)
	next.Supersedes, next.Twin = e.ID, e.Twin
	next.Verdict = next.judge(draft, e.Verdict.Outcome == policy.Review)
	if !c.fits(next.Proposal) {
		next.Verdict = next.Verdict.Denied(policy.Reason{Cause: policy.TooLarge, Text: "It is too large to be shown whole on a card."})
	}
	if next.Verdict.Outcome == policy.Deny { // the action may be gone, and with it the list of its secrets
		next.Wording.Secrets = append(next.Wording.Secrets, e.Wording.Secrets...)
	}
	c.admit(next)

	e.apply(lifecycle.Superseded{By: next.ID, Note: why})
	e.change, e.err = e.change.And(next.change), errors.Join(e.err, next.err)
}
