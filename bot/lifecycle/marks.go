package lifecycle

import (
	"cmp"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// sourcesPerMark is two, so that a mark still counts against one of the calls that left it if another did too.
	sourcesPerMark = 2
	// markRenewal is how old an agent's mark must be to be renewed, so that polling does not cause a write each time.
	markRenewal = time.Second
)

// MarksAgainst returns the marks that count when a proposal is judged: those that other calls have left, and that
// have not lapsed.
func MarksAgainst(marks store.Marks, id policy.ID, now time.Time) (sources []policy.MarkSource) {
	for _, left := range marks.Left {
		lapsed := marks.Holder.IsAgent() && now.Sub(left.At) >= policy.AgentMarkLife
		if left.Proposal != id && !lapsed {
			sources = append(sources, left.MarkSource)
		}
	}
	return sources
}

// LeaveMarks returns the record once the proposal has left those marks, and whether that changed it.
func LeaveMarks(marks store.Marks, p store.Proposal, words []policy.Mark, now time.Time) (_ store.Marks, changed bool) {
	for _, word := range words {
		source := policy.MarkSource{Mark: word, Proposal: p.ID, Action: p.Action}
		left := store.LeftMark{MarkSource: source, Glob: p.Plan.Glob, At: now}
		if !adds(marks, left) {
			continue
		}
		marks.Left = append(withRoomFor(marks.Left, left), left)
		changed = true
	}
	return marks, changed
}

// sameKind reports whether one entry can stand for the other. Each action has its own, since a later policy may give
// it other marks. The actions under a glob share theirs, or invented names could grow the record without bound.
func sameKind(a, b store.LeftMark) bool {
	return a.Mark == b.Mark && cmp.Or(a.Glob, a.Action) == cmp.Or(b.Glob, b.Action)
}

// adds reports whether the record would say more with the mark than it does.
func adds(marks store.Marks, mark store.LeftMark) bool {
	fresh := 0
	for _, left := range marks.Left {
		stale := marks.Holder.IsAgent() && mark.At.Sub(left.At) >= markRenewal
		if !sameKind(left, mark) || stale {
			continue
		}
		if left.Proposal == mark.Proposal {
			return false
		}
		fresh++
	}
	return fresh < sourcesPerMark
}

// withRoomFor returns a copy without the entry that the mark replaces: that of its own call, or else the oldest.
func withRoomFor(all []store.LeftMark, mark store.LeftMark) []store.LeftMark {
	all = slices.DeleteFunc(slices.Clone(all), func(left store.LeftMark) bool {
		return left.MarkSource == mark.MarkSource
	})
	var places []int
	for i, left := range all {
		if sameKind(left, mark) {
			places = append(places, i)
		}
	}
	if len(places) < sourcesPerMark {
		return all
	}
	return slices.Delete(all, places[0], places[0]+1)
}
