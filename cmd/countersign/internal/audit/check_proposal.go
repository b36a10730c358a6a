package audit

import (
	"reflect"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// decisionEvents are the entries that each kind of decision leaves.
var decisionEvents = map[store.DecisionKind][]store.Event{
	store.Approval:     {store.EventApproved},
	store.Lapsed:       {store.EventApproved, store.EventLapsed},
	store.Rejection:    {store.EventRejected},
	store.Editing:      {store.EventEdited},
	store.Overriding:   {store.EventOverridden},
	store.Settling:     {store.EventSettled},
	store.Marking:      {store.EventMarked},
	store.Closing:      {store.EventReviewClosed},
	store.LookingAgain: {store.EventLookedAt},
}

var isDecision = func() map[store.Event]bool {
	set := map[store.Event]bool{store.EventDrawn: true}
	for _, events := range decisionEvents {
		for _, event := range events {
			set[event] = true
		}
	}
	return set
}()

// advances reports whether the entry changes its proposal's record.
func advances(entry store.Entry) bool {
	return entry.State != "" || isDecision[entry.Event] || hasHashes(entry)
}

// recordCheck holds what a record claims and the chain has not confirmed yet. It is dropped once everything is
// confirmed, so memory follows the number of proposals that are open at one time.
type recordCheck struct {
	id                policy.ID
	seq, asOf         int64
	claimed, recorded store.State
	expected          []expectedEntry
}

// expectedEntry is an entry that the chain must have, because the record has the decision.
type expectedEntry struct {
	event store.Event
	store.Decision
}

func (o expectedEntry) matches(entry store.Entry) bool {
	var code string
	if len(entry.Codes) > 0 {
		code = entry.Codes[0]
	}
	samePerson := o.Reviewer.Who == entry.By && o.Account == entry.Account &&
		slices.Equal(o.Reviewer.Groups, entry.Groups)
	// The code of a reseating is the seat that was left, and not a reason.
	sameReason := o.Reason.Code == code || o.event == store.EventReseated
	// A later entry may change the role of an approval.
	sameRole := o.Role == entry.Role || o.event == store.EventApproved
	_, signable := signableEvents[o.event]
	sameProof := o.Incident == entry.Incident && (!signable || reflect.DeepEqual(o.Signature, entry.Signature))
	return o.event == entry.Event && samePerson && sameReason && sameRole && sameProof
}

// canRecur reports whether a proposal in that state can change, and come back to how it was.
func canRecur(state store.State) bool {
	return slices.Contains([]store.State{store.Pending, store.Approved, store.Executing, store.Indeterminate}, state)
}

func (a *recordCheck) confirmed() bool {
	return len(a.expected) == 0 && a.claimed == a.recorded && !canRecur(a.claimed)
}

func (c *checker) checkProposal(l line, entry store.Entry) {
	if l.Proposal != nil || entry.Event == store.EventProposed {
		c.openRecordCheck(l, entry)
	}
	if entry.Event == store.EventErased && !c.erasures.record(entry.Proposal, entry.At, entry.Hashes[record.Erasure]) {
		c.faultf(l.Seq, "records an erasure that the record of proposal %s no longer matches", entry.Proposal)
	}
	c.checkHashes(l.Seq, entry)
	a := c.open[entry.Proposal]
	switch {
	case entry.State == "" && !isDecision[entry.Event] && (a == nil || entry.Event != store.EventReseated):
	case a == nil:
		if l.Seq <= c.Head.Seq { // a later one may have come after the record was read
			c.faultf(l.Seq, "(%s) is not in the record of proposal %s", entry.Event, entry.Proposal)
		}
	case l.Seq <= a.asOf:
		c.confirm(a, l.Seq, entry)
	}
}

// openRecordCheck begins the check of a record. While its asOf is zero, no later entry is compared with it.
func (c *checker) openRecordCheck(l line, entry store.Entry) {
	r := l.Proposal
	a := &recordCheck{id: entry.Proposal, seq: l.Seq}
	if entry.Event != store.EventProposed && (c.From.IsZero() || c.open[a.id] != nil) {
		c.faultf(l.Seq, "carries a record that does not belong there")
		return
	}
	c.open[a.id] = a
	c.seen.Proposals++
	if r == nil {
		c.faultf(l.Seq, "made proposal %s, whose record is missing or damaged", a.id)
		return
	}
	if r.AsOf < c.Head.Seq {
		c.faultf(l.Seq, "has a record of proposal %s from before the reading began", a.id)
	}
	c.latestRecord = max(c.latestRecord, r.AsOf)
	c.checkIntent(l.Seq, r, entry)
	erasure := c.openHashCheck(l, entry)
	if entry.Event != store.EventProposed { // its beginning is before the selection
		return
	}
	if r.Unverifiable == record.Erased {
		c.erasures.claim(r.ID, r.ErasedAt, erasure)
	}
	if !recordsVerdict(entry, r.Verdict) {
		c.faultf(l.Seq, "has a tier, owner, seats or grounds that the record of proposal %s no longer matches", a.id)
	}
	if r.Drawn {
		a.expected = append(a.expected, expectedEntry{store.EventDrawn, store.Decision{Kind: "drawn"}})
	}
	a.asOf = max(r.AsOf, c.Head.Seq, l.Seq)
	a.claimed = r.State
	for _, decision := range r.Decisions {
		events, known := decisionEvents[decision.Kind]
		if !known {
			c.faultf(l.Seq, "made proposal %s, whose record has a decision of an unknown kind", a.id)
		}
		for _, event := range events {
			a.expected = append(a.expected, expectedEntry{event, decision})
		}
	}
}

func recordsVerdict(entry store.Entry, v policy.Verdict) bool {
	return entry.State == lifecycle.FirstState(v) && entry.Tier == v.Tier && entry.Role == v.Owner &&
		slices.Equal(entry.Groups, v.Seats) && slices.Equal(entry.Codes, v.Codes())
}

func (c *checker) checkIntent(seq int64, r *proposal, entry store.Entry) {
	c.report.Proposals++
	if slices.ContainsFunc(r.Decisions, func(d store.Decision) bool { return d.Digest != entry.Digest }) {
		c.faultf(seq, "has a digest that a decision on proposal %s no longer matches", entry.Proposal)
	}
	named := r.ID == entry.Proposal && r.Digest == entry.Digest
	switch {
	case named && r.Unverifiable == record.SecretsMasked && c.stored:
	case named && r.Unverifiable == record.SecretsMasked:
		c.report.Masked++
		if entry.Event == store.EventProposed && !r.Covered { // otherwise it has a hash, or is masked later
			c.masks.claim(seq, entry)
		}
	case named && r.Unverifiable == record.Erased && r.Intent == nil:
		c.report.Erased++
	case !named || policy.DigestOf(r.Intent) != entry.Digest:
		c.faultf(seq, "has a digest that the intent of proposal %s no longer matches", entry.Proposal)
	}
}

// confirm ticks off what the entry confirms of the record.
func (c *checker) confirm(a *recordCheck, seq int64, entry store.Entry) {
	if entry.State != "" {
		a.recorded = entry.State
	}
	if i := slices.IndexFunc(a.expected, func(o expectedEntry) bool { return o.matches(entry) }); i >= 0 {
		matched := a.expected[i]
		a.expected = slices.Delete(a.expected, i, i+1)
		if matched.Role != entry.Role {
			a.expected = append(a.expected, expectedEntry{store.EventReseated, matched.Decision})
		}
	} else if isDecision[entry.Event] {
		c.faultf(seq, "(%s by %s) is not in the record of proposal %s", entry.Event, entry.By, a.id)
	}
	if a.confirmed() {
		delete(c.open, a.id)
	}
}

func (c *checker) closeRecordCheck(a *recordCheck) {
	if a.claimed != a.recorded {
		c.faultf(a.seq, "made proposal %s, which is %s in its record and %s in the chain", a.id, a.claimed, a.recorded)
	}
	for _, o := range a.expected {
		c.faultf(a.seq, "made proposal %s, whose record has a decision (%s by %s) that the chain lacks",
			a.id, o.Kind, o.Reviewer.Who)
	}
}
