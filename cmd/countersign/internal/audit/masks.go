package audit

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// masks checks the records' claims of masked secrets against the policies, so that a forgery cannot pass as masking.
type masks struct {
	sources [][]byte
	parsed  map[int]*policy.Policy
	// inForce is the source that the export was masked with.
	inForce int
	// claims holds the first entry that makes each claim.
	claims map[maskClaim]int64
}

// maskClaim says that an action has secrets.
type maskClaim struct {
	action policy.ActionName
	// later is set if one of the secrets is newer than the proposal.
	later bool
	// made is the index of the source that the proposal was made under.
	made int
}

// noPolicy stands for one that lies outside the selection.
const noPolicy = -1

func newMasks() *masks {
	return &masks{parsed: map[int]*policy.Policy{}, inForce: noPolicy, claims: map[maskClaim]int64{}}
}

func (m *masks) publish(source []byte, beforeExport bool) {
	if beforeExport {
		m.inForce = len(m.sources)
	}
	m.sources = append(m.sources, source)
}

// claim notes a record whose intent is masked.
func (m *masks) claim(seq int64, entry store.Entry) { m.add(seq, maskClaim{action: entry.Action}) }

// claimLater notes a record that is masked beyond what was hashed.
func (m *masks) claimLater(seq int64, entry store.Entry) {
	claim := maskClaim{action: entry.Action, later: true, made: noPolicy}
	if entry.Event == store.EventProposed {
		claim.made = len(m.sources) - 1
	}
	m.add(seq, claim)
}

func (m *masks) add(seq int64, claim maskClaim) { m.claims[claim] = cmp.Or(m.claims[claim], seq) }

// unsupported returns the entries whose claims no policy supports.
func (m *masks) unsupported() (entries []int64) {
	for claim, seq := range m.claims {
		if !m.isSupported(claim) {
			entries = append(entries, seq)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

func (m *masks) isSupported(claim maskClaim) bool {
	if claim.later {
		known := m.secrets(claim.made, claim.action)
		isNew := func(secret string) bool { return !slices.Contains(known, secret) }
		return slices.ContainsFunc(m.secrets(m.inForce, claim.action), isNew)
	}
	for i := range slices.Backward(m.sources) {
		if len(m.secrets(i, claim.action)) > 0 {
			return true
		}
	}
	return false
}

func (m *masks) secrets(source int, action policy.ActionName) policy.Secrets {
	if source == noPolicy {
		return nil
	}
	if _, tried := m.parsed[source]; !tried {
		m.parsed[source], _ = policy.Parse("", m.sources[source], nil) // one that cannot be read names no secret
	}
	if m.parsed[source] == nil {
		return nil
	}
	return m.parsed[source].Secrets(action)
}
