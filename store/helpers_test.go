package store_test

import (
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestMain(m *testing.M) { storetest.Main(m) }

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func pending(id policy.ID) store.Proposal {
	intent := policy.Frozen(`{"id":"` + id + `"}`)
	return store.Proposal{
		ID: id, Agent: "helpdesk", Action: "email.send", Resource: "mailbox", State: store.Pending, DueAt: noon, Intent: intent,
		Terms: store.Terms{Digest: intent.Digest(), ExpiresAt: noon, Verdict: policy.Verdict{Tier: policy.Observe, Owner: "support"}},
	}
}

func entryFor(p store.Proposal) []store.Entry { return []store.Entry{{Proposal: p.ID, State: p.State}} }

func creation(p store.Proposal) store.Change {
	return store.Change{Created: []store.Proposal{p}, Entries: entryFor(p)}
}

func just(change store.Change) store.Op {
	return func(*store.View) (store.Change, error) { return change, nil }
}

// editing changes a stored proposal, with an audit entry.
func editing(id policy.ID, edit func(*store.Proposal)) store.Op {
	return func(v *store.View) (store.Change, error) {
		p, err := v.Proposal(id)
		edit(&p)
		return store.Change{Updated: []store.Proposal{p}, Entries: entryFor(p)}, err
	}
}

func revise(p *store.Proposal) { p.Revision++ }

func write(t *testing.T, s *store.Store, op store.Op) error {
	return s.Write(t.Context(), store.Needs{}, op)
}

func create(t *testing.T, s *store.Store, proposals ...store.Proposal) {
	t.Helper()
	var change store.Change
	for _, p := range proposals {
		change = change.And(creation(p))
	}
	must(t, write(t, s, just(change)))
}

// together runs the operations as one batch, in order. It needs a bubble.
func together(t *testing.T, s *store.Store, ops ...store.Op) []error {
	var writes sync.WaitGroup
	queued := make(chan struct{})
	writes.Go(func() {
		_ = write(t, s, func(*store.View) (store.Change, error) { <-queued; return store.Change{}, nil })
	})
	errs := make([]error, len(ops))
	for i, op := range ops {
		synctest.Wait()
		writes.Go(func() { errs[i] = write(t, s, op) })
	}
	synctest.Wait()
	close(queued)
	writes.Wait()
	return errs
}

func load(t *testing.T, s *store.Store, id policy.ID) store.Proposal {
	t.Helper()
	p, err := s.Proposal(t.Context(), id)
	must(t, err)
	return p
}

// audited returns the proposal of each entry, having checked the chain.
func audited(t *testing.T, s *store.Store) (ids []policy.ID) {
	t.Helper()
	for entry, err := range s.Audit(t.Context()) {
		must(t, err)
		ids = append(ids, entry.Proposal)
	}
	return ids
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got error %v, want %v", got, want)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(store.Proposal{}), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}
