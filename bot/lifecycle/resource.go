package lifecycle

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// maxDoubtsNamed bounds the ids that a resource keeps for one action's unknown outcomes.
const maxDoubtsNamed = 16

// footprint is all that a resource records of one proposal.
type footprint struct {
	ran       bool // its call may have changed the resource
	landed    bool // it ran, and is no longer in flight
	inDoubt   bool
	holdsLock bool
	queued    bool
	stuck     bool
	inFlight  bool
}

func footprintOf(p *store.Proposal) footprint {
	executing := p.State == store.Executing
	ran := writes(p) && MayHaveRun(*p)
	queued := isOrdered(p) && MayStillSend(*p) && p.State != store.Pending
	return footprint{
		ran:       ran,
		landed:    ran && !executing,
		inDoubt:   InDoubt(*p),
		holdsLock: p.HoldsLock,
		queued:    queued,
		stuck:     queued && !executing && (p.Held || len(p.Attempts) > 0),
		inFlight:  queued && executing,
	}
}

// isOrdered reports whether the call must not land after one on the same resource that people approved later.
func isOrdered(p *store.Proposal) bool {
	return p.Verdict.Outcome == policy.Review && !p.Plan.Caller && writes(p)
}

// writes reports whether the proposal has a call that can change its resource.
func writes(p *store.Proposal) bool { return !p.Verdict.OnlyReads() && !p.Plan.SignOff }

func isResent(before, after *store.Proposal) bool {
	return len(after.Attempts) > len(before.Attempts) && footprintOf(before).ran
}

// ChangesResource implements [store.Rules].
func (Rules) ChangesResource(before, after *store.Proposal) bool {
	return footprintOf(before) != footprintOf(after) || isResent(before, after)
}

// UpdateResource implements [store.Rules].
func (Rules) UpdateResource(r *store.Resource, before, after *store.Proposal) {
	was, is := footprintOf(before), footprintOf(after)

	switch {
	case is.ran && !was.ran:
		r.RunBefore = r.LastRun
		r.LastRun = runOf(after)
	case isResent(before, after) && r.LastRun.ID != after.ID:
		r.LastRun = store.Run{At: after.LastAttemptAt()} // either call may have landed last
	case was.ran && !is.ran && r.LastRun.ID == after.ID:
		r.LastRun = r.RunBefore
	}

	if is.inDoubt != was.inDoubt {
		updateDoubts(r, after, is.inDoubt)
	}

	switch {
	case is.holdsLock && !was.holdsLock:
		r.LockedBy = after.ID
		r.Locks++
	case !is.holdsLock && r.LockedBy == after.ID:
		r.LockedBy = ""
	}

	if is.queued || was.queued {
		updateQueue(r, after, was, is)
	} else if is.landed && !was.landed && before.State == store.Executing {
		overtakeStuck(r, after)
	}
}

func updateDoubts(r *store.Resource, p *store.Proposal, inDoubt bool) {
	entry := cmp.Or(p.Plan.Glob, p.Action) // or invented names could grow the record without bound
	doubts := r.InDoubt[entry]
	doubts.Latest = slices.DeleteFunc(slices.Clone(doubts.Latest), func(id policy.ID) bool { return id == p.ID })
	if inDoubt {
		doubts.Count++
		doubts.Latest = append(doubts.Latest, p.ID)
		doubts.Latest = doubts.Latest[max(0, len(doubts.Latest)-maxDoubtsNamed):]
	} else {
		doubts.Count--
	}

	all := map[policy.ActionName]store.Doubts{}
	maps.Copy(all, r.InDoubt)
	all[entry] = doubts
	if doubts.Count <= 0 {
		delete(all, entry)
	}
	r.InDoubt = all
}

func updateQueue(r *store.Resource, p *store.Proposal, was, is footprint) {
	r.Queue = slices.Clone(r.Queue)
	place := r.Place(p.ID)
	if place < 0 {
		place = len(r.Queue)
		r.Queue = append(r.Queue, store.QueuedCall{ID: p.ID, JoinedAt: p.ChangedAt, Action: p.Action})
	}
	r.Queue[place].InFlight = is.inFlight
	r.Queue[place].Stuck = is.stuck
	if was.inFlight && !is.inFlight && is.ran {
		for i := range place {
			r.Queue[i].OvertakenBy = p.ID
		}
	}
	if !is.queued {
		r.Queue = slices.Delete(r.Queue, place, place+1)
	}
}

// overtakeStuck is for a call that never joins the queue. It still overtakes the earlier calls of its action
// that are stuck there, since they would undo its effect.
func overtakeStuck(r *store.Resource, p *store.Proposal) {
	r.Queue = slices.Clone(r.Queue)
	for i, call := range r.Queue {
		if call.Stuck && call.Action == p.Action && !call.JoinedAt.After(p.CreatedAt) {
			r.Queue[i].OvertakenBy = p.ID
		}
	}
}

func runOf(p *store.Proposal) store.Run { return store.Run{ID: p.ID, At: p.LastAttemptAt()} }

// RebuildResource implements [store.Rules]. Proposals may come in any order, so it goes by their times.
func (rules Rules) RebuildResource(r *store.Resource, p *store.Proposal) {
	footprint := footprintOf(p)
	runs := []store.Run{r.LastRun, r.RunBefore}
	if footprint.ran {
		runs = slices.Insert(runs, 0, runOf(p))
	}
	rules.UpdateResource(r, &store.Proposal{}, p)
	slices.SortStableFunc(runs, func(a, b store.Run) int { return b.At.Compare(a.At) })
	r.LastRun, r.RunBefore = runs[0], runs[1]

	approved := approvedAt(p)
	overtakes := isOrdered(p) && footprint.landed
	for i, call := range r.Queue {
		switch {
		case call.ID == p.ID:
			r.Queue[i].JoinedAt = approved
		case overtakes && call.JoinedAt.Before(approved):
			r.Queue[i].OvertakenBy = p.ID
		}
	}
	slices.SortStableFunc(r.Queue, func(a, b store.QueuedCall) int { return a.JoinedAt.Compare(b.JoinedAt) })
}

// approvedAt returns the time of the last approval, or of arrival if none was needed.
func approvedAt(p *store.Proposal) time.Time {
	if approvals := p.Approvals(); len(approvals) > 0 {
		return approvals[len(approvals)-1].At
	}
	return p.CreatedAt
}
