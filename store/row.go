package store

import (
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// proposalRow is a proposal as the table holds it: columns for what is searched, JSON for the rest.
type proposalRow struct {
	ID        string
	Seq       int64
	Agent     string
	SessionID sql.NullString
	Action    string
	Resource  string
	Audience  string
	State     string
	DueAt     sql.NullInt64
	ReviewDue sql.NullInt64
	WakeAt    sql.NullInt64
	DrawnAt   sql.NullInt64
	EraseAt   sql.NullInt64
	KeyID     sql.NullString
	Claimable bool
	Charged   bool
	Unsettled bool
	Progress  string
	Terms     string
	Intent    string
}

func (proposalRow) TableName() string { return "proposals" }

// changingColumns are those that a move updates.
var changingColumns = []string{
	"audience", "state", "due_at", "wake_at", "review_due", "drawn_at", "erase_at", "claimable", "unsettled",
	"progress",
}

// erasedColumns are the only others that are ever written again.
var erasedColumns = []string{"action", "resource", "terms", "intent", "key_id", "charged"}

// changedRow holds a proposal's changing columns, and leaves the rest empty.
func changedRow(p Proposal) (proposalRow, error) {
	progress, err := json.Marshal(p.Progress)
	return proposalRow{
		ID:        string(p.ID),
		State:     string(p.State),
		DueAt:     sql.NullInt64{Int64: p.DueAt.UnixMicro(), Valid: !p.Done()},
		ReviewDue: sql.NullInt64{Int64: p.Override.ReviewDue.UnixMicro(), Valid: p.UnderReview()},
		Audience:  audienceColumn(p.Audience()...),
		WakeAt:    sql.NullInt64{Int64: p.WakeAt.UnixMicro(), Valid: p.State == Pending && !p.WakeAt.IsZero()},
		DrawnAt:   sql.NullInt64{Int64: p.SecondLook.DrawnAt.UnixMicro(), Valid: p.AwaitsSecondLook()},
		EraseAt:   sql.NullInt64{Int64: p.EraseAt.UnixMicro(), Valid: !p.EraseAt.IsZero()},
		Claimable: p.Claimable(),
		Unsettled: p.NeedsSettling(),
		Progress:  string(progress),
	}, err
}

func newRow(p Proposal) (proposalRow, error) {
	row, progressErr := changedRow(p)
	terms, termsErr := json.Marshal(p.Terms)
	row.Seq = p.Seq
	row.Agent = string(p.Agent)
	row.SessionID = sql.NullString{String: string(p.SessionID), Valid: p.SessionID != ""}
	row.Action = string(p.Action)
	row.Resource = p.Resource
	row.Charged = p.charged()
	row.Terms = string(terms)
	row.Intent = string(p.Intent)
	return row, errors.Join(progressErr, termsErr)
}

func (t Terms) charged() bool { return len(t.Verdict.Charges) > 0 }

func audienceColumn(groups ...policy.GroupName) string {
	var column strings.Builder
	for _, group := range groups {
		column.WriteString(" " + string(group))
	}
	return column.String() + " "
}

// contentColumns are those that a proposal is made from. The others only serve searches.
const contentColumns = "id, seq, agent, action, resource, state, due_at, progress, terms, intent"

// largeProposal is the size in bytes from which a proposal takes long enough to hold up a group.
const largeProposal = 32 << 10

// smallContentColumns are contentColumns, but leave the texts of a large proposal empty and unread.
var smallContentColumns = wholeContents.columns(fmt.Sprintf("%s < %d", wholeContents.size(), largeProposal))

// Size is roughly how many bytes of the proposal came from its agent and its target.
func (p Proposal) Size() int {
	size := len(p.Intent) + len(p.Result) + len(p.Wording.Summary) + len(p.Claims.Session) + len(p.Claims.Why)
	for _, doubt := range p.Claims.Doubts {
		size += len(doubt)
	}
	for _, evidence := range p.Claims.Evidence {
		size += len(evidence.Title) + len(evidence.URL)
	}
	return size
}

// Large reports whether the proposal is written in a transaction of its own.
func (p Proposal) Large() bool { return p.Size() >= largeProposal }

func (r *proposalRow) contentFields() []any {
	return []any{&r.ID, &r.Seq, &r.Agent, &r.Action, &r.Resource, &r.State, &r.DueAt, &r.Progress, &r.Terms, &r.Intent}
}

func (r proposalRow) content() proposalRow {
	if !r.DueAt.Valid {
		r.DueAt.Int64 = 0
	}
	return proposalRow{
		ID: r.ID, Seq: r.Seq, Agent: r.Agent, Action: r.Action, Resource: r.Resource, State: r.State, DueAt: r.DueAt,
		Progress: r.Progress, Terms: r.Terms, Intent: r.Intent,
	}
}

func (r proposalRow) proposal() (Proposal, error) {
	p := Proposal{
		ID: policy.ID(r.ID), Seq: r.Seq, Agent: policy.AgentName(r.Agent), Action: policy.ActionName(r.Action),
		Resource: r.Resource, State: State(r.State), Intent: policy.Frozen(r.Intent),
	}
	if r.DueAt.Valid {
		p.DueAt = time.UnixMicro(r.DueAt.Int64).UTC()
	}
	termsErr := json.Unmarshal([]byte(r.Terms), &p.Terms)
	progressErr := json.Unmarshal([]byte(r.Progress), &p.Progress)
	if err := errors.Join(termsErr, progressErr); err != nil {
		return Proposal{}, fmt.Errorf("proposal %s %w: %w", r.ID, ErrDamaged, err)
	}
	p.intentCache = newIntentCache(p.Intent, p.Digest)
	return p, nil
}
