package card

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	callLogHeading = "What happened"
	maxCallLogRows = 6
)

var (
	attemptWords = map[store.Outcome]string{
		"":             "is on its way",
		store.Accepted: "was accepted",
		store.Declined: "was turned down",
		store.NotSent:  "was not taken",
		store.Unknown:  "got no clear answer",
	}
	findingWords = map[policy.Finding]string{
		policy.Verified:      "shows it",
		policy.Absent:        "shows no sign of it",
		policy.Contradictory: "shows something else",
		policy.StillPending:  "shows it as still in progress",
		policy.Unreadable:    "could not be read",
	}
)

// callLogRows lists the calls and the checks of the target, unless there was just one call with a clear answer.
func callLogRows(p store.Proposal) []Row {
	if len(p.Observations) == 0 && len(p.Attempts) < 2 && p.State != store.Indeterminate {
		return nil
	}
	var rows []Row
	for i, attempt := range p.Attempts {
		if attempt.Outcome != "" {
			outcome := plain(": " + describeAttempt(i+1, attempt))
			rows = append(rows, Row{Text: prose(moment(attempt.StartedAt), outcome)})
		}
		for _, seen := range p.Observations {
			if seen.Attempts == i+1 {
				rows = append(rows, Row{Text: prose(moment(seen.At), plain(": "+describeObservation(seen)))})
			}
		}
	}
	if earlier := len(rows) - maxCallLogRows; earlier > 0 {
		note := muted(fmt.Sprintf("%d earlier lines are in the API's record.", earlier))
		rows = slices.Insert(rows[earlier:], 0, Row{Text: prose(note)})
	}
	return rows
}

func describeAttempt(number int, attempt store.Attempt) string {
	if lifecycle.EndedByRestore(attempt) {
		return fmt.Sprintf("call %d may or may not have been made (%s)", number, attempt.Detail)
	}
	return fmt.Sprintf("call %d %s (%s)", number, attemptWords[attempt.Outcome], Brief(attempt.Detail))
}

func describeObservation(seen store.Observation) string {
	text := fmt.Sprintf("the target %s (%s)", findingWords[seen.Finding], Brief(seen.Detail))
	if seen.Times > 1 {
		text += fmt.Sprintf(", checked %d times", seen.Times)
	}
	return text
}

// Evidence says what is known of a call's effect.
func Evidence(p store.Proposal) string {
	last := p.Attempts[len(p.Attempts)-1]
	if lifecycle.EndedByRestore(last) {
		return "The database was restored from a backup, or failed over to a standby that lagged. " +
			"This action was unfinished in that copy, and may have run after the copy was made."
	}
	text := capitalize(describeAttempt(len(p.Attempts), last))
	if len(p.Observations) == 0 {
		return text + "."
	}
	return text + ", and " + describeObservation(p.Observations[len(p.Observations)-1]) + "."
}

// effectOutcome is [Outcome] for a proposal whose call has left.
func effectOutcome(p store.Proposal) string {
	if p.Undone() {
		return fmt.Sprintf("%s and executed. Proposal %s has since undone it.", approvers(p), p.UndoneBy)
	}
	if i := slices.IndexFunc(p.Decisions, func(d store.Decision) bool { return d.Kind == store.Settling }); i >= 0 {
		settling := p.Decisions[i]
		return fmt.Sprintf("%s. Its outcome was unknown, and %s has settled it as %s.",
			approvers(p), Brief(settling.Reviewer.Name), settling.Reason.Code)
	}
	last := p.Attempts[len(p.Attempts)-1]
	switch {
	case p.State == store.Verified && p.FirstInDoubt() >= 0:
		return approvers(p) + ". A call got no clear answer, but it is verified: the target shows it."
	case p.State == store.Verified:
		return approvers(p) + ", and verified: the target shows it."
	case p.State == store.Contradictory:
		return approvers(p) + " and sent, but the target does not agree. " + Evidence(p) + " Check the target."
	case p.State == store.Failed && p.Plan.Caller:
		return approvers(p) + ". The agent reports that it failed; Countersign has not confirmed that."
	case p.State == store.Failed:
		return fmt.Sprintf("%s, but it failed (%s) and changed nothing.", approvers(p), last.Detail)
	case p.State == store.Executed && p.Plan.Caller:
		return approvers(p) + ". The agent reports that it ran; Countersign has not confirmed that."
	case p.State == store.Executed && p.Verdict.OnlyReads():
		return fmt.Sprintf("%s, and answered (%s).", approvers(p), last.Detail)
	case p.State == store.Executed:
		return fmt.Sprintf("%s. The executor accepted it (%s); %s.", approvers(p), last.Detail, verificationStatus(p))
	case p.OnlyRecordsUnknown():
		return approvers(p) + ". The agent has not said whether it ran, so the outcome is unknown. " +
			"Nobody needs to settle it."
	case lifecycle.EndedByRestore(last):
		return approvers(p) + ", but the outcome is unknown. " + Evidence(p) +
			" Check the target before anyone tries again."
	case !p.Done():
		return approvers(p) + " and sent, but no clear answer came back. " +
			"It may have happened, and Countersign is finding out."
	default:
		return approvers(p) + " and sent, but the outcome is unknown. " + Evidence(p) +
			" It may have happened: check the target before anyone tries again."
	}
}

// verificationStatus says why an executed proposal is not verified.
func verificationStatus(p store.Proposal) string {
	switch {
	case p.Verification != "":
		return "the target could not confirm it"
	case p.Done():
		return "the target was not checked"
	default:
		return "the target is being checked"
	}
}

// settlements are the states that a person can settle an unknown outcome as, in the order of their buttons.
var settlements = []store.State{store.Executed, store.Failed}

var settlementLabels = map[store.State]string{store.Executed: "It happened", store.Failed: "It did not happen"}

// Settlement returns the reason code for settling an unknown outcome as that state.
func Settlement(as store.State) policy.ReasonCode {
	return policy.ReasonCode{Code: string(as), Label: settlementLabels[as]}
}

func settleButtons(p store.Proposal) (buttons []Button) {
	for i, as := range settlements {
		buttons = append(buttons, Button{Settlement(as).Label, Secondary, Request{Settle, p.ID, p.Digest, i}.Token()})
	}
	return buttons
}

// SettleForm returns what a settling button stands for, and the form that confirms it.
func SettleForm(request Request) (store.State, *Form) {
	as := settlements[request.Which%len(settlements)]
	return as, &Form{
		Token:  request.Token(),
		Title:  "Settle the outcome",
		Submit: Settlement(as).Label,
		Intro: prose(plain("Confirm this only if you have checked the target yourself. " +
			"It sends nothing, and you cannot change it later.")),
		Fields: []Field{{Name: CommentField, Label: "What you saw", Optional: true, MaxLength: MaxComment}},
	}
}

func changeRows(p store.Proposal) []Row {
	if p.Wording.Diff == nil {
		return nil
	}
	return []Row{changeRow(*p.Wording.Diff, "")}
}
