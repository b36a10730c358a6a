package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

const transactionTimeout = 10 * time.Second

// Op looks at the records and says what should change. It must make no outside call. It may be run more
// than once, and only its last run counts.
type Op func(*View) (Change, error)

// Change is what an operation wants committed: all of it, or none.
type Change struct {
	Created     []Proposal
	Updated     []Proposal // only State, DueAt and Progress are taken, unless it has just been erased
	Entries     []Entry
	Repeats     []Repeat
	Jobs        []Job
	Finished    []JobID
	Tallies     []Tally
	Markers     []Marker
	Sessions    []AgentSession // new, or just ended
	Marks       []Marks        // each replaces its holder's record
	Batches     []Batch        // new
	SharedCards []SharedCard   // new or changed
	Grants      []NewGrant
	Passkeys    []Passkey    // new or changed
	Invitations []Invitation // each replaces its person's last
	// GrantEndings come from [Grant.End]. Each joins the audit trail, unless its grant has already ended.
	GrantEndings []Entry
	// Warnings are for the log, and are not stored. An operation must not log, since it holds the lock.
	Warnings []Warning
	// Pauses, unless nil, replaces the pauses in force.
	Pauses *[]Pause
	// Revision, unless nil, becomes the policy in force.
	Revision *Revision
	// Recovered completes the recovery from lost commits. It needs an audit entry.
	Recovered bool
}

// Warning is the title of an alert, and what it is about, if anything.
type Warning struct {
	Title    string
	Proposal policy.ID
	Action   policy.ActionName
}

// And returns both changes as one.
func (c Change) And(other Change) Change {
	return Change{
		Created:      joined(c.Created, other.Created),
		Updated:      joined(c.Updated, other.Updated),
		Entries:      joined(c.Entries, other.Entries),
		Repeats:      joined(c.Repeats, other.Repeats),
		Jobs:         joined(c.Jobs, other.Jobs),
		Finished:     joined(c.Finished, other.Finished),
		Tallies:      joined(c.Tallies, other.Tallies),
		Markers:      joined(c.Markers, other.Markers),
		Sessions:     joined(c.Sessions, other.Sessions),
		Marks:        joined(c.Marks, other.Marks),
		Batches:      joined(c.Batches, other.Batches),
		SharedCards:  joined(c.SharedCards, other.SharedCards),
		Grants:       joined(c.Grants, other.Grants),
		GrantEndings: joined(c.GrantEndings, other.GrantEndings),
		Passkeys:     joined(c.Passkeys, other.Passkeys),
		Invitations:  joined(c.Invitations, other.Invitations),
		Warnings:     joined(c.Warnings, other.Warnings),
		Pauses:       cmp.Or(other.Pauses, c.Pauses),
		Revision:     cmp.Or(other.Revision, c.Revision),
		Recovered:    c.Recovered || other.Recovered,
	}
}

// Join is [Change.And] for many changes. It copies each proposal and each entry only once.
func Join(changes []Change) Change {
	var all Change
	var created, updated [][]Proposal
	var entries [][]Entry
	for _, change := range changes {
		created = append(created, change.Created)
		updated = append(updated, change.Updated)
		entries = append(entries, change.Entries)
		change.Created, change.Updated, change.Entries = nil, nil, nil
		all = all.And(change)
	}
	all.Created = slices.Concat(created...)
	all.Updated = slices.Concat(updated...)
	all.Entries = slices.Concat(entries...)
	return all
}

// proposals yields the created ones and then the updated ones, with whether each is new. They are too large to copy.
func (c *Change) proposals() iter.Seq2[*Proposal, bool] {
	return func(yield func(*Proposal, bool) bool) {
		for i := range c.Created {
			if !yield(&c.Created[i], true) {
				return
			}
		}
		for i := range c.Updated {
			if !yield(&c.Updated[i], false) {
				return
			}
		}
	}
}

func (c *Change) firstEntryOf(id policy.ID) int {
	for i := range c.Entries {
		if c.Entries[i].Proposal == id {
			return i
		}
	}
	return -1
}

// joined copies only if it must, since a proposal is large.
func joined[T any](first, second []T) []T {
	if len(first) == 0 {
		return slices.Clip(second)
	}
	return append(slices.Clip(first), second...)
}

// Commit is what a transaction has just put on disk.
type Commit struct {
	// Proposals are shared, and must not be changed.
	Proposals map[policy.ID]*Proposal
	Entries   []Entry
	Jobs      []Job
	// PausesChanged means that a job which is waiting out a pause should look again.
	PausesChanged bool
	// Reloaded means that Jobs holds all of this replica's jobs, and that any of them may have been begun before.
	Reloaded bool
	// Damaged names the jobs that a reload could not read. They stay on disk, and hold up no other.
	Damaged []JobID
}

// OnCommit sets the hook that hears of each commit, in order, before its writers do. It must not block.
func (s *Store) OnCommit(hook func(Commit)) { s.onCommit.Store(&hook) }

// exclusively runs a rare write that needs no group, in a transaction of its own.
func (s *Store) exclusively(ctx context.Context, work func(tx *gorm.DB) error) error {
	return s.runOnWriter(ctx, func() error {
		return s.transact(func(tx *gorm.DB, _ head) error { return work(tx) })
	})
}

var errNothingToCommit = errors.New("nothing to commit")

// commit runs the requests in one transaction, and leaves each with its own result. It returns an error
// only if the database itself is failing.
func (s *Store) commit(requests []*request) error {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	var b *group
	err := s.transactor.transact(ctx, func(tx sender) ([]statement, error) {
		b = s.newGroup(s.checked(tx))
		return b.run(requests)
	})
	switch {
	case err == nil:
		s.seen = b.head.seen()
		s.logClean = s.logClean && len(b.erased) == 0
		(*s.onCommit.Load())(b.commit)
	case errors.Is(err, errNothingToCommit):
	case errors.Is(err, errUncertain):
		s.uncertain = true
		s.logClean = false
		return fail(requests, err)
	case len(requests) == 1 && isEncodingFault(err):
		requests[0].err = fmt.Errorf("encode a record: %w", err)
	case len(requests) == 1:
		requests[0].err = unavailable(err)
	default:
		// Rolled back, perhaps because of one operation's rows: each half is tried alone, so that only it fails.
		first, second := requests[:len(requests)/2], requests[len(requests)/2:]
		if err := s.commit(first); err != nil {
			return fail(second, err)
		}
		return s.commit(second)
	}
	return nil
}

// isEncodingFault tells a record that can never be written from a database that cannot take it now.
func isEncodingFault(err error) bool {
	_, ofText := errors.AsType[*jsontext.SyntacticError](err)
	_, ofValue := errors.AsType[*json.SemanticError](err)
	return ofText || ofValue
}

func fail(requests []*request, err error) error {
	for _, r := range requests {
		r.err = unavailable(err)
	}
	return err
}

// transact runs work while holding the lock on the head. It must be called on the writer's goroutine.
func (s *Store) transact(work func(tx *gorm.DB, h head) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), transactionTimeout)
	defer cancel()
	return s.underLock(ctx, work)
}

// underLock is transact without a time limit.
func (s *Store) underLock(ctx context.Context, work func(tx *gorm.DB, h head) error) error {
	if s.clockFault != nil {
		return s.clockFault
	}
	// This is the lock on both databases. What is read after it includes what its last holder wrote.
	return s.inTransaction(ctx, "UPDATE head SET id = id", func(tx *gorm.DB) error {
		var h head
		query := h.query()
		if err := tx.Raw(query.sql).Row().Scan(query.into...); err != nil {
			return err
		}
		if err := checkSchema(h.schema); err != nil {
			return err
		}
		return work(tx, h)
	})
}
