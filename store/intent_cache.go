package store

import (
	"bytes"
	"sync"

	"github.com/countersign-bot/countersign/policy"
)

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
