package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// checker checks lines against each other and against checkpoints. It carries on after a fault.
type checker struct {
	header
	report Report
	at     store.Checkpoint
	// onlyPolicy is set while the only line so far publishes a policy, which may come from before the selection.
	onlyPolicy bool
	// awaited holds the checkpoints that the chain has not reached yet.
	awaited  []store.Checkpoint
	open     map[policy.ID]*recordCheck
	erasures *erasures
	seen     store.Census
	// latestRecord is the greatest AsOf.
	latestRecord int64
	hashChecks   map[policy.ID]*hashCheck
	masks        *masks
	signatures   *signatures
	// stored is set if the records come from a database, which checks each intent against its digest before masking.
	stored bool
}

func newChecker(h header, checkpoints []store.Checkpoint, pins ...Pin) *checker {
	isEmpty := func(c store.Checkpoint) bool { return c.Seq == 0 }
	return &checker{
		header:     h,
		report:     Report{Selection: h.Selection, RecordsAsOf: h.Head.Seq, Faults: []Fault{}},
		awaited:    slices.DeleteFunc(slices.Clone(checkpoints), isEmpty),
		open:       map[policy.ID]*recordCheck{},
		hashChecks: map[policy.ID]*hashCheck{},
		erasures:   newErasures(h),
		masks:      newMasks(),
		signatures: newSignatures(pins),
	}
}

func (c *checker) faultf(seq int64, format string, args ...any) {
	if len(c.report.Faults) == maxFaults {
		c.report.MoreFaults++
		return
	}
	text := fmt.Sprintf(format, args...)
	if seq > 0 {
		text = (&store.BreakError{Seq: seq, Problem: text}).Error()
	}
	c.report.Faults = append(c.report.Faults, Fault{seq, text})
}

func (c *checker) note(err error) {
	if broken, ok := errors.AsType[*store.BreakError](err); ok {
		c.faultf(broken.Seq, "%s", broken.Problem)
	}
}

func (c *checker) check(l line) {
	// A partial export leaves gaps: anywhere for one proposal, and only at its start for a period.
	maySkip := c.ID != "" || (!c.From.IsZero() && (c.report.Entries == 0 || c.onlyPolicy))
	skips := maySkip && l.Previous != "" && l.Seq > c.at.Seq+1
	if skips {
		c.at = store.Checkpoint{Seq: l.Seq - 1, Hash: l.Previous}
	}
	startsRun := skips || c.report.Entries == 0
	if startsRun && (c.report.First == 0 || c.ID == "") {
		c.report.First = c.at.Seq + 1
	}
	entry, err := c.at.Follow(store.Link{Seq: l.Seq, Entry: string(l.Entry), Hash: l.Hash})
	c.note(err)
	c.onlyPolicy = c.report.Entries == 0 && entry.Event == store.EventPolicyPublished
	c.report.Entries++
	c.passCheckpoints()

	if entry.Event == store.EventPolicyPublished {
		c.seen.Revisions++
		if l.Policy == nil || l.Policy.digest() != entry.Digest {
			c.faultf(l.Seq, "published policy %d, whose source is missing or was altered", entry.Revision)
		} else {
			c.masks.publish(l.Policy.bytes(), l.Seq <= c.Head.Seq)
		}
	}
	c.checkProposal(l, entry)
	c.checkSignatures(l, entry)
}

func (c *checker) passCheckpoints() {
	c.awaited = slices.DeleteFunc(c.awaited, func(posted store.Checkpoint) bool {
		if posted == c.at {
			c.report.Checkpoints = append(c.report.Checkpoints, posted)
		} else if posted.Seq == c.at.Seq {
			c.faultf(posted.Seq, "does not match the checkpoint: "+
				"it or an earlier entry was rewritten, or the checkpoint is another trail's")
		}
		return posted.Seq == c.at.Seq
	})
}

// finish reports whatever is still unmatched. The source claims to have read the chain up to end.
func (c *checker) finish(end store.Checkpoint) {
	if c.ID == "" && (c.report.Entries > 0 || c.whole()) {
		c.note(c.at.Reaches(end))
	}
	toHead := c.To.IsZero()
	if toHead && end.Seq < c.Head.Seq {
		c.faultf(end.Seq+1, "is missing: the chain had %d entries when the reading began", c.Head.Seq)
	}
	recordOrder := func(a, b *recordCheck) int { return cmp.Compare(a.seq, b.seq) }
	for _, a := range slices.SortedFunc(maps.Values(c.open), recordOrder) {
		if toHead || a.asOf <= end.Seq {
			c.closeRecordCheck(a)
		}
	}
	hashOrder := func(a, b *hashCheck) int { return cmp.Compare(a.seq, b.seq) }
	for _, v := range slices.SortedFunc(maps.Values(c.hashChecks), hashOrder) {
		c.closeHashCheck(v, !toHead && v.asOf > end.Seq)
	}
	if toHead && c.latestRecord > end.Seq {
		c.faultf(end.Seq+1, "is missing: a record was read when the chain had %d entries", c.latestRecord)
	}
	if toHead {
		for _, problem := range c.erasures.unmatched() {
			c.faultf(0, "%s", problem)
		}
	}
	if toHead && c.ID == "" { // otherwise the policy that names the secrets may lie outside
		for _, seq := range c.masks.unsupported() {
			c.faultf(seq, "has a record that claims masked secrets, but no policy names those secrets")
		}
	}
	c.reportMissedCheckpoints()
	c.reportIdlePins()
}

func (c *checker) reportMissedCheckpoints() {
	for _, posted := range c.awaited {
		switch {
		case c.ID != "" || posted.Seq < c.report.First || (posted.Seq > c.at.Seq && !c.To.IsZero()):
			c.faultf(posted.Seq, "is outside this partial export, so its checkpoint proves nothing here")
		default:
			firstMissing := min(c.at.Seq+1, posted.Seq)
			c.faultf(firstMissing, "is missing: the checkpoint shows that the chain had %d entries", posted.Seq)
		}
	}
	if c.ID != "" && len(c.report.Checkpoints) > 0 {
		c.report.Checkpoints = nil
		c.faultf(0, "a checkpoint cannot verify one proposal's entries, because the entries between them are left out")
	}
}

// count finds records that were added to the database without an entry in the chain.
func (c *checker) count(stored store.Census) {
	if extra := stored.Proposals - c.seen.Proposals; extra > 0 {
		c.faultf(0, "no entry accounts for %d of the stored proposals", extra)
	}
	if extra := stored.Revisions - c.seen.Revisions; extra > 0 {
		c.faultf(0, "no entry accounts for %d of the stored policies", extra)
	}
}

func (c *checker) result() *Report {
	c.report.Whole = len(c.report.Faults) == 0
	c.report.Policies = c.seen.Revisions
	c.report.Last = c.at.Seq
	if c.report.Whole && c.ID == "" {
		c.report.Head = c.at
	}
	return &c.report
}
