package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"iter"
	"math"
	"slices"
	"strings"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// Proposal returns one proposal, or ErrNotFound.
func (s *Store) Proposal(ctx context.Context, id policy.ID) (Proposal, error) {
	var row proposalRow
	err := s.byID.QueryRowContext(ctx, id).Scan(row.contentFields()...)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return Proposal{}, ErrNotFound
	case err != nil:
		return Proposal{}, unavailable(err)
	}
	p, err := s.rowCache.proposal(&row, s.keys())
	return *p, err
}

func (k *keyring) oneProposal(db *gorm.DB, id policy.ID) (Proposal, error) {
	found, err := k.proposals(db.Where("id = ?", id))
	switch {
	case err != nil:
		return Proposal{}, err
	case len(found) == 0:
		return Proposal{}, ErrNotFound
	}
	return found[0], nil
}

// Filter narrows a list of proposals. Its zero value lets everything through.
type Filter struct {
	Agent   policy.AgentName
	Session policy.SessionID
	// Groups, unless nil, keeps the proposals whose audience has one of them.
	Groups []policy.GroupName
	// OpenGroups are added to Groups in a list of unfinished proposals.
	OpenGroups []policy.GroupName
	// Actions, unless nil, keeps the proposals of one of them. A glob among them ignores letter case.
	Actions []policy.ActionName
	State   State
	// Done keeps the proposals that are over.
	Done bool
	// Unsettled keeps those of which [Proposal.NeedsSettling] holds.
	Unsettled bool
}

func (f Filter) apply(query *gorm.DB) *gorm.DB {
	if f.Agent != "" {
		query = query.Where("agent = ?", f.Agent)
	}
	if f.Session != "" {
		query = query.Where("session_id = ?", f.Session)
	}
	if f.Actions != nil {
		query = whereAction(query, f.Actions)
	}
	if f.State != "" {
		query = query.Where("state = ?", f.State)
	}
	if f.Done {
		query = query.Where(string(isDone))
	}
	if f.Unsettled {
		query = query.Where(string(isUnsettled))
	}
	if f.Groups != nil {
		// Unlike LIKE, replace has no wildcards, and minds letter case on both databases.
		conditions := []string{"1 = 0"}
		var members []any
		for _, group := range f.Groups {
			conditions = append(conditions, "replace(audience, ?, '') <> audience")
			members = append(members, audienceColumn(group))
		}
		query = query.Where("("+strings.Join(conditions, " OR ")+")", members...)
	}
	return query
}

// whereAction keeps the proposals of the actions, some of which may be globs.
func whereAction(query *gorm.DB, actions []policy.ActionName) *gorm.DB {
	conditions := []string{"action IN ?"}
	values := []any{actions}
	for _, action := range actions {
		if action.IsGlob() {
			conditions = append(conditions, "lower(action) LIKE lower(?) ESCAPE '!'")
			values = append(values, globToLike.Replace(string(action)))
		}
	}
	return query.Where("("+strings.Join(conditions, " OR ")+")", values...)
}

var globToLike = strings.NewReplacer("*", "%", "%", "!%", "_", "!_", "!", "!!")

// Newest yields proposals from the latest back.
func (s *Store) Newest(ctx context.Context, filter Filter, limit int) iter.Seq2[Proposal, error] {
	query, err := s.newest(ctx, filter, 0, limit)
	if err != nil {
		return func(yield func(Proposal, error) bool) { yield(Proposal{}, err) }
	}
	return s.keys().each(query, wholeContents)
}

// NewestPage reads proposals from the latest back. If before is not zero, it starts below that Seq.
func (s *Store) NewestPage(ctx context.Context, filter Filter, before int64, limit int) (Page, error) {
	query, err := s.newest(ctx, filter, before, limit+1)
	if err != nil {
		return Page{}, err
	}
	return s.keys().page(query, limit)
}

func (s *Store) newest(ctx context.Context, filter Filter, before int64, limit int) (*gorm.DB, error) {
	before = cmp.Or(before, math.MaxInt64)
	newest := func(filter Filter) *gorm.DB {
		return filter.apply(s.read(ctx)).Where("seq < ?", before).Order("seq DESC").Limit(limit)
	}
	index := isDone
	if filter.Unsettled {
		index = isUnsettled
	} else if !filter.Done || filter.Groups == nil {
		return newest(filter), nil
	}

	// For a group with few proposals, that query would read all of history. So each audience is read by its index.
	var audiences []string
	if err := audiencesAmong(s.read(ctx), index, filter.Groups).Find(&audiences).Error; err != nil {
		return nil, unavailable(err)
	}
	var seqs []int64
	filter.Groups = nil
	for _, audience := range audiences {
		var some []int64
		query := newest(filter).Model(&proposalRow{}).Where("audience = ?", audience)
		if err := query.Pluck("seq", &some).Error; err != nil {
			return nil, unavailable(err)
		}
		seqs = append(seqs, some...)
	}
	slices.Sort(seqs)
	return newest(Filter{}).Where("seq IN ?", seqs[max(len(seqs)-limit, 0):]), nil
}

// DoneOrClaimable returns those of the proposals that are done, or that wait for their agent's claim.
func (s *Store) DoneOrClaimable(ctx context.Context, ids []policy.ID) ([]policy.ID, error) {
	var all []policy.ID
	for some := range slices.Chunk(ids, pageSize) {
		found, err := idsOf(s.read(ctx).Where("id IN ? AND (due_at IS NULL OR claimable)", some))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// idsOf returns the ids of the proposals that a query finds.
func idsOf(query *gorm.DB) (ids []policy.ID, err error) {
	err = query.Model(&proposalRow{}).Pluck("id", &ids).Error
	return ids, unavailable(err)
}

func (k *keyring) proposals(query *gorm.DB) ([]Proposal, error) {
	var rows []proposalRow
	if err := query.Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	found := make([]Proposal, len(rows))
	for i, row := range rows {
		var err error
		if found[i], err = k.proposal(row); err != nil {
			return nil, err
		}
	}
	return found, nil
}

// Sum adds up counters.
func (s *Store) Sum(ctx context.Context, keys []TallyKey) (sum int64, err error) {
	var tallies []Tally
	err = s.read(ctx).Where("id IN ?", s.keys().blindTallies(keys)).Find(&tallies).Error
	for _, tally := range tallies {
		sum += int64(tally.Count)
	}
	return sum, unavailable(err)
}

// RevisionOf returns the revision that was published as that edition.
func (s *Store) RevisionOf(ctx context.Context, edition Edition) (Revision, error) {
	var revision Revision
	err := s.read(ctx).Where("published_at + id = ?", edition).Order("id DESC").Take(&revision).Error
	return revision, unavailable(err)
}
