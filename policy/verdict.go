package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"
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
	Outcome Outcome `json:"outcome"`
	Tier    Tier    `json:"tier"`
	// RaisedRead is set for a read that has the tier of its plan.
	RaisedRead bool      `json:"raised_read,omitzero"`
	Owner      GroupName `json:"owner,omitzero"`
	// Seats names a group for each approval needed, sorted. Each takes a different person.
	Seats []GroupName `json:"seats,omitempty"`
	// SelfReview lets the person for whom the agent acts fill a seat.
	SelfReview bool `json:"self_review,omitzero"`
	// Editors may not fill a seat.
	Editors []Principal  `json:"editors,omitempty"`
	Order   Order        `json:"order,omitempty"`
	Confirm Confirmation `json:"confirm,omitzero"`
	Reasons []Reason     `json:"reasons"`
	Charges []Charge     `json:"charges,omitempty"`
	Shadows []Shadow     `json:"shadows,omitempty"`
	// NewCounterparty and Idle are as the rules saw them.
	NewCounterparty bool   `json:"new_counterparty,omitzero"`
	Idle            Period `json:"idle,omitzero"`
	// Marks are those that were there, and that an enforced rule or limit reads.
	Marks MarkSources `json:"marks,omitempty"`
	// Grant is set if one allows it. GrantOffer is the grant that its reviewer can open.
	Grant      Granted   `json:"grant,omitzero"`
	GrantOffer GrantName `json:"grant_offer,omitzero"`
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
	OverLimit         Cause = "limit"
	CoolingDown       Cause = "cooldown"
	UnderGrant        Cause = "grant"
	TierApplies       Cause = "tier"
	MustBeSigned      Cause = "confirm"
	UnknownOutcome    Cause = "unknown_outcome"
	Predecessor       Cause = "predecessor"
	AmbiguousOwner    Cause = "ambiguous_owner"
	RanBefore         Cause = "ran_before"
	SameAsEdit        Cause = "same_as_edit"
	Overtaken         Cause = "overtaken"
	NoOwner           Cause = "no_owner"
	CannotBeFilled    Cause = "cannot_be_filled"
	Paused            Cause = "paused"
	FactUnreadable    Cause = "fact_unreadable"
	FactsKeepChanging Cause = "facts_keep_changing"
	IsUndo            Cause = "undo"
	InPlan            Cause = "plan"
	StepDenied        Cause = "step_denied"
	NotKept           Cause = "not_kept"
	TooLarge          Cause = "too_large"
)

func reason(cause Cause, format string, args ...any) Reason {
	return Reason{Cause: cause, Text: fmt.Sprintf(format, args...)}
}

// Explain joins the reasons into prose.
func (v Verdict) Explain() string {
	sentences := make([]string, len(v.Reasons))
	for i, r := range v.Reasons {
		sentences[i] = strings.TrimRight(r.Text, ". \n")
		if !strings.HasSuffix(sentences[i], "?") {
			sentences[i] += "."
		}
	}
	return strings.Join(sentences, " ")
}

// Denied returns the verdict turned into a denial for those reasons.
func (v Verdict) Denied(reasons ...Reason) Verdict {
	return Verdict{Outcome: Deny, Tier: v.Tier, Owner: v.Owner, Reasons: reasons}
}

// OnlyReads reports whether the call changes nothing.
func (v Verdict) OnlyReads() bool { return v.Tier == Observe || v.RaisedRead }

// Groups returns each group that has a seat of its own, once.
func (v Verdict) Groups() []GroupName { return slices.Compact(slices.Clone(v.Seats)) }

// AsksMoreThan reports whether the verdict has a higher tier than the earlier one, or a seat or a confirmation
// that it lacks.
func (v Verdict) AsksMoreThan(earlier Verdict) bool {
	asked := v.Seats
	if earlier.Tier == Commit { // a plan may have raised it to that tier, where the owner takes the requester's seat
		asked = replacePersonal(asked, v.Owner)
	}
	left := slices.Clone(earlier.Seats)
	for _, seat := range asked {
		i := slices.Index(left, seat)
		if i < 0 {
			return true
		}
		left = slices.Delete(left, i, i+1)
	}
	return v.Tier.Above(earlier.Tier) || (v.NeedsSignature() && !earlier.NeedsSignature())
}

// Agrees reports whether the verdicts are the same, apart from their usage figures and their wording.
func (v Verdict) Agrees(other Verdict) bool {
	return v.Outcome == other.Outcome && v.Tier == other.Tier && v.Owner == other.Owner &&
		v.SelfReview == other.SelfReview && v.NewCounterparty == other.NewCounterparty && v.Confirm == other.Confirm &&
		slices.Equal(v.Seats, other.Seats) && slices.Equal(v.Editors, other.Editors) &&
		slices.Equal(v.Marks, other.Marks) && v.Grant == other.Grant && v.GrantOffer == other.GrantOffer &&
		slices.Equal(v.Codes(), other.Codes()) && maps.EqualFunc(v.Order, other.Order, slices.Equal)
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
