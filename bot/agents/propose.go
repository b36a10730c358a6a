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
	agent := submission.Agent
	if agent == policy.UndoAgent {
		return bot.Report{}, policy.Invalid("agent", "has a reserved name")
	}
	if err := checkProposer(s.policies.Current().Policy, submission.Caller); err != nil {
		return bot.Report{}, err
	}
	if fault := checkText(submission); fault != nil {
		return bot.Report{}, s.Refuse(ctx, agent, fault)
	}
	if err := s.checkRate(agent); err != nil {
		return bot.Report{}, err
	}
	if s.cpu.Backlogged(agent) {
		return bot.Report{}, bot.ErrBacklogged
	}
	return engine.Under(s.policies, func(snap *engine.Snapshot) (bot.Report, error) {
		return s.propose(ctx, snap, submission)
	})
}

// Refuse implements [bot.Agents].
func (s *Service) Refuse(ctx context.Context, agent policy.AgentName, fault error) error {
	if err := s.checkRate(agent); err != nil {
		return err
	}
	return cmp.Or(s.policies.Audit(ctx, store.Entry{Event: store.EventInvalid, Agent: agent}), fault)
}

// checkText refuses what the store could not hold, which would otherwise pass for an outage.
func checkText(submission bot.Submission) error {
	action := string(submission.Action)
	if !utf8.ValidString(action) || strings.ContainsRune(action, 0) {
		return policy.Invalid("action", "is not the name of an action")
	}
	_, err := json.Marshal(submission.Claims)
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
	if _, invalid := errors.AsType[*policy.InvalidError](err); invalid || errors.Is(err, bot.ErrTooLarge) {
		entry := store.Entry{Event: store.EventInvalid, Agent: submission.Agent, Action: submission.Action.ForRecord()}
		err = cmp.Or(snap.Records.Audit(ctx, entry), err)
	}
	if err != nil {
		return bot.Report{}, err
	}
	if in.full != nil {
		return bot.Report{}, in.full
	}
	report, err := s.report(ctx, result)
	report.Repeat = in.candidate == nil || result.ID != in.candidate.Proposal.ID
	return report, err
}
