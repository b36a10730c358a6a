package demo

import (
	"slices"
	"sync"

	"github.com/countersign-bot/countersign/policy"
)

// journal is what the sample services have done, for the visitor to see.
type journal struct {
	mu       sync.Mutex
	arrivals []arrival // the newest first
}

// arrival is a call that was acted on. Only a signed webhook brings a digest and approvers.
type arrival struct {
	effect
	ID         string
	Digest     policy.Digest
	ApprovedBy []string
}

// effect says what a real shop would have done.
type effect struct {
	Summary string `json:"summary"`
	Content string `json:"-"`
}

func (j *journal) record(arrived arrival) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.arrivals = slices.Insert(j.arrivals, 0, arrived)
}

func (j *journal) recordOnce(arrived arrival) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if !slices.ContainsFunc(j.arrivals, func(earlier arrival) bool { return earlier.ID == arrived.ID }) {
		j.arrivals = slices.Insert(j.arrivals, 0, arrived)
	}
}

func (j *journal) read() []arrival {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clone(j.arrivals)
}
