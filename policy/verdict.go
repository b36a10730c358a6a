package policy

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// Outcome is what the policy says should happen.
type Outcome string

// The outcomes.
const (
	Allow  Outcome = "allow"
	Review Outcome = "review"
	Deny   Outcome = "deny"
)

// Verdict is the policy's answer, with its explanation.
type Verdict struct {
	Outcome Outcome   `json:"outcome"`
	Tier    Tier      `json:"tier"`
	Owner   GroupName `json:"owner,omitzero"`
	// Seats names a group for each approval needed, sorted. Each takes a different person.
	Seats []GroupName `json:"seats,omitempty"`
	// SelfReview lets the person for whom the agent acts fill a seat.
	SelfReview bool `json:"self_review,omitzero"`
	// Editors may not fill a seat.
	Editors []Principal `json:"editors,omitempty"`
	Order   Order       `json:"order,omitempty"`
	Reasons []Reason    `json:"reasons"`
}

// Reason is one ground of a verdict. Only its text can quote an argument.
type Reason struct {
	Cause Cause  `json:"cause"`
	Rule  string `json:"rule,omitzero"`
	Text  string `json:"text"`
}

// Cause is the kind of a reason.
type Cause string

// The causes.
const (
	UnknownAction     Cause = "unknown_action"
	ActionProhibited  Cause = "prohibited"
	NotOnList         Cause = "not_on_list"
	AboveClearance    Cause = "above_clearance"
	NoLongerValid     Cause = "no_longer_valid"
	ExpressionFailed  Cause = "expression_failed"
	RuleFired         Cause = "rule"
	TierApplies       Cause = "tier"
	UnknownOutcome    Cause = "unknown_outcome"
	Predecessor       Cause = "predecessor"
	NoOwner           Cause = "no_owner"
	CannotBeFilled    Cause = "cannot_be_filled"
	Paused            Cause = "paused"
	FactUnreadable    Cause = "fact_unreadable"
	FactsKeepChanging Cause = "facts_keep_changing"
	IsUndo            Cause = "undo"
	TooLarge          Cause = "too_large"
)

func reason(cause Cause, format string, args ...any) Reason {
	return Reason{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// Explain joins the reasons into prose.
func (v Verdict) Explain() string {
	sentences := make([]string, len(v.Reasons))
	for i, r := range v.Reasons {
		sentences[i] = strings.TrimRight(r.Text, ". \n") + "."
	}
	return strings.Join(sentences, " ")
}

// Denied returns the verdict turned into a denial for those reasons.
func (v Verdict) Denied(reasons ...Reason) Verdict {
	return Verdict{Outcome: Deny, Tier: v.Tier, Owner: v.Owner, Reasons: reasons}
}

// Groups returns each group that has a seat of its own, once.
func (v Verdict) Groups() []GroupName { return slices.Compact(slices.Clone(v.Seats)) }

// AsksMoreThan reports whether the verdict has a higher tier than the earlier one, or a seat that it lacks.
func (v Verdict) AsksMoreThan(earlier Verdict) bool {
	left := slices.Clone(earlier.Seats)
	for _, seat := range v.Seats {
		i := slices.Index(left, seat)
		if i < 0 {
			return true
		}
		left = slices.Delete(left, i, i+1)
	}
	return v.Tier.Above(earlier.Tier)
}

// Cites reports whether the cause is among the reasons.
func (v Verdict) Cites(cause Cause) bool {
	return slices.ContainsFunc(v.Reasons, func(r Reason) bool { return r.Cause == cause })
}

// Codes names the reasons without quoting anything: each rule, and each other cause.
func (v Verdict) Codes() []string {
	codes := make([]string, len(v.Reasons))
	for i, r := range v.Reasons {
		codes[i] = strings.TrimSuffix(string(r.Cause)+":"+r.Rule, ":")
	}
	return codes
}

// Situation is what the policy needs to know beyond the request.
type Situation struct {
	Now time.Time
	// Unsettled is an earlier attempt at the same action and resource whose outcome is unknown, if any.
	Unsettled ID
	// FollowsReview is set for the successor of a proposal that needed review.
	FollowsReview bool
}

// Judge gives the verdict. It cannot fail: whatever goes wrong denies.
func (d *Draft) Judge(situation Situation) Verdict {
	verdict := Verdict{Tier: Prohibited}
	if d.action != nil {
		verdict.Tier = d.action.Tier
	}
	if d.denial != nil {
		return verdict.Denied(*d.denial)
	}
	verdict.Owner = d.policy.ownerOf(d.Intent.Resource)

	in := d.scope
	in.now = situation.Now
	var denials []Reason
	var asked, inOrder [][]GroupName
	for _, r := range d.action.rules {
		switch why, fired, err := r.apply(&in); {
		case err != nil:
			denials = append(denials, failure("Rule "+r.Name, r.Name, err))
		case fired && r.Then == Deny:
			denials = append(denials, why)
		case fired:
			verdict.Reasons = append(verdict.Reasons, why)
			if asked = append(asked, r.Reviewers); r.InOrder {
				inOrder = append(inOrder, r.Reviewers)
			}
			if r.Tier.Above(verdict.Tier) {
				verdict.Tier = r.Tier
			}
		}
	}
	if len(denials) > 0 {
		return verdict.Denied(denials...)
	}

	verdict.Reasons = append(verdict.Reasons, groundsForReview(verdict, situation)...)
	if d.Intent.Agent == UndoAgent {
		verdict.Reasons = append(verdict.Reasons, reason(IsUndo, "An undo always needs approval."))
	}
	if len(verdict.Reasons) == 0 {
		verdict.Outcome = Allow
		verdict.Reasons = []Reason{reason(TierApplies, "Its tier, %s, needs no review.", verdict.Tier)}
		return verdict
	}
	if len(inOrder) > 0 {
		var possible bool
		if verdict.Order, possible = orderOf(inOrder, verdict.Owner); !possible {
			return verdict.Denied(reason(CannotBeFilled, "The rules that apply to it put its reviewers in orders that contradict each other."))
		}
	}
	return d.seat(verdict, asked, situation.Now)
}

var tierReasons = map[Tier]string{
	Communicate: "A message that reaches people needs approval.",
	Change:      "A change to a system needs approval.",
	Commit:      "A commitment of this weight needs two people, each with a reason.",
}

// groundsForReview gives those that come from no rule.
func groundsForReview(v Verdict, situation Situation) []Reason {
	var reasons []Reason
	if why := tierReasons[v.Tier]; why != "" {
		reasons = append(reasons, Reason{Cause: TierApplies, Text: why})
	}
	if situation.Unsettled != "" {
		reasons = append(reasons, reason(UnknownOutcome, "An earlier attempt at this (%s) may already have happened.", situation.Unsettled))
	}
	if situation.FollowsReview && len(reasons)+len(v.Reasons) == 0 {
		reasons = append(reasons, reason(Predecessor, "It replaces a proposal that needed review."))
	}
	return reasons
}

// seat completes the verdict for a review, or denies it if the review could never finish.
func (d *Draft) seat(v Verdict, asked [][]GroupName, now time.Time) Verdict {
	v.Outcome = Review
	v.Seats = seatsFor(asked, v.Owner, max(1, v.Tier.people()))
	v.SelfReview = v.Tier != Commit && slices.Contains(d.action.SelfReview, requesterRole)
	if v.Tier == Commit || !slices.Contains(d.action.SelfReview, editorRole) {
		v.Editors = d.Editors
	}
	if v.Owner == "" {
		return v.Denied(reason(NoOwner, "It needs review, and no group owns %s.", d.Intent.Resource))
	}
	if panel := d.policy.Panel(v, d.Intent.OnBehalfOf); !panel.canBeFilled(nil) && !d.overridable(now) {
		return v.Denied(reason(CannotBeFilled, "It needs %s, and there are not enough people other than its makers.", DescribeSeats(v.Seats)))
	}
	return v
}
