package bot

import (
	"cmp"
	"context"
	"errors"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// ErrTooLarge means that a proposal needs review, and that a reviewer could not read all of it.
var ErrTooLarge = errors.New("the proposal is too large for a reviewer to be given whole; send less, or split it")

// callerCall stands in the intent of an action that the agent runs itself.
var callerCall = policy.Call{Destination: "caller", Credential: "the agent's own"}

// destination returns where a proposal's call would go now, and with which class of credential.
func (c *core) destination(name policy.ExecutorName, plan policy.Plan) policy.Call {
	if plan.Caller {
		return callerCall
	}
	return c.terms(name).Call
}

// moved reports whether the executor's address or credential is no longer the intent's.
func (c *core) moved(p store.Proposal, intent policy.Intent) bool {
	intent.Call.HTTP, intent.Call.Tool = nil, nil
	return c.destination(p.Executor, p.Plan) != intent.Call
}

// redraft drafts a stored proposal again, as itself, under the policy of the moment.
func (c *core) redraft(ctx context.Context, p store.Proposal, intent policy.Intent) (*policy.Draft, error) {
	draft, err := c.draftAgain(ctx, p.ID, p, intent)
	if err != nil {
		return nil, err
	}
	draft.Editors = p.Editors()
	return draft, nil
}

func (c *core) draftAgain(ctx context.Context, id policy.ID, p store.Proposal, intent policy.Intent) (draft *policy.Draft, err error) {
	cutShort := c.compute(ctx, p.Agent, func() { draft, err = c.Policy.Redraft(ctx, id, intent, p.Claims.Session) })
	return draft, cmp.Or(cutShort, err)
}

// reevaluate runs a stored proposal's rules now, on the history that it was admitted on.
func (c *core) reevaluate(ctx context.Context, p store.Proposal, draft *policy.Draft) (*judgement, error) {
	j := &judgement{core: c}
	return j, c.compute(ctx, p.Agent, func() { j.Evaluation = draft.Evaluate(c.now(), p.Verdict.Past()) })
}

// outdated says what has changed under a proposal since it was frozen, or returns "".
func (c *core) outdated(p store.Proposal, intent policy.Intent) string {
	switch {
	case !c.Policy.Governs(intent):
		return "The policy for it changed."
	case c.moved(p, intent):
		return "Its executor's address or credential changed."
	default:
		return ""
	}
}

// stillStands returns the intent of an open proposal, or revokes one that was altered. The caller has thawed it,
// and has had it superseded if it was outdated.
func (c *core) stillStands(e *edit) (policy.Intent, bool) {
	intent, err := e.Thaw()
	if err != nil {
		c.revokeAltered(e)
		return intent, false
	}
	return intent, c.outdated(e.Proposal, intent) == ""
}
