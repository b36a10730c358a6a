package measure

import (
	"context"
	"maps"
	"sync"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Live counts what one replica commits.
type Live struct {
	mu     sync.Mutex
	ledger *Ledger
	// refusals are counted at the next Read. A refusal changes no proposal, so its commit lacks the proposal's key.
	refusals map[refusal]int
}

type refusal struct {
	proposal policy.ID
	ground   string
}

// NewLive starts from zero.
func NewLive() *Live { return &Live{ledger: newLedger(), refusals: map[refusal]int{}} }

// Committed never waits for the database.
func (l *Live) Committed(commit store.Commit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i := range commit.Entries {
		e := &commit.Entries[i]
		if !isCounted(e) {
			continue
		}
		counted := l.ledger.observe(e, commit.Proposals)
		if !counted && e.Event == store.EventRefused {
			l.refusals[refusal{e.Proposal, e.Codes[0]}]++
		}
	}
}

// Read returns the figures so far. With an error they are still of use, and lack only the latest refusals.
func (l *Live) Read(ctx context.Context, source store.MeasureSource) (map[Key]*Figures, error) {
	var ids []policy.ID
	l.mu.Lock()
	waiting := maps.Clone(l.refusals)
	l.mu.Unlock()
	for r := range waiting {
		ids = append(ids, r.proposal)
	}
	proposals, err := source.Proposals(ctx, ids)

	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		for r := range waiting {
			entry := store.Entry{Event: store.EventRefused, Proposal: r.proposal, Codes: []string{r.ground}}
			for range l.refusals[r] {
				l.ledger.observe(&entry, proposals)
			}
			delete(l.refusals, r)
		}
	}
	read := newLedger()
	for key, figures := range l.ledger.Figures {
		read.at(key).merge(figures)
	}
	return read.Figures, err
}
