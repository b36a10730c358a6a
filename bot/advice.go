package bot

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Message tells a model whether the action ran, why not, and whether to wait, change the request or stop.
func (r Report) Message() string {
	if r.Erased() {
		return card.Outcome(r.Proposal) + " Its args and result have been erased."
	}
	var sentences []string
	if r.Repeat {
		sentences = append(sentences, "This repeats an earlier proposal, so no new one was made.")
	}
	if r.Twin != "" && (r.Verdict.Cites(policy.RanBefore) || r.State == store.Denied) {
		sentences = append(sentences, fmt.Sprintf(
			"The same request was made before, as %s. Its state was %s when this one came.",
			r.Precedent.ID, r.Precedent.State))
	}
	for _, amendment := range r.Amendments {
		sentences = append(sentences, fmt.Sprintf("%s edited %s, so args differs from what you sent.",
			card.Brief(amendment.By.Name), card.EditedNames(amendment)))
	}
	sentences = append(sentences, card.Outcome(r.Proposal), r.exceededLimits(), r.advice())
	if !lifecycle.Released(r.Proposal) && r.SessionID == "" { // a total would tell a session what others have sent
		sentences = append(sentences, r.Verdict.Usage())
	}
	sentences = slices.DeleteFunc(sentences, func(sentence string) bool { return sentence == "" })
	return strings.Join(sentences, " ")
}

// exceededLimits explains a wait for review that a limit has caused. Otherwise it is empty.
func (r Report) exceededLimits() string {
	if r.State != store.Pending || !r.Verdict.Cites(policy.OverLimit) {
		return ""
	}
	sentences := []string{"It needs review because of a limit."}
	for _, reason := range r.Verdict.Reasons {
		if reason.Cause == policy.OverLimit && r.SessionID == "" { // its text has the total
			sentences = append(sentences, reason.Text)
		}
	}
	return strings.Join(sentences, " ")
}

const (
	waitForOutcome = "Wait for the outcome; do not propose it again."
	stopAndTell    = "Stop, and tell the user; do not do it another way."
	noChangeHelps  = "No change to the request will help. " + stopAndTell
	changeOrStop   = "Do not retry it unchanged or do it another way: change the request, or stop and tell the user."
)

func (r Report) advice() string {
	switch r.State {
	case store.Pending:
		return r.adviceWhilePending()
	case store.Approved, store.Executing:
		return r.adviceOnceApproved()
	case store.Executed, store.Verified:
		if r.Plan.NeedsAnswer {
			return "The answer is in result. It approves no other action."
		}
		if r.Plan.SignOff {
			return "The sign-off covers only what was asked."
		}
		if r.Verdict.OnlyReads() && !r.Plan.Caller {
			return "The answer is in result."
		}
		return "Do not repeat it."
	case store.Indeterminate, store.Contradictory:
		if !r.Done() {
			return waitForOutcome
		}
		if r.OnlyRecordsUnknown() {
			return "Check what it did before you propose it again."
		}
		return "Do not retry; tell the user that a person must check."
	case store.Failed:
		if len(r.Result) == 0 {
			return "Find out why before you propose it again."
		}
		return "See result for the executor's answer, and fix the request before you propose it again."
	case store.Rejected:
		return adviceOnRejection(r.Decisions[len(r.Decisions)-1])
	case store.Denied:
		return adviceOnDenial(r.Verdict)
	case store.Superseded:
		return "Wait for that one instead: follow superseded_by."
	case store.Revoked:
		return stopAndTell
	default:
		return "Propose it again only if it is still needed, and do not do it another way."
	}
}

func (r Report) adviceWhilePending() string {
	need := "It has not run: %s must approve it by %s. "
	if r.Plan.NeedsAnswer {
		need = "It has no answer yet: %s must answer it by %s. "
	}
	advice := fmt.Sprintf(need+"Wait for it; do not propose it again or do it another way.",
		policy.DescribeSeats(lifecycle.OpenSeats(r.Proposal)), card.Timestamp(r.ExpiresAt))
	if stage, _ := r.Delivery(); stage == Failing {
		advice += " Its card could not be delivered yet; tell your operator."
	}
	return advice
}

func (r Report) adviceOnceApproved() string {
	switch {
	case r.Plan.Caller && (r.Held || r.AwaitsStep):
		return "It has not run. Wait, and run it only after a claim succeeds."
	case r.Claimable():
		return "It has not run. Claim it with exactly these args, and only then run it."
	case r.Plan.Caller:
		return "Run it once if you are the one who claimed it, and report the outcome."
	default:
		return waitForOutcome
	}
}

func adviceOnRejection(rejection store.Decision) string {
	var quote string
	if rejection.Comment != "" {
		quote = fmt.Sprintf("The reviewer wrote: %q. ", rejection.Comment)
	}
	switch {
	case rejection.Reason.Code == policy.NeedsEvidence:
		return quote + "If you have more to support it, propose it again with that in why or evidence; " +
			"the third rejection in a row is final. Otherwise stop, and tell the user."
	case quote != "":
		return quote + "Do not send it again unchanged: follow that, or stop and tell the user."
	default:
		return "Do not send it again unchanged. " + stopAndTell
	}
}

func adviceOnDenial(verdict policy.Verdict) string {
	if verdict.BlockedByRejections() || verdict.LacksSubjectKey() {
		return noChangeHelps
	}
	switch verdict.Reasons[0].Cause {
	case policy.Paused:
		return "Stop, and tell the user. Do not do it another way; " +
			"it can be proposed again after the pause, under a new Idempotency-Key if it had one."
	case policy.FactUnreadable, policy.FactsKeepChanging:
		return "Check the names in the request. " +
			"If they are right, wait a minute and propose it once more; do not do it another way."
	case policy.OverLimit:
		if verdict.ExceedsWholeLimit() {
			return "This request alone is over the limit, so waiting will not help. " +
				"Do not split it or do it another way. Stop, and tell the user."
		}
		return "Do not split it or do it another way. Stop, and tell the user; " +
			"the limit frees up as time passes and waiting proposals end."
	case policy.StepDenied:
		return "Follow the message of that step."
	case policy.UnknownAction:
		return "Change the request to one of the actions that you are offered, or stop and tell the user."
	case policy.RuleFired, policy.ExpressionFailed, policy.CoolingDown,
		policy.TooLarge, policy.NoLongerValid, policy.AmbiguousOwner:
		return changeOrStop
	default:
		return noChangeHelps
	}
}
