package outbox

import (
	"time"

	"github.com/countersign-bot/countersign/store"
)

// OldestAge is how long this replica's oldest job has been due. It leaves out those that are meant to wait:
// a verification, and whatever a pause holds.
func (r *Runner) OldestAge() (oldest time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := r.clock.Now()
	for _, t := range r.tasks {
		if !t.held && t.Kind != store.Verify {
			oldest = max(oldest, min(now.Sub(t.CreatedAt), now.Sub(t.NotBefore)))
		}
	}
	return oldest
}
