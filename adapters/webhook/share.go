package webhook

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"time"

	"github.com/dustin/go-humanize"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"
)

const (
	// leastUnit is the unit of the limits on bytes, unless max_body is larger.
	leastUnit = 1 << 20
	// unitsInFlight bounds one agent's bodies and unread replies.
	unitsInFlight = 16
	// maxOpenCalls bounds one agent's calls, nearly all of which are waits.
	maxOpenCalls = 12_000
	// maxReads is how many stored proposals are read for one agent at once, since any of them may be large.
	maxReads = 8
	// readsPerPage is how many of those a page of proposals, or a batch, counts as.
	readsPerPage = 4
	// maxBatches is how many batches are judged for one agent at once.
	maxBatches = 2
	// sharesInAll is how many agents can use their whole share at once.
	sharesInAll = 3

	// kibPerProposal is how many KiB of bodies an agent may send each second, for each unit of its rate.
	kibPerProposal = 10
	// An agent may send burstSeconds' worth of bodies at once, and at least burstUnits.
	burstSeconds = 120
	burstUnits   = 32

	// slotTimeout is how long an admitted call waits for a slot.
	slotTimeout = time.Minute
)

// refusal rejects a call before it has had any effect.
type refusal struct {
	status     int
	detail     string
	retryAfter time.Duration // zero if a retry would not help
}

func (r *refusal) Error() string { return r.detail }

func slowDown(retryAfter time.Duration, format string, values ...any) *refusal {
	return &refusal{http.StatusTooManyRequests, "Slow down: " + fmt.Sprintf(format, values...) + ".", retryAfter}
}

// quota is one agent's part of something that all agents draw on.
type quota struct {
	own, all *semaphore.Weighted
	size     int64
	// limit describes the size, as in "this agent may have 8 reads".
	limit string
}

// newQuotas returns a function that makes each agent's quota of one pool.
func newQuotas(size int64, limit string) func() quota {
	all := semaphore.NewWeighted(sharesInAll * size)
	return func() quota { return quota{semaphore.NewWeighted(size), all, size, limit} }
}

// take never waits.
func (q quota) take(n int64) *refusal {
	if !q.own.TryAcquire(n) {
		return q.exceeded()
	}
	if !q.all.TryAcquire(n) {
		q.own.Release(n)
		return q.crowded()
	}
	return nil
}

// await queues behind the agent's own calls first, so that its backlog is never ahead of another agent.
func (q quota) await(ctx context.Context, n int64) *refusal {
	if q.take(n) == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, slotTimeout)
	defer cancel()
	if q.own.Acquire(ctx, n) != nil {
		return q.exceeded()
	}
	if q.all.Acquire(ctx, n) != nil {
		q.own.Release(n)
		return q.crowded()
	}
	return nil
}

func (q quota) release(n int64) {
	q.all.Release(n)
	q.own.Release(n)
}

func (q quota) exceeded() *refusal {
	return slowDown(time.Second, "this agent may have %s at once", q.limit)
}

func (q quota) crowded() *refusal {
	detail := fmt.Sprintf("Countersign is busy: all agents together may have %d times %s at once. Repeat this call.",
		sharesInAll, q.limit)
	return &refusal{http.StatusServiceUnavailable, detail, time.Second}
}

// share is what one agent may use of this replica.
type share struct {
	calls quota
	// bytes counts the bodies and replies that wait for the network or for a slot.
	bytes quota
	// judging and reading limit the work in progress, because work on a proposal takes many times its size in memory.
	judging, reading quota
	stalls           *stalls
	// sent counts KiB of bodies over time. It is nil for an agent without a rate.
	sent *rate.Limiter
}

// newShares returns a function that makes the share of an agent with that rate.
func newShares(maxBody int64) func(perSecond int) *share {
	unit := max(maxBody, leastUnit)
	calls := newQuotas(maxOpenCalls, humanize.Comma(maxOpenCalls)+" calls open")
	bytes := newQuotas(unitsInFlight*unit, sizeOf(unitsInFlight*unit)+" of requests and unread replies in flight")
	judging := newQuotas(unit, sizeOf(unit)+" of requests worked on")
	reading := newQuotas(maxReads, fmt.Sprintf("%d proposals read", maxReads))
	return func(perSecond int) *share {
		s := &share{calls: calls(), bytes: bytes(), judging: judging(), reading: reading(), stalls: newStalls()}
		if perSecond > 0 {
			flow := float64(perSecond) * kibPerProposal
			burst := max(flow*burstSeconds, float64(burstUnits*kib(unit)))
			s.sent = rate.NewLimiter(rate.Limit(flow), int(min(burst, math.MaxInt32)))
		}
		return s
	}
}

// spend charges a body to the agent's budget over time, which bounds what it can make the gate keep.
func (s *share) spend(now time.Time, size int64) *refusal {
	if s.sent == nil || s.sent.AllowN(now, int(kib(size))) {
		return nil
	}
	flow := float64(s.sent.Limit())
	seconds := math.Ceil((float64(kib(size)) - s.sent.TokensAt(now)) / flow)
	retryAfter := time.Duration(max(seconds, 1)) * time.Second
	return slowDown(retryAfter, "at its rate, this agent may send %s a second, after a burst of %s",
		sizeOf(int64(flow)<<10), sizeOf(int64(s.sent.Burst())<<10))
}

// kib rounds up.
func kib(bytes int64) int64 { return (bytes + 1<<10 - 1) >> 10 }

func sizeOf(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
