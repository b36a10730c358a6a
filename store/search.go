package store

import (
	"cmp"
	"context"
	"math"
	"time"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// SearchReach is how many proposals one search looks at. An index for each filter would slow every proposal
// down, so a search reads a stretch of history and says where it stopped.
const SearchReach = 20_000

// Search asks for proposals, the latest first. Only Limit is required.
type Search struct {
	Filter
	// Group must be in the audience too, whatever Filter.Groups says.
	Group policy.GroupName
	// Text is looked for in the action, the resource and the agent. InAction and InAgent are each for one of them.
	Text, InAction, InAgent policy.Search
	// DecidedBy, unless nil, keeps the proposals on which one of these people gave a decision.
	DecidedBy  []policy.Principal
	Overridden bool
	// Charged keeps the proposals that a limit applied to, and leaves out their intents, which can be large.
	Charged bool
	// MayRun leaves out the proposals that ended before any call.
	MayRun bool
	Erased bool
	// From and Until bound the time of arrival. Until itself is outside.
	From, Until time.Time
	// Before is the Next of an earlier search.
	Before int64
	Limit  int
	// Redact, unless nil, is given each proposal before that is reduced to its outline.
	Redact func(Proposal) Proposal
}

// Found is what one search came upon.
type Found struct {
	// Proposals are outlines: see [Proposal.Outline].
	Proposals []Proposal
	// Next is where to go on, or zero if nothing is left.
	Next int64
	// StoppedAt is set if the search ran out of reach: it saw nothing that arrived earlier.
	StoppedAt time.Time
}

// Search reads at most [SearchReach] proposals.
func (s *Store) Search(ctx context.Context, search Search) (Found, error) {
	first, before, err := s.span(ctx, search)
	if err != nil {
		return Found{}, err
	}
	within := func() *gorm.DB {
		return s.read(ctx).Model(&proposalRow{}).Where("seq >= ? AND seq < ?", first, before).Order("seq DESC")
	}
	var edge []int64 // the last proposal within reach, and the one beyond it
	if err := within().Offset(SearchReach-1).Limit(2).Pluck("seq", &edge).Error; err != nil {
		return Found{}, unavailable(err)
	}
	cutShort := len(edge) == 2
	if cutShort {
		first = edge[0]
	}

	var found Found
	for len(found.Proposals) <= search.Limit {
		wanted := search.Limit + 1 - len(found.Proposals)
		seqs, err := search.candidates(within(), wanted)
		if err != nil {
			return Found{}, err
		}
		matches, err := s.confirm(ctx, search, seqs)
		if err != nil {
			return Found{}, err
		}
		found.Proposals = append(found.Proposals, matches...)
		if len(seqs) < wanted {
			break
		}
		before = seqs[len(seqs)-1]
	}
	switch {
	case len(found.Proposals) > search.Limit:
		found.Proposals = found.Proposals[:search.Limit]
		found.Next = found.Proposals[search.Limit-1].Seq
	case cutShort:
		found.Next = first
		found.StoppedAt, err = s.arrivalTime(ctx, first)
	}
	return found, err
}

// span turns a search's period and cursor into a range of Seq.
func (s *Store) span(ctx context.Context, search Search) (first, before int64, err error) {
	before = math.MaxInt64
	if !search.From.IsZero() {
		first, err = s.seqAt(ctx, search.From)
	}
	if !search.Until.IsZero() && err == nil {
		before, err = s.seqAt(ctx, search.Until)
	}
	return first, min(before, cmp.Or(search.Before, before)), err
}

// seqAt returns the lowest Seq from which all proposals arrived at or after the moment. It bisects, since
// the order of arrival is that of time, as far as the replicas' clocks agree.
func (s *Store) seqAt(ctx context.Context, moment time.Time) (int64, error) {
	var last int64
	if err := s.read(ctx).Model(&proposalRow{}).Select("coalesce(max(seq), 0)").Scan(&last).Error; err != nil {
		return 0, unavailable(err)
	}
	low, high := int64(1), last+1
	for low < high {
		middle := low + (high-low)/2
		arrived, err := s.arrivalTime(ctx, middle)
		switch {
		case err != nil:
			return 0, err
		case arrived.Before(moment):
			low = middle + 1
		default:
			high = middle
		}
	}
	return low, nil
}

// arrivalTime returns when the first proposal from that Seq on was made.
func (s *Store) arrivalTime(ctx context.Context, seq int64) (time.Time, error) {
	found, err := s.keys().proposals(s.read(ctx).Omit("intent").Where("seq >= ?", seq).Order("seq").Limit(1))
	if len(found) == 0 {
		return time.Time{}, err
	}
	return found[0].CreatedAt, nil
}
