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

// rejoinWithin is how long after an action ran a repeat without a key is taken for a retry.
const rejoinWithin = 10 * time.Minute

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
// the agent's to mend are [*policy.InvalidError], [*RateError], [*QueueFullError] and [ErrTooLarge].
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
	report := c.report(result)
	report.Repeat = result.ID != in.proposal.ID
	return report, nil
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
	core *core
	// keyed finds a request under the same key, and identical one that asks for the same effect.
	keyed, identical store.Repeat
	draft            *policy.Draft
	proposal         store.Proposal
	// fault waits for the transaction: a repeat gets its first answer, even if it would now be refused.
	fault    error
	readable bool
	// full is set by decide, which then commits at most an alert.
	full *QueueFullError
}

func (c *core) intake(ctx context.Context, s Submission) *intake {
	in := &intake{core: c}
	if s.Key != "" {
		args, _ := policy.Canonicalize(s.Args) // what is not JSON is refused below
		in.keyed = store.Repeat{Key: repeatKey("key", s.Agent, s.Key), Content: fingerprint(s.Action, args, s.OnBehalfOf, s.Claims)}
	}

	request := policy.Request{ID: policy.NewID(), Agent: s.Agent, Action: s.Action, Args: s.Args, Session: s.Claims.Session}
	if request.OnBehalfOf, in.fault = c.directory.requester(ctx, s.Agent, s.OnBehalfOf); in.fault != nil {
		return in
	}
	if in.draft, in.fault = c.draft(ctx, request); in.fault != nil {
		return in
	}
	intent := in.draft.Intent
	in.proposal, in.fault = c.freeze(in.draft, s.Claims, c.now().Add(in.draft.Lifetime))
	in.proposal.UntilReceived, in.readable = s.UntilReceived, c.readable(in.proposal)
	in.identical.Key = repeatKey("same", intent.Agent, intent.Action, intent.Args, intent.OnBehalfOf)
	return in
}

func fingerprint(parts ...any) policy.Digest {
	text, _ := json.Marshal(parts, jsontext.AllowInvalidUTF8(true)) // of strings and checked JSON, so it cannot fail
	return policy.DigestOf(text)
}

func repeatKey(parts ...any) store.RepeatKey { return store.RepeatKey(fingerprint(parts...).Hex()) }

func (in *intake) needs() (needs store.Needs) {
	if in.fault == nil {
		needs = store.Needs{Proposals: []policy.ID{in.proposal.ID}, Repeats: []store.RepeatKey{in.identical.Key, cooldownOf(in.proposal)}, Unsettled: []string{in.proposal.Resource}}
		likely := in.draft.Judge(policy.Situation{Now: in.proposal.CreatedAt})
		needs.Tallies = append(queueKeys(in.proposal.Agent, likely), historyKeys(in.proposal, in.draft, likely)...)
	}
	if in.keyed.Key != "" {
		needs.Repeats = append(needs.Repeats, in.keyed.Key)
	}
	return needs
}

func (in *intake) decide(view *store.View) *edit {
	c := in.core
	in.full = nil
	if earlier, content := in.earlier(view, in.keyed.Key); earlier != nil {
		if earlier.err == nil && content != in.keyed.Content {
			earlier.err = errKeyReused
		}
		return earlier
	}
	if in.fault != nil {
		return &edit{err: in.fault}
	}
	twin := in.twin(view)
	if twin != nil && (in.keyed.Key == "" || twin.err != nil) {
		return twin
	}

	e := &edit{view: view, now: c.now(), Proposal: in.proposal}
	if twin != nil {
		e.Twin = twin.ID
	}
	if latest, _ := in.earlier(view, in.identical.Key); latest != nil && latest.err == nil && len(latest.Amendments) == 0 {
		e.Precedent = store.Precedent{ID: latest.ID, State: latest.State}
	}
	e.Verdict = e.judgeNew(in.draft)
	if e.Verdict.Outcome == policy.Review && !in.readable {
		return &edit{err: ErrTooLarge}
	}
	if in.full = c.checkQueues(e); in.full != nil {
		return e
	}
	c.admit(e)
	e.noteSession(in.draft)
	if in.keyed.Key != "" {
		e.change.Repeats = append(e.change.Repeats, store.Repeat{Key: in.keyed.Key, Proposal: e.ID, Content: in.keyed.Content})
	}
	e.change.Repeats = append(e.change.Repeats, store.Repeat{Key: in.identical.Key, Proposal: e.ID})
	return e
}

// twin returns the newest identical proposal that a repeat without a key would join, or nil.
func (in *intake) twin(view *store.View) *edit {
	e, _ := in.earlier(view, in.identical.Key)
	for e != nil && e.err == nil && !in.isRetryOf(e.Proposal, e.now) {
		if e.Twin == "" {
			return nil
		}
		e = in.core.newest(view, e.Twin)
	}
	return e
}

// earlier returns the newest successor of the proposal under the key, or nil if there is none.
func (in *intake) earlier(view *store.View, key store.RepeatKey) (*edit, policy.Digest) {
	if key == "" {
		return nil, ""
	}
	repeat, err := view.Repeat(key)
	if err != nil {
		return &edit{err: err}, ""
	} else if repeat == nil {
		return nil, ""
	}
	return in.core.newest(view, repeat.Proposal), repeat.Content
}

// newest begins an edit of the proposal, or of the last of its successors.
func (c *core) newest(view *store.View, id policy.ID) *edit {
	e := c.begin(view, id)
	for e.err == nil && e.SupersededBy != "" {
		e = c.begin(view, e.SupersededBy)
	}
	return e
}

// isRetryOf reports whether the request, which has no key and is the same as the proposal's, is most likely a retry.
func (in *intake) isRetryOf(p store.Proposal, now time.Time) bool {
	recent, hasEffect := now.Sub(p.ChangedAt) < rejoinWithin, (p.Ran() || p.Troubled()) && p.Verdict.Tier.Above(policy.Prepare)
	switch {
	case !p.Done():
		return true
	case in.proposal.UntilReceived && p.Received:
		return false
	case in.proposal.UntilReceived && p.UntilReceived: // an old read, or an old refusal, would only mislead
		return recent || hasEffect
	default:
		return recent && hasEffect
	}
}
