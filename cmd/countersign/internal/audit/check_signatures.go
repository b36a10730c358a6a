package audit

import (
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// signatures holds what it takes to check the signatures that are still to come.
type signatures struct {
	pins []Pin
	// signers are the pinned people who have signed something.
	signers map[policy.Principal]bool
	// keys has the latest event of each passkey.
	keys    map[store.KeyFingerprint]store.Entry
	waiting map[policy.ID]review
}

// review is what the record of a waiting proposal says that its approvals must be.
type review struct {
	digest         policy.Digest
	needsSignature bool
}

func newSignatures(pins []Pin) *signatures {
	return &signatures{
		pins:    pins,
		signers: map[policy.Principal]bool{},
		keys:    map[store.KeyFingerprint]store.Entry{},
		waiting: map[policy.ID]review{},
	}
}

var signableEvents = map[store.Event]store.DecisionKind{
	store.EventApproved: store.Approval, store.EventOverridden: store.Overriding,
}

// checkSignatures follows the passkeys and the reviews, and checks the entry's signature.
func (c *checker) checkSignatures(l line, entry store.Entry) {
	s := c.signatures
	if entry.ChangesPasskey() {
		s.keys[entry.Passkey.Fingerprint] = entry
	}
	if r := l.Proposal; r != nil {
		s.waiting[entry.Proposal] = review{r.Digest, r.Verdict.NeedsSignature()}
	}

	_, signable := signableEvents[entry.Event]
	switch {
	case entry.Signature != nil:
		c.checkSignature(l.Seq, entry)
	case signable && s.waiting[entry.Proposal].needsSignature:
		c.faultf(l.Seq, "(%s by %s) lacks the signature that proposal %s needs", entry.Event, entry.By, entry.Proposal)
	}
	if entry.State != "" && entry.State != store.Pending {
		delete(s.waiting, entry.Proposal)
	}
}

func (c *checker) checkSignature(seq int64, entry store.Entry) {
	c.report.Signatures++
	signature := *entry.Signature
	// The record's digest is the one that checkIntent has compared with the intent.
	decision := passkey.Decision{
		Kind: signableEvents[entry.Event], By: entry.By, Account: entry.Account,
		Digest: c.signatures.waiting[entry.Proposal].digest, Answer: entry.Hashes[record.Answer],
	}
	if err := passkey.CheckSignature(signature, decision); err != nil {
		c.faultf(seq, "has a signature that does not hold: %v", err)
		return
	}
	if !entry.At.Before(signature.Statement.ExpiresAt) {
		c.faultf(seq, "has a signature that had expired")
	}
	c.checkSigner(seq, signature.Passkey)
}

// checkSigner checks that the passkey was its person's, by the trail and by the pins.
func (c *checker) checkSigner(seq int64, key store.PublicPasskey) {
	s := c.signatures
	latest, known := s.keys[key.Fingerprint]
	seesEveryKey := c.ID == "" && c.From.IsZero()
	switch {
	case latest.Event == store.EventPasskeyRemoved, latest.Event == store.EventPasskeySuspended:
		c.faultf(seq, "is signed with passkey %s, which no longer counted after entry %d", key.Fingerprint, latest.Seq)
	case known && latest.Passkey.Person != key.Person, !known && seesEveryKey:
		c.faultf(seq, "is signed with passkey %s, which no earlier entry adds for %s", key.Fingerprint, key.Person)
	}

	isPinned := slices.ContainsFunc(s.pins, func(pin Pin) bool { return pin.Person == key.Person })
	if !isPinned {
		return
	}
	s.signers[key.Person] = true
	if slices.Contains(s.pins, Pin{key.Person, key.Fingerprint}) {
		c.report.PinnedSignatures++
	} else {
		c.faultf(seq, "is signed for %s with passkey %s, which --key does not name", key.Person, key.Fingerprint)
	}
}

// reportIdlePins keeps a mistyped name, or a trail that was stripped of its signatures, from passing.
func (c *checker) reportIdlePins() {
	idle := map[policy.Principal]bool{}
	for _, pin := range c.signatures.pins {
		if !c.signatures.signers[pin.Person] {
			idle[pin.Person] = true
		}
	}
	for _, who := range slices.Sorted(maps.Keys(idle)) {
		c.faultf(0, "nothing here is signed by %s, so --key proves nothing for them", who)
	}
}
