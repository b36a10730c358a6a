package measure

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	pageSize = 1000
	// skew is how far out of order the entries of replicas may be, and still count in their period.
	skew = 5 * time.Minute
)

// Period includes From, and excludes To.
type Period struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

func (p Period) has(at time.Time) bool { return !at.Before(p.From) && at.Before(p.To) }

// readPeriod holds one page in memory, and reads little outside the period.
func readPeriod(ctx context.Context, source store.MeasureSource, period Period) (*Ledger, error) {
	ledger := newLedger()
	after, err := source.SeqBefore(ctx, period.From.Add(-skew))
	for more := true; more && err == nil; {
		var page []store.Entry
		page, err = source.EntriesAfter(ctx, after, pageSize)
		if len(page) == 0 {
			break
		}
		last := page[len(page)-1]
		after = last.Seq
		more = len(page) == pageSize && last.At.Before(period.To.Add(skew))
		page = slices.DeleteFunc(page, func(e store.Entry) bool { return !period.has(e.At) })
		err = observeAll(ctx, source, page, func(time.Time) *Ledger { return ledger })
	}
	return ledger, err
}

// observeAll adds each entry to the ledger for its time. After an error, it has added none.
func observeAll(
	ctx context.Context, source store.MeasureSource, entries []store.Entry, ledgerAt func(time.Time) *Ledger,
) error {
	var ids []policy.ID
	for i := range entries {
		if isCounted(&entries[i]) {
			ids = append(ids, entries[i].Proposal)
		}
	}
	proposals, err := loadRelated(ctx, source, ids)
	if err != nil {
		return err
	}
	for i := range entries {
		if e := &entries[i]; isCounted(e) && !ledgerAt(e.At).observe(e, proposals) {
			ledgerAt(e.At).Unreadable++
		}
	}
	return nil
}

func loadRelated(ctx context.Context, source store.MeasureSource, ids []policy.ID) (related, error) {
	slices.Sort(ids)
	proposals, err := source.Proposals(ctx, slices.Compact(ids))
	if err != nil {
		return nil, err
	}
	var linked []policy.ID
	for _, p := range proposals {
		for _, id := range []policy.ID{p.Undoes, p.UndoneBy} {
			if id != "" {
				linked = append(linked, id)
			}
		}
	}
	others, err := source.Proposals(ctx, linked)
	maps.Copy(proposals, others)
	return proposals, err
}
