// Package measure defines how well review is working, once for the report, the console, the metrics and the digest.
//
// A measure is a function of one audit entry and its proposal. It reads only what retention keeps, and gives
// the same answer at the entry's commit as at any later time. So nothing is stored for it, and what is counted
// live agrees with what is read from history. The entries of one decision on a shared card are read in order, and
// count as one decision.
package measure

import (
	"cmp"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// The codes of audit entries that the measures tell apart.
const (
	ArgsMismatch   policy.Ground = "args_mismatch"
	DuplicateClaim policy.Ground = "duplicate_claim"
	DuplicateClick policy.Ground = "duplicate_click"

	DigestMismatch = "digest_mismatch"
	MarkReversed   = "reversed"
	MarkIncident   = "incident"
)

// closeToExpiry makes an approval count as late in the last tenth of a proposal's lifetime.
const closeToExpiry = 10

// Key is what every measure is broken down by. No agent can add values to it without bound.
type Key struct {
	Tier   policy.Tier
	Group  policy.GroupName
	Action policy.ActionName
}

// What stands in a key for a name that the policy does not have.
const (
	NoGroup       policy.GroupName  = "(none)"
	UnknownAction policy.ActionName = "(unknown)"
)

// keyOf files a proposal under its owner or, failing that, under the first group with a seat.
func (l *Ledger) keyOf(p *store.Proposal) Key {
	key := Key{p.Verdict.Tier, p.Verdict.Owner, p.Action}
	if len(p.Verdict.Seats) > 0 {
		key.Group = cmp.Or(key.Group, p.Verdict.Seats[0])
	}
	key.Group = cmp.Or(key.Group, NoGroup)
	if p.Verdict.Cites(policy.UnknownAction) {
		key.Action = UnknownAction
	} else if p.Plan.Glob != "" {
		key.Action = l.nameUnderGlob(p)
	}
	return key
}

// maxNamesPerGlob bounds the keys that agents can add by inventing names.
const maxNamesPerGlob = 100

// nameUnderGlob returns the action's own name if the ledger has room for it, and otherwise its glob.
func (l *Ledger) nameUnderGlob(p *store.Proposal) policy.ActionName {
	names := l.globNames[p.Plan.Glob]
	if slices.Contains(names, p.Action) {
		return p.Action
	}
	if len(names) >= maxNamesPerGlob {
		return p.Plan.Glob
	}
	l.globNames[p.Plan.Glob] = append(names, p.Action)
	return p.Action
}

// related holds the proposals of some entries, and those that they undo or are undone by.
type related map[policy.ID]*store.Proposal

// observe adds what the entry means for each measure. It reports false if the entry's proposal is missing.
func (l *Ledger) observe(e *store.Entry, proposals related) bool {
	p, found := proposals[e.Proposal]
	if !found {
		return false
	}
	f := l.at(l.keyOf(p))
	switch e.Event {
	case store.EventProposed:
		f.count(Proposals, true)
		f.count(Reviews, e.State == store.Pending)
		f.observeWaiver(e)
	case store.EventApproved, store.EventRejected, store.EventEdited:
		l.observeDecision(e, p, f)
	case store.EventEscalated:
		f.count(Escalations, isFirstEscalation(e, p))
	case store.EventExpired, store.EventWithdrawn:
		f.count(Abandonments, len(p.Escalations) > 0 && !p.Overridden() && len(p.Approvals()) < len(p.Verdict.Seats))
	case store.EventRefused, store.EventRevoked, store.EventGaveUp:
		f.count(Mismatches, isMismatch(e))
		f.count(Duplicates, isDuplicate(e))
	case store.EventOverridden:
		f.count(Overrides, true)
	case store.EventReviewClosed:
		if override := p.Approvals(); len(override) > 0 {
			f.Closure.add(e.At.Sub(override[0].At))
		}
	case store.EventMarked:
		f.count(Incidents, hasCode(e, MarkIncident) && len(p.Approvals()) > 0)
		f.count(UnreviewedIncidents, hasCode(e, MarkIncident) && len(p.Approvals()) == 0)
		f.count(Reversals, hasCode(e, MarkReversed) && !wasUndoneBefore(e, p, proposals))
	default:
	}
	isOnlyRecorded := e.State == store.Indeterminate && p.OnlyRecordsUnknown() // the count drives an alert
	if slices.Contains(Outcomes, e.State) && !isOnlyRecorded {
		f.Outcomes[e.State]++
	}
	if original, found := proposals[p.Undoes]; found && isFinalRun(e, p) {
		l.at(l.keyOf(original)).count(Reversals, !wasMarkedReversedBefore(e, original))
	}
	return true
}

// isCounted reports whether observe would count the entry. If not, its proposal need not be read.
func isCounted(e *store.Entry) bool {
	switch e.Event {
	case store.EventRefused:
		return e.Proposal != "" && (isMismatch(e) || isDuplicate(e))
	case store.EventReserved, store.EventErased, store.EventReseated, store.EventUndoReplaced:
		return false
	default:
		return e.Proposal != ""
	}
}

func (l *Ledger) observeDecision(e *store.Entry, p *store.Proposal, f *Figures) {
	waited := e.At.Sub(p.CreatedAt)
	approves := e.State == store.Approved
	isNewClick := l.click.follow(e)
	f.count(Decisions, isNewClick)
	f.count(SavedByBatches, l.click.spares(p))
	f.count(Approvals, approves)
	f.count(LateApprovals, approves && p.ExpiresAt.Sub(e.At) <= p.ExpiresAt.Sub(p.CreatedAt)/closeToExpiry)
	f.count(Rejections, e.Event == store.EventRejected)
	f.count(Edits, e.Event == store.EventEdited)
	if key := l.keyOf(p); approves && !slices.Contains(l.click.approved, key) {
		l.click.approved = append(l.click.approved, key)
		f.approvingClicks++
	}

	i := slices.IndexFunc(p.Decisions, func(d store.Decision) bool {
		return d.At.Equal(e.At) && d.Reviewer.Who == e.By && eventOf(d.Kind) == e.Event
	})
	if i == 0 && !l.click.timed {
		l.click.timed = true
		f.FirstReview.add(waited)
	}
	if i >= 0 && isNewClick {
		l.workloadOf(p.Decisions[i].Role, p.Decisions[i].Reviewer).add(e.Event, waited)
	}
}

func eventOf(kind store.DecisionKind) store.Event {
	switch kind {
	case store.Approval, store.Lapsed:
		return store.EventApproved
	case store.Rejection:
		return store.EventRejected
	case store.Editing:
		return store.EventEdited
	default:
		return ""
	}
}

func hasCode[Code ~string](e *store.Entry, code Code) bool {
	return len(e.Codes) == 1 && e.Codes[0] == string(code)
}

func isMismatch(e *store.Entry) bool { return hasCode(e, ArgsMismatch) || hasCode(e, DigestMismatch) }

func isDuplicate(e *store.Entry) bool {
	return hasCode(e, DuplicateClaim) || hasCode(e, DuplicateClick)
}

func isFirstEscalation(e *store.Entry, p *store.Proposal) bool {
	if len(p.Escalations) == 0 {
		return false
	}
	first := p.Escalations[0]
	return first.At.Equal(e.At) && slices.Equal(e.Codes, []string{string(first.Seat), string(first.To)})
}

// isFinalRun reports whether this entry is the proposal's last step, and says that the action ran.
func isFinalRun(e *store.Entry, p *store.Proposal) bool {
	switch e.State {
	case store.Verified:
		return true
	case store.Executed:
		return e.Event == store.EventSettled || p.Plan.VerifyWithin == 0
	case "": // the target could not be read
		checkEnded := e.Event == store.EventChecked || e.Event == store.EventGaveUp
		return checkEnded && p.State == store.Executed && p.ChangedAt.Equal(e.At)
	default:
		return false
	}
}

// wasUndoneBefore assumes that an undo that is not loaded came earlier, since a commit holds only what it changed.
func wasUndoneBefore(e *store.Entry, p *store.Proposal, proposals related) bool {
	undo := proposals[p.UndoneBy]
	return p.Undone() && (undo == nil || !undo.ChangedAt.After(e.At))
}

func wasMarkedReversedBefore(e *store.Entry, p *store.Proposal) bool {
	return slices.ContainsFunc(p.Decisions, func(d store.Decision) bool {
		return d.Kind == store.Marking && d.Reason.Code == MarkReversed && d.At.Before(e.At)
	})
}
