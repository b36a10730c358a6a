package lifecycle

import (
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A budget is counted in buckets of one second, of 16 seconds, and so on up to twelve days. A window of any
// length is then a few dozen buckets, exact to the second, however much has happened in it.
const (
	bucketRatio  = 16
	widestBucket = 1 << 20
)

func bucketKey(budget policy.Digest, width, second int64) store.TallyKey {
	return store.NewTallyKey("used", budget.Hex()[:32], strconv.FormatInt(width, 10), strconv.FormatInt(second/width, 10))
}

// WindowStart returns the first instant whose charges still count.
func WindowStart(charge policy.Charge, now time.Time) time.Time {
	return now.Add(-time.Duration(charge.Window)).Truncate(time.Second)
}

// UsageKeys names the counters that add up to what a charge's budget holds. They reach past now, so that a
// replica whose clock is ahead is counted too.
func UsageKeys(charge policy.Charge, now time.Time) (keys []store.TallyKey) {
	second, width := max(0, WindowStart(charge, now).Unix()), int64(1)
	for end := now.Add(time.Hour).Unix(); second <= end; second += width {
		for width < widestBucket && second%(width*bucketRatio) == 0 {
			width *= bucketRatio
		}
		keys = append(keys, bucketKey(charge.Budget, width, second))
	}
	return keys
}

// CounterpartyKey names the count of the times that an action has run for one party.
func CounterpartyKey(party policy.Digest) store.TallyKey {
	return store.NewTallyKey("ran for", party.Hex())
}

// account keeps the counters that the policy reads in step with a change of state.
func (m *move) account(before store.Proposal, event store.Event) {
	// An agent's own word that it failed releases nothing.
	if charged, was := holdsCharge(m.p.State), holdsCharge(before.State); charged != was && (!m.p.Plan.Caller || event != store.EventAnswered) {
		for _, charge := range m.p.Verdict.Charges {
			for width := int64(1); charge.Counted && width <= widestBucket; width *= bucketRatio {
				m.count(bucketKey(charge.Budget, width, m.p.CreatedAt.Unix()), int(charge.Amount), charged)
			}
		}
	}
	if m.p.Ran() != before.Ran() {
		for _, party := range m.p.Counterparties {
			m.count(CounterpartyKey(party), 1, m.p.Ran())
		}
	}
}

// holdsCharge reports whether a proposal in that state may run, or may have.
func holdsCharge(state store.State) bool {
	switch state {
	case store.Pending, store.Approved, store.Executing, store.Executed, store.Verified, store.Contradictory, store.Indeterminate:
		return true
	default:
		return false
	}
}

func (m *move) count(key store.TallyKey, amount int, up bool) {
	if !up {
		amount = -amount
	}
	m.change.Tallies = append(m.change.Tallies, store.Tally{Key: key, Count: amount})
}

// RejectedAgain ties a rejection to the one before it in the same row.
type RejectedAgain struct{ After policy.ID }

func (e RejectedAgain) apply(m *move) { m.p.EarlierRejection, m.dirty = e.After, true }
