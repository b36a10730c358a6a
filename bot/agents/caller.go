package agents

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A request can outlast the session that it was authenticated in: its body may be slow, or it may wait. So the
// session is checked again after whatever is read for it, and in each transaction that it asks for.

var (
	errHostProposes = &bot.ForbiddenError{
		Why: "this agent proposes only in sessions; open one with POST /v1/sessions, and use that session's token",
	}
	errSessionHosts = &bot.ForbiddenError{Why: "a session's token cannot open or end a session"}
	errNotAHost     = &bot.ForbiddenError{Why: "the policy does not say `sessions: required` for this agent"}

	errOtherSession   = policy.Invalid("session", "is fixed by the session's token; leave it out")
	errOtherRequester = policy.Invalid("on_behalf_of", "is fixed by the session's token; leave it out")
	errNeedsRequester = policy.Invalid("on_behalf_of",
		"is required now, and this session has none; its host must open a new session")
)

func checkHost(rules *policy.Policy, caller bot.Caller) error {
	switch {
	case caller.Session != "":
		return errSessionHosts
	case !rules.RequiresSessions(caller.Agent):
		return errNotAHost
	default:
		return nil
	}
}

func checkProposer(rules *policy.Policy, caller bot.Caller) error {
	if caller.Session == "" && rules.RequiresSessions(caller.Agent) {
		return errHostProposes
	}
	return nil
}

func checkLive(rules *policy.Policy, session store.AgentSession, now time.Time) error {
	if !session.LiveAt(now) || !rules.RequiresSessions(session.Agent) {
		return bot.ErrSessionOver
	}
	return nil
}

// liveSession returns the caller's session, which is zero for an agent's own token, or [bot.ErrSessionOver].
func (s *Service) liveSession(ctx context.Context, caller bot.Caller) (store.AgentSession, error) {
	if caller.Session == "" {
		return store.AgentSession{}, nil
	}
	session, err := s.store.AgentSession(ctx, caller.Session)
	return session, cmp.Or(err, checkLive(s.policies.Current().Policy, session, s.clock.Now()))
}

// checkSession is liveSession inside a transaction.
func checkSession(snap *engine.Snapshot, view *store.View, caller bot.Caller) error {
	if caller.Session == "" {
		return nil
	}
	session, err := view.AgentSession(caller.Session)
	return cmp.Or(err, checkLive(snap.Policy, session, snap.Now()))
}

// bind gives a submission what its session fixes, and refuses one that says otherwise.
func bind(rules *policy.Policy, submission bot.Submission, session store.AgentSession) (bot.Submission, error) {
	if session.ID == "" {
		return submission, nil
	}
	if claimed := submission.Claims.Session; claimed != "" && claimed != string(session.ID) {
		return submission, errOtherSession
	}
	named, err := rules.Requester(session.Agent, cmp.Or(submission.OnBehalfOf, string(session.OnBehalfOf)))
	switch {
	case submission.OnBehalfOf != "" && (err != nil || named != rules.Resolve(session.OnBehalfOf)):
		return submission, errOtherRequester
	case session.OnBehalfOf == "" && (err != nil || named != ""): // the agent has been given `acts_for` since
		return submission, errNeedsRequester
	}
	submission.Claims.Session = string(session.ID)
	submission.OnBehalfOf = string(session.OnBehalfOf)
	return submission, nil
}
