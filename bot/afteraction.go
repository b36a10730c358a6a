package bot

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const remindOfReviewEvery = 24 * time.Hour

// reviewers returns the group that closes an override: the policy's, or the one on record if the policy has none now.
func (c *core) reviewers(p store.Proposal) policy.GroupName {
	return cmp.Or(c.Policy.Overrides.ReviewedBy, p.Override.ReviewedBy)
}

// independentOf reports whether someone is provably not the commander who overrode the proposal.
func (c *core) independentOf(p store.Proposal, who person) bool {
	return c.Policy.Independent(who.Who, p.Approvals()[0].Reviewer.Who, p.Override.Accounts)
}

// close ends an override's after-action review, or a second look.
func (o overrides) close(ctx context.Context, cmd Command) (Answer, error) {
	comment := cmd.arg(command.Comment)
	return o.onProposal(ctx, cmd, func(who person) step {
		return func(e *edit) (Answer, *policy.Refusal) {
			check := o.checkCloser
			if e.Drawn() {
				check = o.checkSecondLook
			}
			switch refusal := check(e.Proposal, who); {
			case refusal != nil:
				return Answer{}, refusal
			case !e.Done():
				return Answer{}, policy.Refuse(notApplicable, "It has not finished, so there is nothing to review yet. Close it once its card shows the outcome.")
			case utf8.RuneCountInString(comment) > card.MaxComment:
				return Answer{}, policy.Refuse(incomplete, "Keep the comment to %d characters, and link to the rest.", card.MaxComment)
			}
			closure := who.decision(store.Closing, o.reviewers(e.Proposal), e)
			if !e.Erased() { // nothing would come back to erase it
				closure.Comment = e.scrub(comment)
			}
			if e.Drawn() {
				closure.Kind, closure.Role = store.LookingAgain, o.Policy.Oversight
				e.apply(lifecycle.LookedAt{Closure: closure})
			} else {
				e.apply(lifecycle.ReviewClosed{Closure: closure})
			}
			return Answer{Kind: Reply, Text: "The review is closed."}, nil
		}
	})
}

func (o overrides) checkCloser(p store.Proposal, who person) *policy.Refusal {
	switch reviewers := o.reviewers(p); {
	case !p.Overridden():
		return policy.Refuse(notApplicable, "This proposal was not overridden or drawn for a second look, so there is no review to close.")
	case !p.UnderReview():
		return policy.Refuse(tooLate, "%s has already closed this review.", p.Override.Closure.Reviewer.Name)
	case !o.independentOf(p, who):
		return policy.Refuse(policy.IsMaker, "You gave this override, or cannot be told apart from who did. Ask someone else from %s to close it.", reviewers)
	case !who.in(reviewers):
		return who.explain(policy.Refuse(policy.NoAuthority, "Only members of %s can close this review. Ask one of them.", reviewers))
	}
	return nil
}

// remind tells of each review that is overdue, once a day.
func (o overrides) remind(ctx context.Context) error {
	open, err := o.Store.UnderReview(ctx)
	if err != nil {
		return err
	}
	due := func(p store.Proposal, now time.Time) bool { return p.UnderReview() && !now.Before(p.Override.RemindAt) }
	return sideBySide(open, func(p store.Proposal) error {
		if !due(p, o.now()) {
			return nil
		}
		_, err := o.edit(ctx, p.ID, func(e *edit) {
			if !due(e.Proposal, e.now) {
				return
			}
			override := e.Approvals()[0]
			e.apply(lifecycle.ReviewOverdue{Next: e.now.Add(remindOfReviewEvery)}, lifecycle.Alerted{
				Channels: o.Policy.Channels(o.reviewers(p), o.Policy.Oversight, override.Role),
				Notice: store.Notice{Title: "The review of an override is overdue", Text: fmt.Sprintf(
					"%s overrode a review for %s, and gets no new override until someone else from %s has looked at it and typed: %s",
					card.Brief(override.Reviewer.Name), override.Incident, o.reviewers(p), command.Line(command.Close, string(p.ID), "COMMENT"))},
			})
		})
		return err
	})
}
