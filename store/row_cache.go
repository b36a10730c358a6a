package store

import lru "github.com/hashicorp/golang-lru/v2"

const (
	rowCacheSize     = 256
	largestCachedRow = 16 << 10
)

// rowCache holds the proposals that this replica has just written, so that their rows need not be decoded again.
// Each row is still read and compared, so a change by anyone else is seen.
type rowCache struct {
	rows *lru.Cache[string, decodedRow]
}

type decodedRow struct {
	row      proposalRow
	proposal *Proposal
}

func newRowCache() rowCache {
	rows, _ := lru.New[string, decodedRow](rowCacheSize) // the size is positive
	return rowCache{rows}
}

// keep caches a proposal along with the row that it is now stored as.
func (c rowCache) keep(row proposalRow, p *Proposal) {
	if p.Erased() || len(row.Intent)+len(row.Terms)+len(row.Progress) > largestCachedRow {
		c.rows.Remove(row.ID)
	} else {
		c.rows.Add(row.ID, decodedRow{row.content(), p})
	}
}

func (c rowCache) proposal(row *proposalRow, keys *keyring) (*Proposal, error) {
	if known, found := c.rows.Peek(row.ID); found && known.row == row.content() {
		return known.proposal, nil
	}
	p, err := keys.proposal(*row)
	return &p, err
}
