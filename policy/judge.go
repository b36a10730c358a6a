package policy

import (
	"cmp"
	"slices"
	"time"
)

// Situation is what the policy needs to know beyond the request.
type Situation struct {
	Now time.Time
	// Unsettled is an earlier attempt at the same action and resource whose outcome is unknown, if any.
	Unsettled ID
	// RanBefore is an identical request that has just run, when it is unclear whether this one is a retry of it.
	RanBefore ID
	// StepRepeats is an identical request that is open or has just run, which a step of a plan cannot join.
	StepRepeats ID
	// SameAsEdit is a reviewer's edit, from or into this same request, that is open or has just run.
	SameAsEdit ID
	// OvertakenBy is a call on the resource that was approved after this one's predecessor, and ran first.
	OvertakenBy ID
	// FollowsReview is set for the successor of a proposal that needed review.
	FollowsReview bool
	// Escalations are those that its predecessor had.
	Escalations Escalations
	History     History
	// Grant is an open grant in whose scope the proposal is, and whose giver could approve it alone.
	Grant Granted
}

// Shadow is what the verdict would have been, had one shadow rule or limit that fired been enforced.
type Shadow struct {
	Rule    string       `json:"rule"`
	Outcome Outcome      `json:"outcome"`
	Tier    Tier         `json:"tier"`
	Seats   []GroupName  `json:"seats,omitempty"`
	Confirm Confirmation `json:"confirm,omitzero"`
}

// ruleMatch is a rule that fired, a limit that is exceeded, or a cool-down.
type ruleMatch struct {
	*rule
	why Reason
	// unlessReviewed is set for a limit that counts only what needs no review.
	unlessReviewed bool
}

// verdictInput is everything that one verdict depends on.
//
// Several of its methods take a shadow rule or limit, and treat it as enforced. That is how a [Shadow] is worked
// out. For the real verdict it is nil.
type verdictInput struct {
	Evaluation
	Situation
	// granted is set if a grant waives the review that the tier asks for.
	granted bool
}

// Judge evaluates the draft and gives the verdict. It cannot fail: whatever goes wrong denies.
func (d *Draft) Judge(situation Situation) Verdict {
	return d.Evaluate(situation.Now, situation.History).Judge(situation)
}

// Judge gives the verdict. It takes the usage of limits from the situation. The time and the rest of the history
// are those that [Draft.Evaluate] was given.
func (ev Evaluation) Judge(situation Situation) Verdict {
	if ev.denial != nil {
		verdict := Verdict{Tier: Prohibited}
		if ev.action != nil {
			verdict.Tier = ev.action.Tier
		}
		return verdict.Denied(*ev.denial)
	}

	in := ev.inputFor(situation)
	verdict := in.decideWithGrants()
	allowedInShadow := false
	for _, match := range in.matches {
		if match.Shadow {
			ifEnforced := in.decide(match.rule)
			shadow := Shadow{match.Name, ifEnforced.Outcome, ifEnforced.Tier, ifEnforced.Seats, ifEnforced.Confirm}
			verdict.Shadows = append(verdict.Shadows, shadow)
			allowedInShadow = allowedInShadow || ifEnforced.Outcome == Allow
		}
	}
	for i, l := range in.limits {
		unreviewed := verdict.Outcome == Allow || (l.Shadow && allowedInShadow)
		in.charges[i].Counted = verdict.Outcome != Deny && (l.Counts == countsAll || unreviewed)
	}
	verdict.Charges = in.charges
	verdict.NewCounterparty = ev.past.NewCounterparty
	verdict.Idle = Period(ev.past.Idle)
	verdict.Marks = ev.marksRead()
	return verdict
}

// inputFor adds the matches that depend on other proposals: exceeded limits, and the cool-down.
func (ev Evaluation) inputFor(situation Situation) verdictInput {
	in := verdictInput{Evaluation: ev, Situation: situation}
	in.matches = slices.Clip(ev.matches)
	in.charges = slices.Clone(ev.charges)
	for i, l := range in.limits {
		c := &in.charges[i]
		c.Used = situation.History.Used[l.Name]
		if c.exceeds() {
			why := c.excess()
			if ev.Intent.SessionID != "" && l.over.Then == Deny {
				why = c.excessWithoutUsage()
			}
			in.matches = append(in.matches, ruleMatch{l.over.rule, why, l.Counts == countsUnreviewed})
		}
	}
	if ev.cooldown != nil {
		in.matches = append(in.matches, *ev.cooldown)
	}
	return in
}

// allowedByRule returns the reason of an `allow` rule that waives the review which the tier asks for. Such a
// rule counts only if the proposal is under a limit that the agent cannot evade.
func (in verdictInput) allowedByRule(shadow *rule) (Reason, bool) {
	if in.action.Tier == Commit {
		return Reason{}, false
	}
	if in.Plan.NeedsAnswer {
		return Reason{}, false
	}
	for _, match := range in.matches {
		if match.Then == Allow && match.inForce(shadow) && hasLimitFor(match.rule, in.limits) {
			return match.why, true
		}
	}
	return Reason{}, false
}

// inForce reports whether the match counts. Enforcing a shadow `allow` also enforces the shadow limits, since
// they are what would bound it.
func (m ruleMatch) inForce(shadow *rule) bool {
	if !m.Shadow || m.rule == shadow {
		return true
	}
	return shadow != nil && shadow.Then == Allow && m.why.Cause == OverLimit
}

func (in verdictInput) decide(shadow *rule) Verdict {
	verdict := Verdict{Tier: in.action.Tier, Owner: in.policy.OwnerOf(in.Intent.Resource)}
	allowReason, waived := in.allowedByRule(shadow)
	if in.granted && !waived {
		allowReason = in.Grant.reason()
		waived = true
	}
	// This ignores review rules, so that adding one cannot get a proposal past a limit that denies.
	unreviewed := waived || tierReasons[in.action.Tier] == ""

	confirm := in.action.Confirm
	var denials []Reason
	var asked, inOrder [][]GroupName
	for _, match := range in.matches {
		if match.Then == Allow || !match.inForce(shadow) || (match.unlessReviewed && !unreviewed) {
			continue
		}
		if match.Then == Deny {
			denials = append(denials, match.why)
			continue
		}
		verdict.Reasons = append(verdict.Reasons, match.why)
		asked = append(asked, match.Reviewers)
		confirm = cmp.Or(confirm, match.Confirm)
		if match.InOrder {
			inOrder = append(inOrder, match.Reviewers)
		}
		if match.Tier.Above(verdict.Tier) {
			verdict.Tier = match.Tier
		}
	}
	if len(denials) > 0 {
		return verdict.Denied(denials...)
	}

	if why := tierReasons[verdict.Tier]; why != "" && (!waived || verdict.Tier != in.action.Tier) {
		if in.Plan.NeedsAnswer {
			why = "A question needs a person's answer."
		} else if in.Plan.SignOff && verdict.Tier != Commit {
			why = "A sign-off in this tier needs approval."
		}
		verdict.Reasons = append(verdict.Reasons, Reason{Cause: TierApplies, Text: why})
	}
	verdict = verdict.confirmedBy(confirm) // a reason for review that nothing waives
	verdict.Reasons = in.withCircumstances(verdict.Reasons)
	if len(verdict.Reasons) == 0 {
		if !waived {
			allowReason = reason(TierApplies, "Its tier, %s, needs no review.", verdict.Tier)
		}
		verdict.Outcome = Allow
		verdict.Reasons = []Reason{allowReason}
		return verdict
	}
	if len(inOrder) > 0 {
		order, possible := orderOf(inOrder, verdict.Owner)
		if !possible {
			return verdict.Denied(reason(CannotBeFilled,
				"The rules that apply to it disagree about which reviewers must approve first."))
		}
		verdict.Order = order
	}
	return in.requireReview(verdict, asked)
}

// withCircumstances adds the grounds for review that come from neither a rule nor the tier.
func (in verdictInput) withCircumstances(reasons []Reason) []Reason {
	if in.Unsettled != "" {
		reasons = append(reasons, reason(UnknownOutcome,
			"An earlier attempt at this (%s) may already have happened.", in.Unsettled))
	}
	if in.RanBefore != "" {
		reasons = append(reasons, reason(RanBefore,
			"The same request was sent a moment ago, as %s, and the resource has changed since. "+
				"This may be a retry, or may be meant to run again.", in.RanBefore))
	}
	if in.StepRepeats != "" {
		reasons = append(reasons, reason(RanBefore,
			"This step repeats %s, which is still open or has just run. Approving the plan may do it twice.",
			in.StepRepeats))
	}
	if in.SameAsEdit != "" {
		reasons = append(reasons, reason(SameAsEdit,
			"A reviewer has edited a request like this one. The result, %s, is still open or has just run. "+
				"Approving both may do it twice.", in.SameAsEdit))
	}
	if in.OvertakenBy != "" {
		reasons = append(reasons, reason(Overtaken,
			"While it waited to be sent, a newer request, %s, ran on the same resource. "+
				"This one would now run after it.", in.OvertakenBy))
	}
	if in.Intent.Agent == UndoAgent {
		reasons = append(reasons, reason(IsUndo, "An undo always needs approval."))
	}
	if in.FollowsReview && len(reasons) == 0 {
		reasons = append(reasons, reason(Predecessor, "It replaces a proposal that needed review."))
	}
	return reasons
}

var tierReasons = map[Tier]string{
	Communicate: "A message that reaches people needs approval.",
	Change:      "A change to a system needs approval.",
	Commit:      "An action in the commit tier needs two people to approve it, each with a reason.",
}

// requireReview completes the verdict with its seats, or denies it if the review could never finish.
func (in verdictInput) requireReview(v Verdict, asked [][]GroupName) Verdict {
	v.Outcome = Review
	v.Seats = seatsFor(asked, v.Owner, max(1, v.Tier.people()))
	v.SelfReview = v.Tier != Commit && slices.Contains(in.action.SelfReview, requesterRole)
	if v.Tier == Commit || !slices.Contains(in.action.SelfReview, editorRole) {
		v.Editors = in.Editors
	}

	if v.Owner == "" {
		return v.Denied(reason(NoOwner, "It needs review, and no group owns %s.", in.Intent.Resource))
	}
	if in.Plan.NeedsAnswer && len(v.Seats) > 1 {
		return v.Denied(reason(CannotBeFilled,
			"An answer comes from one person, but the policy asks for %s.", DescribeSeats(v.Seats)))
	}
	panel := in.policy.Panel(v, in.Intent.OnBehalfOf).Escalated(in.Escalations)
	if !panel.canBeFilled(nil) && !in.overridable() {
		return v.Denied(reason(CannotBeFilled,
			"It needs %s, and there are not enough people who did not request or edit it.", DescribeSeats(v.Seats)))
	}
	return v
}
