package audit

import (
	"bytes"
	"crypto/subtle"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// clockSkew is an upper bound on how far the clocks of two replicas differ.
const clockSkew = time.Hour

// erasures pairs each erased record with the entry that records its erasure. A whole retention period lies
// between the two, so instead of being remembered, each pair cancels out in a table of fixed size.
type erasures struct {
	table [4096]cell
	// From cutoff on, an entry may lack its other half: the record may have been read before it was erased,
	// or lie outside the selection. Those claims are kept by name.
	cutoff time.Time
	named  map[policy.ID]store.PartHash
}

// cell holds the XOR of some ids, which is the id itself once only one is left.
type cell struct {
	balance int
	ids     [32]byte
	hashes  [32]byte
}

func newErasures(h header) *erasures {
	e := &erasures{named: map[policy.ID]store.PartHash{}}
	if h.whole() {
		e.cutoff = h.HeadAt.Add(-clockSkew)
	}
	return e
}

func (e *erasures) claim(id policy.ID, at time.Time, hash store.PartHash) {
	if at.Before(e.cutoff) {
		e.toggle(id, hash, 1)
	} else {
		e.named[id] = hash
	}
}

// record reports false if it can already tell that the record claims otherwise.
func (e *erasures) record(id policy.ID, at time.Time, hash store.PartHash) bool {
	if at.Before(e.cutoff) {
		e.toggle(id, hash, -1)
		return true
	}
	claimed, found := e.named[id]
	delete(e.named, id)
	return !found || claimed == hash
}

func (e *erasures) toggle(id policy.ID, hash store.PartHash, sign int) {
	c := &e.table[int(crc32.ChecksumIEEE([]byte(id))%uint32(len(e.table)))]
	xor(&c.ids, string(id))
	xor(&c.hashes, string(hash))
	c.balance += sign
}

func xor(sum *[32]byte, text string) {
	var padded [32]byte
	copy(padded[:], text)
	subtle.XORBytes(sum[:], sum[:], padded[:])
}

func (e *erasures) unmatched() (problems []string) {
	const unrecorded = "proposal %s is erased, and no entry records that"
	for id := range e.named {
		problems = append(problems, fmt.Sprintf(unrecorded, id))
	}
	for _, c := range e.table {
		id := bytes.TrimRight(c.ids[:], "\x00")
		switch {
		case c == cell{}:
		case c.balance == 1:
			problems = append(problems, fmt.Sprintf(unrecorded, id))
		case c.balance == -1:
			const unclaimed = "an entry records the erasure of proposal %s, and its record does not"
			problems = append(problems, fmt.Sprintf(unclaimed, id))
		default:
			problems = append(problems, "the records and the chain disagree on the erasure of one or more proposals")
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}
