package card

import (
	"fmt"

	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A sign-off makes no call, so its card speaks of no executor, credential or target. A question is a sign-off that
// needs an answer.

const runsNothing = "runs nothing"

func signOffTags(p store.Proposal) []string {
	tags := []string{runsNothing}
	if p.Wording.Reversibility != policy.UnknownReversibility {
		tags = append(tags, reversibilityTags[p.Wording.Reversibility])
	}
	return tags
}

func signOffRows(p store.Proposal) []Row {
	if !p.Plan.SignOff || p.State != store.Pending {
		return nil
	}
	effect := "Countersign runs nothing. It tells the agent your decision."
	if p.Plan.NeedsAnswer {
		effect = "Countersign runs nothing. It gives the agent your answer, which approves no other action."
	}
	return []Row{{Label: "Effect", Text: prose(plain(effect))}}
}

// signOffStatus is empty where [status] has the right words.
func signOffStatus(p store.Proposal) (Tone, string) {
	switch {
	case p.Plan.NeedsAnswer && p.State == store.Pending:
		return Waiting, "Needs an answer"
	case p.Plan.NeedsAnswer && p.State == store.Executed:
		return Success, "Answered"
	case p.Plan.SignOff && p.State == store.Executed:
		return Success, "Signed off"
	default:
		return "", ""
	}
}

// signOffOutcome is empty where [Outcome] has the right words.
func signOffOutcome(p store.Proposal) string {
	if !p.Plan.SignOff {
		return ""
	}
	decided := approvers(p)
	if approvals := p.Approvals(); p.Plan.NeedsAnswer && len(approvals) > 0 {
		decided = "Answered by " + Brief(approvals[0].Reviewer.Name)
	}
	switch {
	case p.State == store.Executed:
		return decided + ". The decision is the whole effect: Countersign ran nothing."
	case p.State == store.Approved && p.AwaitsStep:
		return fmt.Sprintf("%s. It counts once step %d has succeeded.", decided, p.Step-1)
	case p.State == store.Approved && p.Held:
		return decided + ". A pause holds it back: it counts if the pause ends before it expires."
	case p.State == store.Approved && p.FactsUnread:
		return decided + ". It counts only once its facts can be read again, which is tried until it expires."
	case p.State == store.Approved:
		return decided + ". It counts once the last checks have passed."
	case p.State == store.Expired && len(lifecycle.OpenSeats(p)) == 0:
		return decided + ", but it expired before the last checks passed, so it does not count."
	case p.Restored:
		return "It was open in the backup from which the database was restored, and does not count now. " +
			"The agent may have been given a decision since that backup was made."
	default:
		return ""
	}
}
