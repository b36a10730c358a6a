package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Submission is what an agent sends.
type Submission struct {
	Agent      policy.AgentName
	Action     policy.ActionName
	Args       jsontext.Value
	OnBehalfOf string
	Claims     store.Claims
	// Key is the agent's idempotency key, if it gave one.
	Key string
	// UntilReceived has repeats join the proposal until [Agents.Receive], instead of for ten minutes.
	UntilReceived bool
}

// checkText refuses what the store could not hold, which would otherwise pass for an outage.
func (s Submission) checkText() error {
	if !utf8.ValidString(string(s.Action)) || strings.ContainsRune(string(s.Action), 0) {
		return policy.Invalid("action", "is not the name of an action")
	}
	_, err := json.Marshal(s.Claims)
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return policy.Invalid(strings.Join(slices.Collect(fault.JSONPointer.Tokens()), "."), "must be text in UTF-8")
	}
	return err
}

// RateError means that the agent is proposing faster than its settings allow.
type RateError struct{ PerSecond int }

func (e *RateError) Error() string {
	return fmt.Sprintf("this agent may make %d proposals a second", e.PerSecond)
}

var errKeyReused = policy.Invalid("Idempotency-Key", "was already used for a different request")

// Propose judges a submission and puts it on disk, unless it repeats an earlier one. The errors that are
// the agent's to mend are [*policy.InvalidError], [*RateError], [ErrBacklogged], [*QueueFullError] and [ErrTooLarge].
func (a *Agents) Propose(ctx context.Context, s Submission) (Report, error) {
	if s.Agent == policy.UndoAgent {
		return Report{}, policy.Invalid("agent", "has a reserved name")
	}
	if fault := s.checkText(); fault != nil {
		return Report{}, a.Refuse(ctx, s.Agent, fault)
	}
	if err := a.pace(s.Agent); err != nil {
		return Report{}, err
	}
	if a.snapshots.shares.Backlogged(s.Agent) {
		return Report{}, ErrBacklogged
	}
	return under(a.snapshots, func(c *core) (Report, error) { return c.propose(ctx, s) })
}

func (c *core) propose(ctx context.Context, s Submission) (Report, error) {
	in := c.intake(ctx, s)

	var result store.Proposal
	err := c.Store.Write(ctx, in.needs(), func(view *store.View) (store.Change, error) {
		e := in.decide(view)
		result = e.Proposal
		return e.change, e.err
	})
	if _, invalid := errors.AsType[*policy.InvalidError](err); invalid || errors.Is(err, ErrTooLarge) {
		err = cmp.Or(c.record(ctx, store.Entry{Event: store.EventInvalid, Agent: s.Agent, Action: s.Action.ForRecord()}), err)
	}
	if err != nil {
		return Report{}, err
	} else if in.full != nil {
		return Report{}, in.full
	}
	report, err := c.reportOn(ctx, result)
	report.Repeat = in.candidate == nil || result.ID != in.proposal.ID
	return report, err
}

// Refuse audits a request that an adapter could not turn into a submission, and returns the error to answer with.
func (a *Agents) Refuse(ctx context.Context, agent policy.AgentName, fault error) error {
	if err := a.pace(agent); err != nil {
		return err
	}
	return cmp.Or(a.snapshots.record(ctx, store.Entry{Event: store.EventInvalid, Agent: agent}), fault)
}

func (a *Agents) pace(agent policy.AgentName) error {
	if limiter := a.limiters[agent]; limiter != nil && !limiter.AllowN(a.snapshots.config.Clock.Now(), 1) {
		return &RateError{limiter.Burst()}
	}
	return nil
}

// intake is a submission after all the work that needs no transaction.
type intake struct {
	*candidate // nil after a fault
	gate       *core
	// keyed finds a request under the same key.
	keyed   store.Repeat
	session session
	// fault waits for the transaction: a repeat gets its first answer, even if it would now be refused.
	fault error
	// full is set by decide, which then commits at most an alert.
	full *QueueFullError
}

func (c *core) intake(ctx context.Context, s Submission) *intake {
	in := &intake{gate: c}
	if s.Key != "" {
		in.fault = c.compute(ctx, s.Agent, func() {
			args, _ := policy.Canonicalize(s.Args) // what is not JSON is refused later
			in.keyed = store.Repeat{Key: store.IdempotencyKey(s.Agent, s.Key), Content: store.Fingerprint(s.Action, args, s.OnBehalfOf, s.Claims)}
		})
	}
	if in.fault == nil {
		in.candidate, in.fault = in.prepare(ctx, s)
	}
	return in
}

func (in *intake) prepare(ctx context.Context, s Submission) (*candidate, error) {
	c := in.gate
	requester, err := c.directory.requester(ctx, s.Agent, s.OnBehalfOf)
	if err != nil {
		return nil, err
	}
	draft, err := c.draft(ctx, policy.Request{
		ID: policy.NewID(), Agent: s.Agent, Action: s.Action, Args: s.Args, OnBehalfOf: requester, Session: s.Claims.Session,
	})
	if err != nil {
		return nil, err
	}
	if in.session, err = c.readSession(ctx, draft, s.Claims.Session); err != nil {
		return nil, err
	}
	terms := store.Terms{ExpiresAt: c.now().Add(draft.Lifetime), Claims: s.Claims, UntilReceived: s.UntilReceived}
	k, err := c.newCandidate(ctx, draft, terms, policy.Situation{History: policy.History{Idle: in.session.idle(c.now())}})
	if err != nil {
		return nil, err
	}
	return k, nil
}

func (in *intake) needs() (needs store.Needs) {
	if in.candidate != nil {
		p := in.proposal
		waiting, flooding := queueKeys(p.Agent, in.expected)
		used, migrated := in.usageKeys(p.CreatedAt)
		needs = store.Needs{
			Proposals: []policy.ID{p.ID},
			Repeats:   []store.RepeatKey{in.requestKey, cooldownOf(p)},
			Resources: []string{p.Resource},
			Tallies:   append(waiting, used...),
			Markers:   append(flooding, migrated...),
		}
	}
	if in.keyed.Key != "" {
		needs.Repeats = append(needs.Repeats, in.keyed.Key)
	}
	if in.session.key != "" {
		needs.Markers = append(needs.Markers, in.session.key)
	}
	return needs
}

func (in *intake) decide(view *store.View) *edit {
	in.full = nil
	if keyed := in.underSameKey(view); keyed != nil {
		return keyed
	}
	if in.fault != nil {
		return &edit{err: in.fault}
	}

	e := in.begin(view, in.gate.now())
	var situation policy.Situation
	switch twin := in.findTwin(e); {
	case twin == nil:
	case in.keyed.Key == "" && mayBeRetry(e.Proposal, twin.Proposal, e.now):
		if in.answeredBy(twin) || twin.err != nil {
			return twin
		}
		situation.RanBefore = twin.ID
	case isFreshEdit(twin.Proposal, e.now):
		situation.SameAsEdit = twin.ID
	}

	in.checkSession(e)
	verdict := e.judgeNew(in.candidate, situation)
	if !in.preparedFor(e, verdict) {
		return e
	}
	if verdict.Outcome == policy.Review && !in.readable {
		return &edit{err: ErrTooLarge}
	}
	if in.full = in.gate.checkQueues(e, verdict); in.full != nil {
		return e
	}
	in.admit(e, verdict)

	if in.session.key != "" {
		e.mark(in.session.key.Set(e.now))
	}
	if in.keyed.Key != "" {
		e.change.Repeats = append(e.change.Repeats, store.Repeat{Key: in.keyed.Key, Proposal: e.ID, Content: in.keyed.Content})
	}
	e.change.Repeats = append(e.change.Repeats, store.Repeat{Key: in.requestKey, Proposal: e.ID})
	return e
}

// checkSession has the rules evaluated again if another proposal has woken the session since they saw it as
// idle. Under a second counts as awake, so that proposals which come together do not undo each other.
func (in *intake) checkSession(e *edit) {
	if in.session.key == "" || in.Past().Idle < time.Second {
		return
	}
	last, err := e.view.Time(in.session.key)
	e.err = errors.Join(e.err, err)
	if last.Equal(in.session.last) {
		return
	}
	e.prepareFirst(func(ctx context.Context) error {
		in.session.last = last
		history := in.Past()
		history.Idle = in.session.idle(e.now)
		in.cooldown = cooldown{}
		return in.gate.compute(ctx, e.Agent, func() { in.Evaluation = in.Evaluate(e.now, history) })
	})
}

// underSameKey returns the newest successor of the proposal that has the agent's key, or nil if there is none.
func (in *intake) underSameKey(view *store.View) *edit {
	if in.keyed.Key == "" {
		return nil
	}
	id, err := view.Repeated(in.keyed.Key)
	if err != nil {
		return &edit{err: err}
	}
	if id == "" {
		return nil
	}
	if same, err := view.HasContent(in.keyed.Key, in.keyed.Content); !same {
		return &edit{err: cmp.Or(err, errKeyReused)}
	}
	return in.gate.newest(view, id)
}
