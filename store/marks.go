package store

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// MarkHolder is whom marks are left on: a session, or an agent that has none.
type MarkHolder string

const agentHolder = "agent "

// HolderOf returns the session, or the agent if the session is empty.
func HolderOf(agent policy.AgentName, session policy.SessionID) MarkHolder {
	if session == "" {
		return MarkHolder(agentHolder + agent)
	}
	return MarkHolder(session)
}

// IsAgent reports whether the holder is a whole agent.
func (h MarkHolder) IsAgent() bool { return strings.HasPrefix(string(h), agentHolder) }

// Marks is the record of one holder's marks.
type Marks struct {
	Holder MarkHolder
	// Left is in order of time.
	Left []LeftMark
}

// LeftMark is a mark that a call has left, and when it last did.
type LeftMark struct {
	policy.MarkSource
	// Glob is the key of the entry of its action, if that is a glob.
	Glob policy.ActionName `json:"glob,omitzero"`
	At   time.Time         `json:"at"`
}

type marksRow struct {
	ID     MarkHolder
	Record string
}

func (marksRow) TableName() string { return "marks" }

func (r marksRow) marks(holder MarkHolder) (Marks, error) {
	marks := Marks{Holder: holder}
	if r.ID != "" && json.Unmarshal([]byte(r.Record), &marks.Left) != nil {
		return Marks{}, fmt.Errorf("the record of the marks of %s %w", holder, ErrDamaged)
	}
	return marks, nil
}

// Marks returns the holder's record, which is empty if nothing has left a mark.
func (s *Store) Marks(ctx context.Context, holder MarkHolder) (Marks, error) {
	var row marksRow
	if err := s.read(ctx).Where("id = ?", holder).Find(&row).Error; err != nil {
		return Marks{}, unavailable(err)
	}
	return row.marks(holder)
}

// Marks returns the holder's record, which is empty if nothing has left a mark.
func (v *View) Marks(holder MarkHolder) (Marks, error) {
	if err := v.load(Needs{Marks: []MarkHolder{holder}}); err != nil {
		return Marks{}, err
	}
	return v.marks[holder].marks(holder)
}

func (v *View) selectMarks(holders []string) statement {
	var row marksRow
	return v.selectByID("id, record FROM marks", holders, []any{&row.ID, &row.Record}, func() { v.marks[row.ID] = row })
}

func (b *group) stageMarks(records []Marks) error {
	for _, marks := range records {
		text, err := json.Marshal(marks.Left)
		if err != nil {
			return err
		}
		row := marksRow{ID: marks.Holder, Record: string(text)}
		b.view.marks[row.ID] = row
		b.marks[row.ID] = row
	}
	return nil
}

// pruneMarks deletes the marks of sessions that are gone, once none of their proposals can be judged again.
func (s *Store) pruneMarks(ctx context.Context) error {
	unused := s.read(ctx).Where("id NOT LIKE ?", agentHolder+"%").
		Where("NOT EXISTS (SELECT 1 FROM agent_sessions WHERE agent_sessions.id = marks.id)").
		Where("NOT EXISTS (SELECT 1 FROM proposals WHERE session_id = marks.id AND due_at IS NOT NULL)")
	return prune(ctx, s, "marks", "record", unused, func(candidateRow[string]) (bool, error) { return true, nil })
}
