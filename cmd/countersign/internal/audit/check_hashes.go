package audit

import (
	"cmp"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// hashCheck compares the hashes of one record with those in its entries. It is dropped once they agree.
type hashCheck struct {
	id        policy.ID
	seq, asOf int64
	// earlier is set if the proposal's first entries are before the selection.
	earlier bool

	claimed  store.State
	computed store.Hashes
	// withheld is the content that came without a salt, because a later policy masked it.
	withheld []store.Part
	// erased starts as true for an erased record, and is cleared at the entry that records the erasure.
	erased bool

	recorded store.State
	chained  store.Hashes
	// gaveUp is set once an attempt has ended without its reply, which may still come.
	gaveUp bool
}

// hasHashes reports whether an entry has any hash besides that of an erasure, which [erasures] checks.
func hasHashes(entry store.Entry) bool {
	_, erases := entry.Hashes[record.Erasure]
	return len(entry.Hashes) > 1 || (len(entry.Hashes) == 1 && !erases)
}

// openHashCheck begins the check of a record's hashes, and returns the hash of its erasure.
func (c *checker) openHashCheck(l line, entry store.Entry) (erasure store.PartHash) {
	r := l.Proposal
	if !r.Covered {
		c.report.Uncovered++
		return ""
	}
	v := &hashCheck{
		id: entry.Proposal, seq: l.Seq, asOf: r.AsOf, earlier: entry.Event != store.EventProposed,
		claimed: r.State, erased: r.Unverifiable == record.Erased, chained: store.Hashes{},
	}
	v.computed, v.withheld = r.Hashes(r.Salts)
	for part := range r.Salts {
		if !record.IsContent(part) || v.computed[part] == "" {
			c.faultf(l.Seq, "has a record of proposal %s with a salt for a part (%s) that it lacks", v.id, part)
		}
	}
	switch {
	case len(v.withheld) == 0:
	case v.erased:
		c.faultf(l.Seq, "has a record of proposal %s that is erased and has content without a salt", v.id)
	default:
		c.report.MaskedLater++
		c.masks.claimLater(l.Seq, entry)
	}
	erasure = v.computed[record.Erasure]
	delete(v.computed, record.Erasure)
	c.hashChecks[v.id] = v
	return erasure
}

func (c *checker) checkHashes(seq int64, entry store.Entry) {
	v := c.hashChecks[entry.Proposal]
	switch {
	case v == nil:
		if hasHashes(entry) && seq <= c.Head.Seq { // a later one may have come after the record was read
			c.faultf(seq, "(%s) has hashes that the record of proposal %s does not account for",
				entry.Event, entry.Proposal)
		}
	case seq <= v.asOf:
		c.follow(v, seq, entry)
		if v.claimed == v.recorded && !canRecur(v.claimed) && len(v.disagreements()) == 0 {
			delete(c.hashChecks, v.id)
		}
	}
}

func (c *checker) follow(v *hashCheck, seq int64, entry store.Entry) {
	written := maps.Clone(entry.Hashes)
	delete(written, record.Erasure)
	for _, part := range slices.Sorted(maps.Keys(written)) {
		isLateReply := entry.Event == store.EventAnswered && record.IsReply(part) && (v.gaveUp || v.earlier)
		if !v.mayWrite(part) && !isLateReply {
			c.faultf(seq, "(%s) changes a part (%s) of proposal %s that can no longer change", entry.Event, part, v.id)
		}
		if v.erased && record.IsContent(part) && v.computed[part] == "" {
			delete(written, part)
		}
	}
	maps.Copy(v.chained, written)
	v.erased = v.erased && entry.Event != store.EventErased
	v.gaveUp = v.gaveUp || entry.Event == store.EventTimedOut || entry.Event == store.EventRestored

	if entry.State == "" {
		return
	}
	if v.recorded != "" && !lifecycle.Allows(v.recorded, entry.State) {
		c.faultf(seq, "makes proposal %s %s, which it cannot become when it is %s", v.id, entry.State, v.recorded)
	}
	v.recorded = entry.State
}

// mayWrite reports whether the part can still change. If the proposal's state was set before the selection, it
// assumes pending, the state that allows the most.
func (v *hashCheck) mayWrite(part store.Part) bool {
	return record.MayWrite(part, cmp.Or(v.recorded, store.Pending), v.chained)
}

// disagreements lists the parts on which the record and its entries differ.
func (v *hashCheck) disagreements() []store.Part {
	parts := slices.Concat(slices.Collect(maps.Keys(v.computed)), slices.Collect(maps.Keys(v.chained)), v.withheld)
	slices.Sort(parts)
	return slices.DeleteFunc(slices.Compact(parts), func(part store.Part) bool {
		if slices.Contains(v.withheld, part) {
			return v.chained[part] != "" || part == record.MaskedIntent // which may have had no secret before
		}
		return v.computed[part] == v.chained[part]
	})
}

// closeHashCheck reports each disagreement that no entry outside the selection could explain. If ahead is set, the
// record was read after the selection's last entry.
func (c *checker) closeHashCheck(v *hashCheck, ahead bool) {
	partly := false
	for _, part := range v.disagreements() {
		_, chained := v.chained[part]
		mayComeLate := v.gaveUp && record.IsReply(part)
		if (v.earlier && !chained) || (ahead && (v.mayWrite(part) || mayComeLate)) {
			partly = true
		} else {
			c.faultf(v.seq, "shows proposal %s differently from how it was recorded: %s (%s) does not match its hash",
				v.id, record.Describe(part), part)
		}
	}
	if partly {
		c.report.PartlyChecked++
	}
	agrees := v.recorded == "" || v.recorded == v.claimed || (ahead && lifecycle.Reaches(v.recorded, v.claimed))
	if !agrees && (v.earlier || ahead) { // otherwise its recordCheck reports it
		c.faultf(v.seq, "has proposal %s, which is %s in its record and %s in the chain", v.id, v.claimed, v.recorded)
	}
}
