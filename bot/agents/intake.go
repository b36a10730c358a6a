package agents

import (
	"cmp"
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var errKeyReused = policy.Invalid("Idempotency-Key", "was already used for a different request")

// intake is a submission after all the work that needs no transaction.
type intake struct {
	snap      *engine.Snapshot
	caller    bot.Caller
	binding   policy.Binding
	candidate *engine.Candidate // nil after a fault
	// keyed finds an earlier request under the same idempotency key.
	keyed store.Repeat
	idle  idleness
	// fault is returned by the transaction, since a repeat gets its first answer even if it would now be refused.
	fault error
	// full is set by decide, which then commits at most an alert.
	full *bot.QueueFullError
}

func (s *Service) newIntake(
	ctx context.Context, snap *engine.Snapshot, submission bot.Submission, session store.AgentSession,
) *intake {
	binding := policy.Binding{SessionID: session.ID, Subject: session.Subject}
	in := &intake{snap: snap, caller: submission.Caller, binding: binding}
	submission, in.fault = bind(snap.Policy, submission, session)
	if in.fault == nil && submission.Key != "" {
		in.fault = s.cpu.Run(ctx, submission.Agent, func() { in.keyed = keyedRepeat(submission) })
	}
	if in.fault == nil {
		in.fault = s.prepare(ctx, in, submission)
	}
	return in
}

func keyedRepeat(s bot.Submission) store.Repeat {
	args, _ := policy.Canonicalize(s.Args) // what is not JSON is refused later
	return store.Repeat{
		Key:     store.IdempotencyKey(s.Agent, s.Key).In(s.Session),
		Content: store.Fingerprint(s.Action, args, s.OnBehalfOf, s.Claims),
	}
}

func (s *Service) prepare(ctx context.Context, in *intake, submission bot.Submission) error {
	snap := in.snap
	requester, err := snap.Directory.Requester(ctx, submission.Agent, submission.OnBehalfOf)
	if err != nil {
		return err
	}
	draft, err := snap.Drafter.Draft(ctx, policy.Request{
		ID: policy.NewID(), Agent: submission.Agent, Action: submission.Action, Args: submission.Args,
		OnBehalfOf: requester, Session: submission.Claims.Session, Binding: in.binding,
	})
	if err != nil {
		return err
	}
	if in.idle, err = s.readIdleness(ctx, draft, submission.Claims.Session); err != nil {
		return err
	}

	now := snap.Now()
	terms := store.Terms{
		ExpiresAt: now.Add(draft.Lifetime), Claims: submission.Claims, UntilReceived: submission.UntilReceived,
	}
	situation := policy.Situation{History: policy.History{Idle: in.idle.at(now)}}
	candidate, err := snap.Admission.NewCandidate(ctx, draft, terms, situation)
	if err != nil {
		return err
	}
	in.candidate = candidate
	return nil
}

func (in *intake) needs() (needs store.Needs) {
	if c := in.candidate; c != nil {
		addCandidateNeeds(&needs, c)
	}
	if in.keyed.Key != "" {
		needs.Repeats = append(needs.Repeats, in.keyed.Key)
	}
	if in.caller.Session != "" {
		needs.Sessions = append(needs.Sessions, in.caller.Session)
	}
	if in.idle.key != "" {
		needs.Markers = append(needs.Markers, in.idle.key)
	}
	return needs
}

func addCandidateNeeds(needs *store.Needs, c *engine.Candidate) {
	p := c.Proposal
	needs.Proposals = append(needs.Proposals, p.ID)
	needs.Repeats = append(needs.Repeats, c.RepeatKeys()...)
	needs.Repeats = append(needs.Repeats, engine.CooldownKey(p))
	needs.Resources = append(needs.Resources, p.Resource)
	c.AddNeeds(needs, p.CreatedAt)
	addQueueNeeds(needs, p.Agent, c.Expected)
}

// decide returns the transaction of the new proposal, or that of the earlier one which answers the request.
func (in *intake) decide(view *store.View) *engine.Tx {
	in.full = nil
	if err := checkSession(in.snap, view, in.caller); err != nil {
		return &engine.Tx{Err: err}
	}
	switch earlier, err := proposalUnderKey(view, in.keyed); {
	case err != nil:
		return &engine.Tx{Err: err}
	case earlier != "":
		return in.snap.Records.BeginNewest(view, earlier)
	}
	if in.fault != nil {
		return &engine.Tx{Err: in.fault}
	}

	c := in.candidate
	tx := c.Begin(view, in.snap.Now())
	joined, situation := c.CheckRepeat(tx, in.keyed.Key != "")
	if joined != nil {
		return joined
	}

	in.idle.check(tx, &c.Judgement)
	verdict := c.JudgeNew(tx, situation)
	if !c.PreparedFor(tx, verdict) {
		return tx
	}
	if verdict.Outcome == policy.Review && !c.Readable {
		return &engine.Tx{Err: bot.ErrTooLarge}
	}
	if in.full = checkQueues(in.snap, tx, verdict); in.full != nil {
		return tx
	}
	c.Admit(tx, verdict)

	in.idle.reset(tx)
	if in.keyed.Key != "" {
		keyed := in.keyed
		keyed.Proposal = tx.ID
		tx.Change.Repeats = append(tx.Change.Repeats, keyed)
	}
	c.RecordRequest(tx)
	return tx
}

// proposalUnderKey returns the proposal that already has the agent's key, or "" if there is none.
func proposalUnderKey(view *store.View, keyed store.Repeat) (policy.ID, error) {
	if keyed.Key == "" {
		return "", nil
	}
	id, err := view.Repeated(keyed.Key)
	if id == "" || err != nil {
		return "", err
	}
	if same, err := view.HasContent(keyed.Key, keyed.Content); !same {
		return "", cmp.Or(err, errKeyReused)
	}
	return id, nil
}
