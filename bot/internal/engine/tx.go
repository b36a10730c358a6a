package engine

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Tx is one store operation, usually on one proposal. Its first error sticks, and undoes all of it.
type Tx struct {
	// Proposal is as the events applied so far have left it.
	store.Proposal
	View   *store.View
	Now    time.Time
	Change store.Change
	Err    error
	// Ahead is what the earlier items of its batch add to the counters. The view does not show that yet.
	Ahead map[store.TallyKey]int

	// scrubbed maps each text that has been masked for this transaction to the result.
	scrubbed map[string]string
}

// OpenTx begins a transaction on a proposal as it is stored. Unlike [Records.Update], it does not apply the clock.
func OpenTx(view *store.View, now time.Time, id policy.ID) *Tx {
	p, err := view.Proposal(id)
	return &Tx{Proposal: p, View: view, Now: now, Err: err}
}

// Fail ends the transaction with err, unless that is nil or it has already failed.
func (tx *Tx) Fail(err error) {
	if tx.Err == nil {
		tx.Err = err
	}
}

// Apply moves the proposal by the events, and adds their audit entries and jobs.
func (tx *Tx) Apply(events ...lifecycle.Event) {
	if tx.Err != nil {
		return
	}
	before := tx.Proposal
	var change store.Change
	tx.Proposal, change, tx.Err = lifecycle.Apply(before, tx.Now, events...)
	tx.Add(change)

	switch {
	case StartsCooldown(tx.Proposal) && !StartsCooldown(before):
		tx.startCooldown()
		tx.endGrantsInScope("rejection")
	case tx.wasJustEdited(before):
		tx.endGrantsInScope("edit")
	case before.State == store.Pending && tx.State == store.Approved:
		tx.endCooldown()
	}
	justEnded := tx.Done() && (tx.State != before.State || !before.Done())
	if tx.Undoes != "" && justEnded && tx.State != store.Superseded {
		tx.tellOriginal()
	}
}

func (tx *Tx) wasJustEdited(before store.Proposal) bool {
	return len(tx.Decisions) > len(before.Decisions) && tx.Decisions[len(tx.Decisions)-1].Kind == store.Editing
}

// tellOriginal passes the end of an undo on to the proposal that it undoes, whose card must show it.
func (tx *Tx) tellOriginal() {
	original := OpenTx(tx.View, tx.Now, tx.Undoes)
	original.Apply(lifecycle.UndoEnded{Undo: tx.ID, State: tx.State})
	tx.Merge(original)
}

// Add commits a further change with the transaction.
func (tx *Tx) Add(change store.Change) { tx.Change = tx.Change.And(change) }

// Merge makes two transactions commit or fail together.
func (tx *Tx) Merge(other *Tx) {
	tx.Add(other.Change)
	tx.Fail(other.Err)
}

// Finish takes a job out of the outbox.
func (tx *Tx) Finish(job store.JobID) { tx.Change.Finished = append(tx.Change.Finished, job) }

// Tally reads a counter.
func (tx *Tx) Tally(key store.TallyKey) int { return tx.sum([]store.TallyKey{key}) }

func (tx *Tx) sum(keys []store.TallyKey) int {
	sum, err := tx.View.Sum(keys)
	tx.Fail(err)
	for _, key := range keys {
		sum += tx.Ahead[key]
	}
	return sum
}

// Count adds to a counter.
func (tx *Tx) Count(key store.TallyKey, count int) {
	tx.Change.Tallies = append(tx.Change.Tallies, store.Tally{Key: key, Count: count})
}

// IsSet reads a flag.
func (tx *Tx) IsSet(flag store.Flag) bool {
	set, err := tx.View.IsSet(flag)
	tx.Fail(err)
	return set
}

// Time reads a cursor in time. It is zero until it is first set.
func (tx *Tx) Time(cursor store.TimeCursor) time.Time {
	at, err := tx.View.Time(cursor)
	tx.Fail(err)
	return at
}

// Seq reads a cursor in a sequence.
func (tx *Tx) Seq(cursor store.SeqCursor) int64 {
	seq, err := tx.View.Seq(cursor)
	tx.Fail(err)
	return seq
}

// Put writes a flag or a cursor.
func (tx *Tx) Put(marker store.Marker) { tx.Change.Markers = append(tx.Change.Markers, marker) }

// ResourceRecord returns what is known of the calls on the proposal's resource.
func (tx *Tx) ResourceRecord() store.Resource {
	resource, err := tx.View.Resource(tx.Resource)
	tx.Fail(err)
	return resource
}

// Overtaker returns a call that was approved after the proposal's and has run first, or "".
func (tx *Tx) Overtaker() policy.ID {
	resource := tx.ResourceRecord()
	if place := resource.Place(tx.ID); place >= 0 {
		return resource.Queue[place].OvertakenBy
	}
	return ""
}

// Scrub masks the proposal's secrets in what someone wrote.
func (tx *Tx) Scrub(text string) string {
	if text == "" || len(tx.Wording.Secrets) == 0 {
		return text
	}
	clean, ready := tx.scrubbed[text]
	if !ready {
		tx.PrepareFirst(func(context.Context) error {
			intent, _ := tx.Thaw()
			tx.scrubbed[text] = tx.Wording.Secrets.Scrubber(intent.Args).Text(text)
			return nil
		})
	}
	return clean
}

// PrepareFirst asks for work that is too slow to do under the writer's lock. The transaction is undone, prepare
// runs outside it, and then the transaction runs again.
func (tx *Tx) PrepareFirst(prepare func(context.Context) error) { tx.Fail(&unpreparedError{prepare}) }

type unpreparedError struct{ prepare func(context.Context) error }

func (*unpreparedError) Error() string { return "the operation needs more preparation" }
