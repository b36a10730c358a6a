package engine

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A proposal's twin is an earlier one that asks for exactly the same. Each proposal names its twin, so identical
// proposals form a list, from the newest back.

const (
	// rejoinWithin is how long after an action ran a repeat without a key may be a retry.
	rejoinWithin = 10 * time.Minute
	// twinsUnderLock is how many identical proposals one transaction looks through.
	twinsUnderLock = 4
)

// twinSearch is what a candidate has found out about identical proposals outside the lock.
type twinSearch struct {
	// skips leads from a proposal in the list to the next that could be joined, past those that are over for good.
	skips map[policy.ID]policy.ID
	// sameFacts says whether a proposal rested on the same facts as the candidate.
	sameFacts map[policy.ID]bool
}

// CheckRepeat returns the earlier proposal that answers the candidate, if there is one. Otherwise it returns what
// the verdict must know of identical proposals. A request with an idempotency key of its own joins none.
func (c *Candidate) CheckRepeat(tx *Tx, hasKey bool) (joined *Tx, situation policy.Situation) {
	twin := c.findTwin(tx)
	switch {
	case twin == nil:
	case !hasKey && mayBeRetry(tx.Proposal, twin.Proposal, tx.Now):
		if c.answeredBy(twin) || twin.Err != nil {
			return twin, situation
		}
		situation.RanBefore = twin.ID
	case isFreshEdit(twin.Proposal, tx.Now):
		situation.SameAsEdit = twin.ID
	case twin.State == store.Pending && twin.Verdict.Cites(policy.SameAsEdit): // a third key is no fresher
		situation.SameAsEdit = twin.Twin
	}
	return nil, situation
}

// findTwin returns the newest identical proposal that the candidate could be a retry of, or nil. It notes on tx
// how that one stands, or else how the latest identical proposal does.
func (c *Candidate) findTwin(tx *Tx) *Tx {
	id, err := tx.View.Repeated(c.RequestKey)
	for looked := 0; err == nil && id != ""; looked++ {
		if next, skipped := c.twins.skips[id]; skipped && looked > 0 {
			if next == "" {
				break
			}
			id = next
			looked = 0
		} else if looked >= twinsUnderLock {
			tx.PrepareFirst(func(ctx context.Context) error { return c.skipFrom(ctx, id) })
			return nil
		}

		twin := c.admission.records.BeginNewest(tx.View, id)
		if twin.Err != nil {
			tx.Fail(twin.Err)
			return nil
		}
		if twin.ID != tx.Supersedes { // an edit can lead back to an earlier request
			precedent := store.Precedent{ID: twin.ID, State: twin.State}
			if mayBeRetry(tx.Proposal, twin.Proposal, tx.Now) || isFreshEdit(twin.Proposal, tx.Now) {
				tx.Twin = twin.ID
				tx.Precedent = precedent
				return twin
			}
			if tx.Precedent.ID == "" && (twin.ID == id || len(twin.Amendments) == 0) {
				tx.Precedent = precedent
			}
		}

		// The list goes on from the proposal that had these arguments, since a successor may have others.
		var listed store.Proposal
		listed, err = tx.View.Proposal(id)
		id = listed.Twin
	}
	tx.Fail(err)
	c.noteOtherSession(tx)
	return nil
}

// noteOtherSession notes on tx how the latest identical proposal stands, if another session with the same subject made
// it. A session is told its precedent only if it has a twin, so this is for a candidate that has none.
func (c *Candidate) noteOtherSession(tx *Tx) {
	if tx.Err != nil || c.subjectKey == "" {
		return
	}
	id, err := tx.View.Repeated(c.subjectKey)
	tx.Fail(err)
	if id == "" {
		return
	}
	earlier := c.admission.records.BeginNewest(tx.View, id)
	tx.Fail(earlier.Err)
	if earlier.SessionID != tx.SessionID {
		tx.Precedent = store.Precedent{ID: earlier.ID, State: earlier.State}
	}
}

// RepeatKeys are those that lead to the candidate once it is stored.
func (c *Candidate) RepeatKeys() []store.RepeatKey {
	if c.subjectKey == "" {
		return []store.RepeatKey{c.RequestKey}
	}
	return []store.RepeatKey{c.RequestKey, c.subjectKey}
}

// RecordRequest lets later requests for the same find the candidate.
func (c *Candidate) RecordRequest(tx *Tx) {
	for _, key := range c.RepeatKeys() {
		tx.Change.Repeats = append(tx.Change.Repeats, store.Repeat{Key: key, Proposal: tx.ID})
	}
}

// skipFrom reads along the list of identical proposals, to the first that the transaction must look at.
func (c *Candidate) skipFrom(ctx context.Context, start policy.ID) error {
	id := start
	for id != "" {
		p, err := c.admission.store.Proposal(ctx, id)
		if err != nil {
			return err
		}
		if p.SupersededBy != "" || len(p.Amendments) > 0 || mayBeRetry(c.Proposal, p, now(c.admission.clock)) {
			break
		}
		id = p.Twin
	}
	if c.twins.skips == nil {
		c.twins.skips = map[policy.ID]policy.ID{}
	}
	c.twins.skips[start] = id
	return nil
}

// mayBeRetry reports whether the agent may have sent the request only because it lacks the earlier one's answer.
func mayBeRetry(request, earlier store.Proposal, now time.Time) bool {
	isRecent := now.Sub(earlier.ChangedAt) < rejoinWithin
	hasEffect := (earlier.Ran() || lifecycle.Troubled(earlier)) && earlier.Verdict.Tier.Above(policy.Prepare)
	if earlier.Plan.SignOff { // asking again does no harm, and an old decision might
		hasEffect = false
	}
	switch {
	case !earlier.Done():
		return true
	case request.UntilReceived && earlier.Received:
		return false
	case request.UntilReceived && earlier.UntilReceived: // an old read, or an old refusal, would only mislead
		return isRecent || hasEffect || isHeldByBatch(request, earlier)
	default:
		return isRecent && hasEffect
	}
}

// isHeldByBatch reports whether the earlier outcome may be uncollected only because it waits for the other items of
// its batch, which can take hours. A denial, or a read that needed no review, can safely be made again.
func isHeldByBatch(request, earlier store.Proposal) bool {
	areItems := request.Batch != "" && earlier.Batch != "" && earlier.Step == 0
	wasReviewed := earlier.Verdict.Outcome == policy.Review
	mayHaveWritten := len(earlier.Attempts) > 0 && earlier.Verdict.Tier.Above(policy.Observe)
	return areItems && (wasReviewed || mayHaveWritten)
}

// isFreshEdit reports whether a reviewer edited the proposal, and it is open or has just run. An agent that is told
// of the edit often sends the edited request itself, as if the first had not counted.
func isFreshEdit(p store.Proposal, now time.Time) bool {
	return len(p.Amendments) > 0 && mayBeRetry(store.Proposal{}, p, now)
}

// answeredBy reports whether the twin's outcome is also the truth about the candidate. Once the target has taken
// the twin's call, that is so only while nothing else has happened to the resource.
func (c *Candidate) answeredBy(twin *Tx) bool {
	if lifecycle.MayStillSend(twin.Proposal) || (c.Proposal.UntilReceived && twin.UntilReceived) {
		return true
	}
	if (twin.Plan.Exclusive || c.Plan.Exclusive) && !c.hasFactsOf(twin) {
		return false
	}
	if twin.Verdict.OnlyReads() {
		return true
	}
	reversed := slices.ContainsFunc(twin.Decisions, func(d store.Decision) bool {
		return d.Kind == store.Marking && d.Reason.Code == measure.MarkReversed
	})
	return twin.ResourceRecord().LastRun.ID == twin.ID && !twin.Undone() && !reversed
}

func (c *Candidate) hasFactsOf(twin *Tx) bool {
	same, compared := c.twins.sameFacts[twin.ID]
	if !compared {
		twin.PrepareFirst(func(ctx context.Context) error {
			return c.admission.cpu.RunBySize(ctx, twin.Proposal, func() {
				ran, err := twin.Thaw()
				unchanged := err == nil && len(c.ChangedFacts(ran.Facts)) == 0
				c.twins.sameFacts = map[policy.ID]bool{twin.ID: unchanged}
			})
		})
	}
	return same
}
