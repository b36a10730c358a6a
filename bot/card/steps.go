package card

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// planTitle names the weightiest step, so that a harmless first one does not stand for the plan.
func planTitle(steps items) string {
	singledOut := steps.where(func(p store.Proposal) bool { return p.Verdict.Cites(policy.RuleFired) })
	named := slices.Concat(steps.ofKind(policy.Irreversible), singledOut, steps[len(steps)-1:])[0]
	return clip("A plan of "+english.Plural(len(steps), "step", "")+", including: "+title(named), maxHeadline)
}

func (all items) ofKind(kind policy.Reversibility) items {
	return all.where(func(p store.Proposal) bool { return effectTag(p) == reversibilityTags[kind] })
}

// planTags name the steps that cannot be undone.
func planTags(steps items) (tags []string) {
	for _, kind := range []policy.Reversibility{policy.Irreversible, policy.UnknownReversibility} {
		var numbers []string
		for _, step := range steps.ofKind(kind) {
			numbers = append(numbers, strconv.Itoa(step.Step))
		}
		if len(numbers) > 0 {
			which := english.PluralWord(len(numbers), "step", "") + " " + english.WordSeries(numbers, "and")
			tags = append(tags, which+" "+reversibilityTags[kind])
		}
	}
	return append(tags, "tier: "+string(steps[0].Verdict.Tier))
}

// addSteps shows each step whole, and once what their reviews have in common.
func (b Builder) addSteps(c *Card, steps items) {
	reviews := make([][]Row, len(steps))
	for i, step := range steps {
		if intent, err := step.Thaw(); err == nil {
			reviews[i] = b.reviewRows(step, intent)
		}
	}
	commonReview, ownReviews := splitCommon(reviews)
	outcomesDiffer := slices.ContainsFunc(steps, func(p store.Proposal) bool { return Outcome(p) != Outcome(steps[0]) })

	if len(steps.waiting()) > 0 {
		c.add(Section{Rows: []Row{{Label: "Your decision covers", Text: prose(plain(
			"Every step. They run in this order. If one does not succeed, the rest do not run, and nothing is undone.",
		))}}})
	}
	forRules := Section{Heading: ruleFactsHeading, Bulk: true}
	for i, step := range steps {
		rows := []Row{{Text: prose(strong(title(step)), muted(" ("+effectTag(step)+")"))}}
		if outcomesDiffer {
			rows = append(rows, stepOutcomeRow(step))
		}
		content, folded := c.stepRows(step)
		heading := fmt.Sprintf("Step %d of %d", step.Step, len(steps))
		c.add(Section{Heading: heading, Bulk: true, Rows: slices.Concat(rows, content, ownReviews[i])})
		forRules.Rows = append(forRules.Rows, labelled("Step "+strconv.Itoa(step.Step), folded)...)
	}
	values := english.Plural(len(forRules.Rows), "more value", "")
	forRules.Folded = prose(plainf("%s. To see them, type ", values), literal(showLine(c.id())))
	c.add(forRules)

	if intent, err := steps[0].Thaw(); err == nil {
		c.add(Section{Heading: subjectHeading, Bulk: true, Rows: subjectRows(intent, steps[0].Wording)})
	}
	c.add(Section{Heading: "Review", Rows: commonReview})
	c.add(Section{Heading: claimsHeading, Unverified: true, Bulk: true, Rows: claimRows(steps[0].Claims)})
}

func stepOutcomeRow(step store.Proposal) Row {
	tone, words := status(step)
	return Row{Text: prose(plain(tone.Emoji() + " " + sentence(cmp.Or(Outcome(step), words))))}
}

// stepRows returns all that a step asks for, and the facts that only its rules read. It adds the step's files.
func (c *Card) stepRows(step store.Proposal) (rows, forRules []Row) {
	intent, err := step.Thaw()
	if err != nil {
		return unreadableRows(step), nil
	}
	arguments, files := argumentRows(intent, step.Wording)
	c.Files = append(c.Files, files...)
	facts, factsForRules := factSections(step.ID, intent, step.Wording)
	return slices.Concat(
		actionRows(intent), arguments, callRows(intent, step.Wording), labelled("Changes", changeRows(step)),
		labelled("Fact", facts.Rows), linkRows(step.Wording.Links),
	), factsForRules.Rows
}

// Attachments returns the files among a proposal's arguments.
func Attachments(intent policy.Intent, wording policy.Wording) []File {
	_, files := argumentRows(intent, wording)
	return files
}
