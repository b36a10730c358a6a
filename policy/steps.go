package policy

import (
	"cmp"
	"slices"
)

// MaxSteps is the most steps that a plan takes.
const MaxSteps = 10

// JudgeTogether takes the verdicts that a plan's steps have by themselves, and returns those that they have in
// the plan. One denial denies them all, and one review covers them all.
func (p *Policy) JudgeTogether(steps []Verdict, requester Principal) []Verdict {
	if i := slices.IndexFunc(steps, func(v Verdict) bool { return v.Outcome == Deny }); i >= 0 {
		return denyAll(steps, reason(StepDenied, "Step %d of its plan is denied, so no step runs.", i+1))
	}
	if !slices.ContainsFunc(steps, func(v Verdict) bool { return v.Outcome == Review }) {
		return steps
	}

	review := reviewOf(steps)
	if !review.Order.isPossible() {
		return denyAll(steps, reason(CannotBeFilled,
			"The steps of its plan disagree about which reviewers must approve first."))
	}
	if !p.Panel(review, requester).canBeFilled(nil) {
		return denyAll(steps, reason(CannotBeFilled,
			"Its plan needs %s, and there are not enough people who did not request it.", DescribeSeats(review.Seats)))
	}
	together := make([]Verdict, len(steps))
	for i, step := range steps {
		together[i] = step.within(review)
	}
	return together
}

func denyAll(steps []Verdict, why Reason) []Verdict {
	denied := slices.Clone(steps)
	for i, step := range denied {
		if step.Outcome != Deny {
			denied[i] = step.Denied(why)
		}
	}
	return denied
}

// reviewOf gives each group the most seats that any step gives it, at the highest tier.
func reviewOf(steps []Verdict) Verdict {
	review := Verdict{Outcome: Review, Tier: steps[0].Tier, SelfReview: true}
	var asked [][]GroupName
	for _, step := range steps {
		if step.Tier.Above(review.Tier) {
			review.Tier = step.Tier
		}
		if step.Outcome == Review {
			asked = append(asked, step.Seats)
			review.SelfReview = review.SelfReview && step.SelfReview
			review.Confirm = cmp.Or(review.Confirm, step.Confirm)
			review.Order = review.Order.and(step.Order)
		}
	}
	review.Seats = seatsFor(asked, "", 0)
	return review
}

// within returns a step's verdict under its plan's review.
func (v Verdict) within(review Verdict) Verdict {
	if v.Outcome == Allow {
		v.Reasons = []Reason{reason(InPlan, "It is reviewed only because the rest of its plan is.")}
	}
	v.RaisedRead = v.Tier == Observe
	v.Outcome = Review
	v.Tier = review.Tier
	v.Seats = review.Seats
	v.Order = review.Order
	v.SelfReview = review.SelfReview
	return v.confirmedBy(review.Confirm)
}
