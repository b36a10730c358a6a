package store

import (
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// group is the operations of one group commit. It collects their changes, and writes each table with one statement.
type group struct {
	tx      *checkedSender
	view    *View
	head    *head
	rules   Rules
	builder *gorm.DB
	replica string
	commit  Commit

	created   map[policy.ID]bool
	erased    []proposalRow
	entries   []entryRow
	repeats   map[RepeatKey]Repeat
	markers   map[string]int64
	sessions  map[policy.SessionID]agentSessionRow
	marks     map[MarkHolder]marksRow
	grants    map[policy.ID]grantRow
	batches   []batchRow
	jobs      []jobRow
	finished  []JobID
	revisions []Revision

	passkeys    map[KeyFingerprint]passkeyRow
	invitations map[policy.Principal]invitationRow
}

func (s *Store) newGroup(tx *checkedSender) *group {
	return &group{
		tx:       tx,
		view:     newView(tx, s.rowCache, s.keys()),
		rules:    s.rules,
		builder:  s.builder,
		replica:  s.replica,
		commit:   Commit{Proposals: map[policy.ID]*Proposal{}},
		created:  map[policy.ID]bool{},
		repeats:  map[RepeatKey]Repeat{},
		markers:  map[string]int64{},
		sessions: map[policy.SessionID]agentSessionRow{},
		marks:    map[MarkHolder]marksRow{},
		grants:   map[policy.ID]grantRow{},

		passkeys:    map[KeyFingerprint]passkeyRow{},
		invitations: map[policy.Principal]invitationRow{},
	}
}

func (h *head) query() statement {
	return statement{
		sql: "SELECT id, seq, hash, last_job_id, pauses, edition, rollbacks, recovering, index_key, " +
			"(" + selectSchema + ") FROM head",
		into: []any{
			&h.ID, &h.Seq, &h.Hash, &h.LastJobID, &h.Pauses, &h.Edition, &h.Rollbacks, &h.Recovering, &h.indexKey,
			&h.schema,
		},
		each: func() {},
	}
}

// run returns the group's writes. It leaves an operation's own error with its request; the error that it
// returns undoes the whole group.
func (b *group) run(requests []*request) ([]statement, error) {
	var all Needs
	for _, r := range requests {
		if len(requests) > 1 && r.isMany() {
			continue
		}
		all.Proposals = append(all.Proposals, r.needs.Proposals...)
		all.Repeats = append(all.Repeats, r.needs.Repeats...)
		all.Resources = append(all.Resources, r.needs.Resources...)
		all.Tallies = append(all.Tallies, r.needs.Tallies...)
		all.Markers = append(all.Markers, r.needs.Markers...)
		all.Sessions = append(all.Sessions, r.needs.Sessions...)
		all.Marks = append(all.Marks, r.needs.Marks...)
		all.GrantScopes = append(all.GrantScopes, r.needs.GrantScopes...)
		if p := r.needs.Thawed; p != nil {
			b.view.thawed[p.ID] = p.intentCache
		}
	}
	b.view.smallOnly = len(requests) > 1
	if err := b.view.load(all); err != nil {
		return nil, err
	}
	b.head = b.view.head
	if b.head.ID == 0 {
		return nil, errors.New("the head of the audit chain is missing")
	}
	if err := b.tx.check(b.head); err != nil {
		return nil, fmt.Errorf("%w: %w", errUncertain, err) // no operation is to blame
	}
	for _, r := range requests {
		b.view.smallOnly = len(requests) > 1 && !r.needs.Urgent
		if len(requests) > 1 && r.isMany() {
			r.err = errLarge
			continue
		}
		var change Change
		change, r.err = b.attempt(r)
		if b.view.failure != nil {
			return nil, b.view.failure
		}
		if r.err == nil {
			if err := b.stage(change); err != nil {
				return nil, err
			}
		}
	}
	return b.writes()
}

func (b *group) attempt(r *request) (change Change, err error) {
	if err := r.ctx.Err(); err != nil {
		return Change{}, unavailable(err)
	}
	if b.head.Recovering && !r.needs.Recovery {
		return Change{}, unavailable(ErrRolledBack)
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("an operation panicked: %v\n%s", cause, debug.Stack())
		}
	}()
	if change, err = r.op(b.view); err != nil {
		return Change{}, err
	}
	if b.view.smallOnly && slices.ContainsFunc(joined(change.Created, change.Updated), Proposal.Large) {
		return Change{}, errLarge
	}
	return change, b.check(change)
}

// check refuses a change that would overwrite a proposal, update one that does not exist, or move one
// without an audit entry.
func (b *group) check(change Change) error {
	if change.Pauses != nil && len(change.Entries) == 0 {
		return errors.New("the pauses changed without an audit entry")
	}
	if len(change.Sessions) > 0 && len(change.Entries) == 0 {
		return errors.New("a session changed without an audit entry")
	}
	if len(change.Grants) > 0 && len(change.Entries) == 0 {
		return errors.New("a grant was opened without an audit entry")
	}
	if len(change.Passkeys)+len(change.Invitations) > 0 && len(change.Entries) == 0 {
		return errors.New("a passkey or an invitation changed without an audit entry")
	}
	if change.Revision != nil && len(change.Entries) == 0 {
		return errors.New("the policy changed without an audit entry")
	}
	type move struct {
		id policy.ID
		to State
	}
	audited := map[move]bool{}
	for i := range change.Entries {
		audited[move{change.Entries[i].Proposal, change.Entries[i].State}] = true
	}
	states := map[policy.ID]State{} // as far as the change has got
	for p, isNew := range change.proposals() {
		before, exists := states[p.ID]
		if !exists {
			stored, err := b.view.Proposal(p.ID)
			if err != nil && !errors.Is(err, ErrNotFound) {
				return err
			}
			before = stored.State
			exists = err == nil
		}
		switch {
		case isNew && exists:
			return unavailable(fmt.Errorf("the id %s is taken", p.ID))
		case !isNew && !exists:
			return fmt.Errorf("update %s: %w", p.ID, ErrNotFound)
		case (isNew || p.State != before) && !audited[move{p.ID, p.State}]:
			return fmt.Errorf("proposal %s became %s without an audit entry", p.ID, p.State)
		}
		states[p.ID] = p.State
	}
	return nil
}
