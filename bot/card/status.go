package card

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func status(p store.Proposal) (Tone, string) {
	if tone, words := signOffStatus(p); words != "" {
		return tone, words
	}
	if p.Undone() {
		return Neutral, "Executed, then undone"
	}
	switch p.State {
	case store.Pending:
		if need := len(p.Verdict.Seats); need > 1 {
			return Waiting, fmt.Sprintf("Needs approval: has %d of %d", len(p.Approvals()), need)
		}
		return Waiting, "Needs approval"
	case store.Approved, store.Executing:
		if p.Held {
			return Warning, "Held by a pause"
		}
		if p.FirstInDoubt() >= 0 {
			return Running, "Finding out what happened"
		}
		if p.FactsUnread {
			return Warning, "Approved, but its facts cannot be read"
		}
		return Running, "Approved"
	case store.Executed:
		if !p.Done() {
			return Running, "Executed, being verified"
		}
		return Success, "Executed"
	case store.Verified:
		return Success, "Executed and verified"
	case store.Contradictory:
		return Warning, "The target disagrees"
	case store.Indeterminate:
		if !p.Done() {
			return Running, "Finding out what happened"
		}
		if p.OnlyRecordsUnknown() {
			return Neutral, "Outcome unknown"
		}
		return Warning, "Outcome unknown"
	case store.Denied, store.Rejected, store.Revoked, store.Failed:
		return Failure, capitalize(string(p.State))
	default:
		return Neutral, capitalize(string(p.State))
	}
}

// Outcome says in a sentence or two what has come of a proposal. It is empty until something has.
func Outcome(p store.Proposal) string {
	if outcome := signOffOutcome(p); outcome != "" {
		return outcome
	}
	switch p.State {
	case store.Pending:
		if len(p.Approvals()) == 0 {
			return ""
		}
		return fmt.Sprintf("%s. It still needs %s.", approvers(p), policy.DescribeSeats(lifecycle.OpenSeats(p)))
	case store.Denied:
		return "The policy denied it, and nothing ran. " + p.Verdict.Explain()
	case store.Approved, store.Executing:
		if p.FirstInDoubt() >= 0 {
			return effectOutcome(p)
		}
		if p.AwaitsStep {
			return fmt.Sprintf("%s. It runs once step %d has succeeded.", approvers(p), p.Step-1)
		}
		if p.Plan.Caller && !p.Held {
			if p.Claimable() {
				return approvers(p) + ", and waiting for the agent to claim it."
			}
			return approvers(p) + ", and claimed by the agent, which runs it itself."
		}
		if p.Held {
			return approvers(p) + ". A pause holds it back: it runs if the pause ends before it expires."
		}
		if p.FactsUnread {
			return approvers(p) + ". Its facts cannot be read from the target; it is tried again until it expires."
		}
		if slices.ContainsFunc(p.Attempts, func(a store.Attempt) bool { return a.Outcome == store.NotSent }) {
			return approvers(p) + ". The executor has not taken it yet; it is tried again until it expires."
		}
		return approvers(p) + ", and on its way to the executor."
	case store.Executed, store.Verified, store.Contradictory, store.Failed, store.Indeterminate:
		return effectOutcome(p)
	case store.Rejected:
		rejection := p.Decisions[len(p.Decisions)-1]
		return fmt.Sprintf("Rejected by %s (%s). Nothing ran.", Brief(rejection.Reviewer.Name), rejection.Reason.Label)
	case store.Expired:
		if len(lifecycle.OpenSeats(p)) == 0 {
			return approvers(p) + ", but it expired before it could be sent. Nothing ran."
		}
		return "It expired before it was approved. Nothing ran."
	case store.Withdrawn:
		return "The agent withdrew it. Nothing ran."
	case store.Superseded:
		replaced := fmt.Sprintf("Proposal %s replaces it, and nothing ran under this one.", p.SupersededBy)
		return strings.TrimSpace(p.Note + " " + replaced)
	default:
		if p.Restored {
			return "It was waiting in the backup from which the database was restored, and will not run now. " +
				"It may have been approved and run since: check the target before it is proposed again."
		}
		return "It was revoked, and nothing ran. " + p.Note
	}
}

// approvers says who let the proposal through.
func approvers(p store.Proposal) string {
	var names []string
	for _, approval := range p.Approvals() {
		names = append(names, Brief(approval.Reviewer.Name))
	}
	switch {
	case p.Verdict.Grant.ID != "":
		return fmt.Sprintf("Allowed by %s under grant %s", Brief(p.Verdict.Grant.ByName), p.Verdict.Grant.ID)
	case len(names) == 0:
		return "Allowed by the policy"
	case p.Overridden():
		return "Overridden by " + names[0] + " for " + p.Approvals()[0].Incident
	default:
		return "Approved by " + strings.Join(names, " and ")
	}
}

func outcomeRows(p store.Proposal) []Row {
	outcome := Outcome(p)
	if outcome == "" {
		return nil
	}
	return []Row{{Text: prose(plain(sentence(outcome)))}}
}

const decisionsHeading = "Decisions"

var decisionVerbs = map[store.DecisionKind]string{
	store.Approval:     "approved",
	store.Rejection:    "rejected",
	store.Settling:     "settled it",
	store.Marking:      "marked it",
	store.Editing:      "edited it",
	store.Overriding:   "overrode the review",
	store.Closing:      "closed the after-action review",
	store.LookingAgain: "took a second look",
	store.Lapsed:       "approved",
}

const (
	lapsedNote          = ". This no longer counts, because they have since lost the authority to approve it."
	lapsedSignatureNote = ". This no longer counts, because they have since lost that passkey or their authority."
)

func decisionRows(p store.Proposal) []Row {
	rows := make([]Row, len(p.Decisions))
	for i, d := range p.Decisions {
		rows[i] = decisionRow(d)
	}
	return rows
}

func decisionRow(d store.Decision) Row {
	did := plainf(" %s %s, ", decisionVerbs[d.Kind], capacity(d))
	text := prose(strong(Brief(d.Reviewer.Name)), did, moment(d.At))
	text = append(text, signedWith(d)...)
	text = append(text, openedGrant(d)...)
	if d.Reason.Label != "" {
		text = append(text, plain(": "+Visible(d.Reason.Label)))
	}
	if d.Kind == store.Lapsed && d.Signature != nil {
		text = append(text, plain(lapsedSignatureNote))
	} else if d.Kind == store.Lapsed {
		text = append(text, plain(lapsedNote))
	}
	return Row{Text: text, Block: visibleBlock(d.Comment)}
}
