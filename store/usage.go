package store

import (
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// What a budget has spent is counted in buckets of one second, of 16 seconds, and so on up to twelve days. A
// window of any length is then a few dozen buckets, exact to the second, however much has happened in it.
const (
	bucketRatio  = 16
	widestBucket = 1 << 20
)

func bucketKey(budget policy.Digest, width, second int64) TallyKey {
	return TallyKeyOf(budget, "used "+strconv.FormatInt(width, 10)+" "+strconv.FormatInt(second/width, 10))
}

// heldKey names what a budget has set aside for calls that may still be sent. That counts in every window,
// since nobody knows in which they will run.
func heldKey(budget policy.Digest) TallyKey { return TallyKeyOf(budget, "held") }

// MigratedKey names a counter that is set if the budget was in use before names were folded. Such a budget
// may hold charges under one exact spelling, which count towards the folded one.
func MigratedKey(budget policy.Digest) TallyKey { return TallyKeyOf(budget, "migrated") }

// UsageKeys names the counters that add up to what a budget holds in the window that ends now. They reach past
// now, so that a replica whose clock is ahead is counted too.
func UsageKeys(budget policy.Digest, window policy.Period, now time.Time) []TallyKey {
	keys := []TallyKey{heldKey(budget)}
	start := max(0, now.Add(-time.Duration(window)).Unix())
	end := now.Add(time.Hour).Unix()
	width := int64(1)
	for second := start; second <= end; second += width {
		for width < widestBucket && second%(width*bucketRatio) == 0 {
			width *= bucketRatio
		}
		keys = append(keys, bucketKey(budget, width, second))
	}
	return keys
}

// HeldTally sets a charge aside in its budget.
func HeldTally(charge policy.Charge) Tally { return Tally{heldKey(charge.Budget), int(charge.Amount)} }

// SpentTallies book a charge to its budget at that time.
func SpentTallies(charge policy.Charge, at time.Time) (tallies []Tally) {
	for width := int64(1); width <= widestBucket; width *= bucketRatio {
		tallies = append(tallies, Tally{bucketKey(charge.Budget, width, at.Unix()), int(charge.Amount)})
	}
	return tallies
}

// CounterpartyKey names the count of the times that an action has run for one party.
func CounterpartyKey(party policy.Digest) TallyKey { return TallyKeyOf(party, "ran") }

const lastProposed = "proposed"

// SessionKey names a counter that holds when an agent's session last proposed, in Unix milliseconds.
func SessionKey(agent policy.AgentName, session string) TallyKey {
	return TallyKeyOf(Fingerprint(agent, session), lastProposed)
}
