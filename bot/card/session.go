package card

import (
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const subjectHeading = "The session's subject (the host vouches for it)"

// voucher says who stands behind a proposal's on_behalf_of.
func (b Builder) voucher(intent policy.Intent) Span {
	if intent.SessionID != "" {
		return muted(" (the host vouches for this)")
	}
	if b.Policy.ActsOnlyFor(intent.Agent, intent.OnBehalfOf) {
		return muted(" (fixed by the policy)")
	}
	return muted(" (the agent's claim)")
}

// subjectRows show what the host fixed. The model could not change it.
func subjectRows(intent policy.Intent, wording policy.Wording) (rows []Row) {
	subject := intent.Subject
	if len(wording.Secrets) > 0 {
		subject = subject.Scrubbed(wording.Secrets.Scrubber(intent.Args))
	}
	for _, key := range slices.Sorted(maps.Keys(subject)) {
		rows = append(rows, Row{Text: prose(literal(key), plain(" is "), subjectValue(subject[key]))})
	}
	return rows
}

func subjectValue(value string) Span {
	if value == "" {
		return muted("empty")
	}
	return literal(value)
}

// markRows name the earlier call that left each mark which the policy read.
func markRows(p store.Proposal) (rows []Row) {
	for _, source := range p.Verdict.Marks {
		text := prose(literal(source.Mark), plain(" by "), literal(source.Action),
			plain(", proposal "), literal(source.Proposal))
		rows = append(rows, Row{Label: "Marked", Text: text})
	}
	return rows
}
