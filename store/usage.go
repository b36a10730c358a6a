package store

import (
	"fmt"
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

// bucketEndsBy reports whether the key names a bucket, and all of that lies before the horizon.
func bucketEndsBy(key string, horizon time.Time) bool {
	_, name, _ := cutSubject(key)
	var width, index int64
	_, err := fmt.Sscanf(name, "used %d %d", &width, &index)
	return err == nil && (index+1)*width <= horizon.Unix()
}

// heldKey names what a budget has set aside for calls that may still be sent. That counts in every window,
// since nobody knows in which they will run.
func heldKey(budget policy.Digest) TallyKey { return TallyKeyOf(budget, "held") }

// MigratedFlag is on if the budget was in use before names were folded. Such a budget may hold charges under
// one exact spelling, which count towards the folded one.
func MigratedFlag(budget policy.Digest) Flag { return Flag(subjectKey(shortHash(budget), "migrated")) }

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
