package bot

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// rejoinWithin is how long after an action ran a repeat without a key may be a retry.
const rejoinWithin = 10 * time.Minute

// twinsUnderLock is how many identical proposals one transaction looks through.
const twinsUnderLock = 4

// twinSearch is what a candidate has found out about identical proposals outside the lock.
type twinSearch struct {
	// skips leads from a proposal in the list to the next that could be joined, past those that are over for good.
	skips map[policy.ID]policy.ID
	// sameFacts says whether a proposal rested on the same facts as the candidate.
	sameFacts map[policy.ID]bool
}

// findTwin returns the newest identical proposal that the candidate could be a retry of, or nil. It notes that
// one on e, along with how it stands, or else how the latest identical proposal does.
func (k *candidate) findTwin(e *edit) *edit {
	id, err := e.view.Repeated(k.requestKey)
	for looked := 0; err == nil && id != ""; looked++ {
		if next, skipped := k.twins.skips[id]; skipped && looked > 0 {
			id, looked = next, 0
			if id == "" {
				break
			}
		} else if looked >= twinsUnderLock {
			e.prepareFirst(func(ctx context.Context) error { return k.skipFrom(ctx, id) })
			return nil
		}

		twin := k.core.newest(e.view, id)
		if err = twin.err; err != nil {
			break
		}
		if twin.ID != e.Supersedes { // an edit can lead back to an earlier request
			precedent := store.Precedent{ID: twin.ID, State: twin.State}
			if mayBeRetry(e.Proposal, twin.Proposal, e.now) || isFreshEdit(twin.Proposal, e.now) {
				e.Twin, e.Precedent = twin.ID, precedent
				return twin
			}
			if e.Precedent.ID == "" && (twin.ID == id || len(twin.Amendments) == 0) {
				e.Precedent = precedent
			}
		}

		// The list goes on from the proposal that had these arguments, since a successor may have others.
		var listed store.Proposal
		listed, err = e.view.Proposal(id)
		id = listed.Twin
	}
	e.err = errors.Join(e.err, err)
	return nil
}

// skipFrom reads along the list of identical proposals, to the first that the transaction must look at.
func (k *candidate) skipFrom(ctx context.Context, start policy.ID) error {
	id := start
	for id != "" {
		p, err := k.core.Store.Proposal(ctx, id)
		if err != nil {
			return err
		}
		if p.SupersededBy != "" || len(p.Amendments) > 0 || mayBeRetry(k.proposal, p, k.core.now()) {
			break
		}
		id = p.Twin
	}
	if k.twins.skips == nil {
		k.twins.skips = map[policy.ID]policy.ID{}
	}
	k.twins.skips[start] = id
	return nil
}

// newest begins an edit of the proposal, or of the last of its successors.
func (c *core) newest(view *store.View, id policy.ID) *edit {
	e := c.begin(view, id)
	for e.err == nil && e.SupersededBy != "" {
		e = c.begin(view, e.SupersededBy)
	}
	return e
}

// mayBeRetry reports whether the agent may have sent the request only because it lacks the earlier one's answer.
func mayBeRetry(request, earlier store.Proposal, now time.Time) bool {
	recent := now.Sub(earlier.ChangedAt) < rejoinWithin
	hasEffect := (earlier.Ran() || lifecycle.Troubled(earlier)) && earlier.Verdict.Tier.Above(policy.Prepare)
	switch {
	case !earlier.Done():
		return true
	case request.UntilReceived && earlier.Received:
		return false
	case request.UntilReceived && earlier.UntilReceived: // an old read, or an old refusal, would only mislead
		return recent || hasEffect
	default:
		return recent && hasEffect
	}
}

// isFreshEdit reports whether a reviewer edited the proposal, and it is open or has just run. An agent that is told
// of the edit often sends the edited request itself, as if the first had not counted.
func isFreshEdit(p store.Proposal, now time.Time) bool {
	return len(p.Amendments) > 0 && mayBeRetry(store.Proposal{}, p, now)
}

// answeredBy reports whether the twin's outcome is also the truth about the candidate. Once the twin's call has
// been taken, that is so only while the resource is as it found it.
func (k *candidate) answeredBy(twin *edit) bool {
	if lifecycle.MayStillSend(twin.Proposal) || (k.proposal.UntilReceived && twin.UntilReceived) {
		return true
	}
	if (twin.Plan.Exclusive || k.Plan.Exclusive) && !k.hasFactsOf(twin) {
		return false
	}
	if !twin.Verdict.Tier.Above(policy.Observe) {
		return true
	}
	reversed := slices.ContainsFunc(twin.Decisions, func(d store.Decision) bool {
		return d.Kind == store.Marking && d.Reason.Code == measure.MarkReversed
	})
	return twin.resource().LastRun.ID == twin.ID && !twin.Undone() && !reversed
}

func (k *candidate) hasFactsOf(twin *edit) bool {
	same, compared := k.twins.sameFacts[twin.ID]
	if !compared {
		twin.prepareFirst(func(ctx context.Context) error {
			return k.core.computeOn(ctx, twin.Proposal, func() {
				ran, err := twin.Thaw()
				k.twins.sameFacts = map[policy.ID]bool{twin.ID: err == nil && bytes.Equal(ran.Facts, k.Intent.Facts)}
			})
		})
	}
	return same
}
