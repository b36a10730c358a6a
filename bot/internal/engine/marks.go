package engine

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// withMarks adds to a history the marks that count against the draft now. The history keeps those that it has,
// since a mark that lapses does not change what was written under it.
func (d *Drafter) withMarks(ctx context.Context, draft *policy.Draft, history policy.History) (policy.History, error) {
	if !draft.ReadsMarks {
		return history, nil
	}
	marks, err := d.store.Marks(ctx, holderOf(draft.Intent))
	against := lifecycle.MarksAgainst(marks, draft.Intent.ID, now(d.clock))
	history.Marks = d.policy.MarksFrom(slices.Concat(history.Marks, against)...)
	return history, err
}

func holderOf(intent policy.Intent) store.MarkHolder {
	return store.HolderOf(intent.Agent, intent.SessionID)
}

// checkMarks has the rules run again if a call has left a new mark since they ran.
func (j *Judgement) checkMarks(tx *Tx) {
	if tx.Err != nil || !j.ReadsMarks {
		return
	}
	marks, err := tx.View.Marks(holderOf(j.Intent))
	tx.Fail(err)
	history := j.Past()
	against := lifecycle.MarksAgainst(marks, j.Intent.ID, tx.Now)
	history.Marks = j.drafter.policy.MarksFrom(slices.Concat(history.Marks, against)...)
	if len(history.Marks) > len(j.Past().Marks) {
		tx.PrepareFirst(func(ctx context.Context) error { return j.Reevaluate(ctx, tx.Now, history) })
	}
}

// LeaveMarks puts the marks of the transaction's call on its session, or else on its agent. An undo leaves none,
// since no agent gets its result.
func (tx *Tx) LeaveMarks(words []policy.Mark) {
	if tx.Agent != policy.UndoAgent {
		tx.leaveMarks(store.HolderOf(tx.Agent, tx.SessionID), tx.Proposal, words)
	}
}

func (tx *Tx) leaveMarks(holder store.MarkHolder, p store.Proposal, words []policy.Mark) {
	if tx.Err != nil || len(words) == 0 {
		return
	}
	marks, err := tx.View.Marks(holder)
	tx.Fail(err)
	if marks, changed := lifecycle.LeaveMarks(marks, p, words, tx.Now); changed {
		tx.Change.Marks = append(tx.Change.Marks, marks)
	}
}

// RenewMarks must succeed before a proposal's result is handed over. Without it, an agent could wait until a mark
// has lapsed, and then fetch the same result again.
func (s *Snapshot) RenewMarks(ctx context.Context, p store.Proposal) error {
	if len(p.Result) == 0 {
		return nil
	}
	words := slices.Concat(p.Marks, s.Policy.MarksOf(p.Action)) // the policy may have changed since the call
	if len(words) == 0 {
		return nil
	}
	holder := store.HolderOf(p.Agent, p.SessionID)
	if !s.Policy.RequiresSessions(p.Agent) { // the token that reads it can then propose
		holder = store.HolderOf(p.Agent, "")
	}
	marks, err := s.Records.store.Marks(ctx, holder)
	if err != nil {
		return err
	}
	if _, changed := lifecycle.LeaveMarks(marks, p, words, s.Now()); !changed {
		return nil
	}
	needs := store.Needs{Marks: []store.MarkHolder{holder}}
	return s.Records.UnderAnyPolicy().Transact(ctx, needs, func(tx *Tx) { tx.leaveMarks(holder, p, words) })
}
