package audit

import (
	"bytes"
	"crypto/subtle"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// clockSkew is more than the clocks of two replicas differ by.
const clockSkew = time.Hour

// erasures pairs each erased record with the entry that records its erasure. A whole retention period lies
// between the two, so instead of being remembered, each pair cancels out in a table of fixed size.
type erasures struct {
	table [4096]cell
	// From cutoff on, an entry may lack its other half: the record may have been read before it was erased,
	// or lie outside the selection. Those claims are kept by name.
	cutoff time.Time
	named  map[policy.ID]bool
	// ignored is set if the entries may lie beyond the selection.
	ignored bool
}

// cell holds the XOR of some ids, which is the id itself once only one is left.
type cell struct {
	balance int
	ids     [32]byte
}

func newErasures(h header) *erasures {
	e := &erasures{named: map[policy.ID]bool{}, ignored: !h.To.IsZero()}
	if h.whole() {
		e.cutoff = h.HeadAt.Add(-clockSkew)
	}
	return e
}

func (e *erasures) claim(id policy.ID, at time.Time) {
	if at.Before(e.cutoff) {
		e.toggle(id, 1)
	} else if !e.ignored {
		e.named[id] = true
	}
}

func (e *erasures) record(id policy.ID, at time.Time) {
	if at.Before(e.cutoff) {
		e.toggle(id, -1)
	} else {
		delete(e.named, id)
	}
}

func (e *erasures) toggle(id policy.ID, sign int) {
	c := &e.table[int(crc32.ChecksumIEEE([]byte(id))%uint32(len(e.table)))]
	var padded [len(c.ids)]byte
	copy(padded[:], id)
	subtle.XORBytes(c.ids[:], c.ids[:], padded[:])
	c.balance += sign
}

func (e *erasures) unmatched() (problems []string) {
	const unrecorded = "proposal %s is erased, and no entry records that"
	for id := range e.named {
		problems = append(problems, fmt.Sprintf(unrecorded, id))
	}
	for _, c := range e.table {
		switch id := bytes.TrimRight(c.ids[:], "\x00"); {
		case c == cell{}:
		case c.balance == 1:
			problems = append(problems, fmt.Sprintf(unrecorded, id))
		case c.balance == -1:
			problems = append(problems, fmt.Sprintf("an entry records the erasure of proposal %s, and its record does not", id))
		default:
			problems = append(problems, "the records and the chain disagree on the erasure of several proposals")
		}
	}
	slices.Sort(problems)
	return slices.Compact(problems)
}
