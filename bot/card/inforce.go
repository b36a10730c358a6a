package card

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// WholePolicy shows a published policy with its file.
func WholePolicy(revision store.Revision) Card {
	c := policyHead(revision)
	c.add(Section{Heading: "The file", Rows: []Row{{Block: yamlBlock(string(revision.Source))}}})
	return c
}

// PolicyParts shows a published policy with some of its entries.
func PolicyParts(revision store.Revision, parts []policy.Part) Card {
	c := policyHead(revision)
	c.add(Section{Rows: []Row{{Text: prose(muted("These are the parts that concern your groups. Oversight can read the whole file."))}}})
	for _, part := range parts {
		c.add(Section{Heading: Visible(part.Name), Rows: []Row{{Block: yamlBlock(part.YAML)}}})
	}
	return c
}

func yamlBlock(text string) string {
	return visibleBlock(strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n")))
}

func policyHead(revision store.Revision) Card {
	rows := []Row{
		{Label: "Published", Text: prose(moment(time.UnixMicro(revision.PublishedAt)))},
		{Label: "Digest", Text: prose(literal(policy.DigestOf(revision.Source)))},
	}
	if revision.Declared != 0 {
		rows = append(rows, Row{Label: "Its own revision", Text: prose(plainf("%d", revision.Declared))})
	}
	return Card{Title: fmt.Sprintf("Policy %d", revision.ID), Tone: Success, Status: "In force", Sections: []Section{{Rows: rows}}}
}

// Limit is a limit's terms, and its budgets, the fullest first.
type Limit struct {
	Card
	Budgets []Budget
}

// Budget is how much is used of one of a limit's budgets.
type Budget struct {
	Name      Text
	Used, Max int64
	Tone      Tone
	// Figure is Used and Max in words.
	Figure string
	// Latest is the last proposal to draw on it, if that is known.
	Latest policy.ID
}

// LimitInUse words a limit. Unshown counts the budgets that were left out.
func LimitInUse(limit policy.Limit, budgets []Budget, unshown int) Limit {
	c := Card{Title: Visible(limit.Name), Tone: Success, Status: "Enforced"}
	past := map[policy.Outcome]string{policy.Deny: "denied", policy.Review: "sent for review"}[limit.Over]
	if limit.Shadow {
		c.Tone, c.Status, past = Neutral, "Shadow", "only noted; if enforced, it would be "+past
	}
	allows := prose(plain(humanize.Comma(limit.Max) + " " + english.PluralWord(int(limit.Max), "proposal", "")))
	if limit.Sum != "" {
		allows = prose(plain(humanize.Comma(limit.Max)+" of "), literal(limit.Sum))
	}
	allows = append(allows, plainf(" in %s", limit.Window))
	if len(limit.Per) > 0 {
		allows = append(append(allows, plain(", for each ")), literals(limit.Per)...)
	}
	on := literals(limit.Actions)
	if limit.When != "" {
		on = append(on, plain(" when "), literal(limit.When))
	}
	if limit.OnlyUnreviewed {
		on = append(on, plain(", counting only what runs unreviewed"))
	}
	c.add(Section{Rows: []Row{{Label: "Allows", Text: allows}, {Label: "On", Text: on}, {Label: "Past it", Text: prose(plain("a proposal is " + past))}}})
	if unshown > 0 {
		c.Footer = prose(plain("Not shown: " + english.Plural(unshown, "budget", "") + " that held less."))
	}
	slices.SortStableFunc(budgets, func(a, b Budget) int { return cmp.Compare(b.Used, a.Used) })
	return Limit{c, budgets}
}

func literals[S ~string](values []S) (text Text) {
	for i, value := range values {
		if i > 0 {
			text = append(text, plain(", "))
		}
		text = append(text, literal(value))
	}
	return text
}

// SoleBudget words the one budget of a limit without `per`.
func SoleBudget(limit policy.Limit, used int64) Budget {
	budget := Budget{
		Name: prose(plain("All together")), Used: used, Max: limit.Max, Tone: Running,
		Figure: humanize.Comma(used) + " of " + humanize.Comma(limit.Max),
	}
	if used >= limit.Max {
		budget.Tone, budget.Figure = Failure, budget.Figure+", used up"
	}
	return budget
}

// BudgetOf words the budget that a proposal drew on.
func (b Builder) BudgetOf(limit policy.Limit, used int64, p store.Proposal) Budget {
	intent, _ := p.Thaw() // an altered intent gives no values
	values := limit.PerValues(intent, b.Redact(p).Wording.Secrets)
	for i, value := range values {
		values[i] = clip(cmp.Or(value, "the same "+limit.Per[i]), maxListedTitle)
	}
	budget := SoleBudget(limit, used)
	budget.Name, budget.Latest = literals(values), p.ID
	return budget
}
