package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Propose implements [bot.Agents].
func (s *Service) Propose(ctx context.Context, submission bot.Submission) (bot.Report, error) {
	fault := cmp.Or(checkAction(submission.Action), checkClaims(submission.Claims))
	if err := s.admitRequest(ctx, submission.Caller, fault); err != nil {
		return bot.Report{}, err
	}
	return engine.Under(s.policies, func(snap *engine.Snapshot) (bot.Report, error) {
		return s.propose(ctx, snap, submission)
	})
}

// admitRequest makes the checks that come before any work. fault is what is already known to be wrong with it.
func (s *Service) admitRequest(ctx context.Context, caller bot.Caller, fault error) error {
	if caller.Agent == policy.UndoAgent {
		return policy.Invalid("agent", "has a reserved name")
	}
	if err := checkProposer(s.policies.Current().Policy, caller); err != nil {
		return err
	}
	if fault != nil {
		return s.Refuse(ctx, caller.Agent, fault)
	}
	if err := s.checkRate(caller.Agent); err != nil {
		return err
	}
	if s.cpu.Backlogged(caller.Agent) {
		return bot.ErrBacklogged
	}
	return nil
}

// Refuse implements [bot.Agents].
func (s *Service) Refuse(ctx context.Context, agent policy.AgentName, fault error) error {
	if err := s.checkRate(agent); err != nil {
		return err
	}
	return cmp.Or(s.policies.Audit(ctx, store.Entry{Event: store.EventInvalid, Agent: agent}), fault)
}

// checkAction and checkClaims refuse what the store could not hold, which would otherwise pass for an outage.
func checkAction(action policy.ActionName) error {
	if !utf8.ValidString(string(action)) || strings.ContainsRune(string(action), 0) {
		return policy.Invalid("action", "is not the name of an action")
	}
	return nil
}

func checkClaims(claims store.Claims) error {
	_, err := json.Marshal(claims)
	if fault, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		field := strings.Join(slices.Collect(fault.JSONPointer.Tokens()), ".")
		return policy.Invalid(field, "must be text in UTF-8")
	}
	return err
}

func (s *Service) propose(ctx context.Context, snap *engine.Snapshot, submission bot.Submission) (bot.Report, error) {
	session, err := s.liveSession(ctx, submission.Caller)
	if err := cmp.Or(err, checkProposer(snap.Policy, submission.Caller)); err != nil {
		return bot.Report{}, err
	}
	in := s.newIntake(ctx, snap, submission, session)

	var result store.Proposal
	err = snap.Records.Write(ctx, in.needs(), func(view *store.View) (store.Change, error) {
		tx := in.decide(view)
		result = tx.Proposal
		return tx.Change, tx.Err
	})
	if err != nil {
		return bot.Report{}, auditIfInvalid(ctx, snap, submission, err)
	}
	if in.full != nil {
		return bot.Report{}, in.full
	}
	report, err := s.report(ctx, result)
	report.Repeat = in.candidate == nil || result.ID != in.candidate.Proposal.ID
	return report, err
}

// auditIfInvalid records a request that the agent got wrong, and returns the error to answer with.
func auditIfInvalid(ctx context.Context, snap *engine.Snapshot, submission bot.Submission, err error) error {
	if _, invalid := errors.AsType[*policy.InvalidError](err); !invalid && !errors.Is(err, bot.ErrTooLarge) {
		return err
	}
	entry := store.Entry{Event: store.EventInvalid, Agent: submission.Agent}
	if submission.Action != "" {
		entry.Action = submission.Action.ForRecord()
	}
	return cmp.Or(snap.Records.Audit(ctx, entry), err)
}
