package store

import (
	"bytes"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/countersign-bot/countersign/policy"
)

const (
	memoSize    = 256
	largestMemo = 16 << 10
)

// memo spares decoding a row again that this replica has just written. Rows are still read and compared,
// so whoever else changes one, and however, is seen.
type memo struct {
	rows *lru.Cache[string, decoded]
}

type decoded struct {
	row      proposalRow
	proposal *Proposal
}

func newMemo() memo {
	rows, _ := lru.New[string, decoded](memoSize) // the size is positive
	return memo{rows}
}

// keep takes the row that a proposal is now stored as.
func (m memo) keep(row proposalRow, p *Proposal) {
	if p.Erased() || len(row.Intent)+len(row.Terms)+len(row.Progress) > largestMemo {
		m.rows.Remove(row.ID)
	} else {
		m.rows.Add(row.ID, decoded{row.content(), p})
	}
}

func (m memo) proposal(row *proposalRow, keys *keyring) (*Proposal, error) {
	if known, found := m.rows.Peek(row.ID); found && known.row == row.content() {
		return known.proposal, nil
	}
	p, err := keys.proposal(*row)
	return &p, err
}

// intentCache checks and decodes one intent only once, however many copies of the proposal ask.
type intentCache struct {
	frozen policy.Frozen
	digest policy.Digest
	intent func() (policy.Intent, error)
}

func newIntentCache(frozen policy.Frozen, digest policy.Digest) *intentCache {
	return &intentCache{frozen, digest, sync.OnceValues(func() (policy.Intent, error) { return frozen.Thaw(digest) })}
}

// Freeze gives a new proposal its intent and digest.
func (p *Proposal) Freeze(intent policy.Intent) (err error) {
	p.Intent, err = intent.Freeze()
	p.Digest = p.Intent.Digest()
	p.intentCache = newIntentCache(p.Intent, p.Digest)
	return err
}

func (c *intentCache) thaw(frozen policy.Frozen, digest policy.Digest) (policy.Intent, error) {
	if c == nil || c.digest != digest || !bytes.Equal(c.frozen, frozen) {
		return frozen.Thaw(digest)
	}
	return c.intent()
}
