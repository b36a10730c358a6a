package card

import (
	"cmp"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Limit is a limit's terms, and its budgets, the fullest first.
type Limit struct {
	Card
	Budgets []Budget
	// Shared and Erased, where set, say that the figures include other groups, and that budgets are missing.
	Shared, Erased Text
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

// LimitUse is what was found of a limit's use.
type LimitUse struct {
	Budgets []Budget // the fullest first
	// Unshown counts the budgets in use that were left out.
	Unshown int
	// Erased is set if a proposal that may still count has been erased.
	Erased bool
}

// LimitInUse describes a limit.
func LimitInUse(limit policy.Limit, use LimitUse) Limit {
	c := Card{Title: Visible(limit.Name), Tone: Success, Status: "Enforced"}
	overLimit := map[policy.Outcome]string{policy.Deny: "denied", policy.Review: "sent for review"}[limit.Over]
	if limit.Shadow {
		c.Tone, c.Status = Neutral, "Shadow"
		overLimit = "only noted; if enforced, it would be " + overLimit
	}
	allows := prose(plain(humanize.Comma(limit.Max) + " " + english.PluralWord(int(limit.Max), "proposal", "")))
	if limit.Sum != "" {
		allows = prose(plain(allowance(limit)+" of "), literal(limit.Sum))
	}
	allows = append(allows, plainf(" in %s", limit.Window))
	if len(limit.Per) > 0 {
		allows = append(append(allows, plain(", for each ")), literals(limit.Per)...)
	}
	if limit.Denomination.Mixed {
		allows = append(allows, plain(". All currencies count together, without conversion"))
	}
	on := literals(limit.Actions)
	if limit.When != "" {
		on = append(on, plain(" when "), literal(limit.When))
	}
	if limit.OnlyUnreviewed {
		on = append(on, plain(", counting only what runs unreviewed"))
	}
	c.add(Section{Rows: []Row{
		{Label: "Allows", Text: allows},
		{Label: "Applies to", Text: on},
		{Label: "Over the limit", Text: prose(plain("a proposal is " + overLimit))},
	}})
	if use.Unshown > 0 {
		c.Footer = prose(plain("Not shown: " + english.Plural(use.Unshown, "budget", "") + " with less use."))
	}
	shown := Limit{Card: c, Budgets: use.Budgets}
	if limit.Shared && len(use.Budgets) > 0 {
		shown.Shared = prose(plain("Other groups can draw on this limit too. The figures include any use of theirs."))
	}
	if use.Erased {
		shown.Erased = prose(plain("Retention has erased proposals within this limit's window. What they used " +
			"still counts, but a budget that only they drew on has lost its name, and is not listed."))
	}
	return shown
}

// allowance writes the `max` of a limit that has a `sum`.
func allowance(limit policy.Limit) string {
	switch counted := limit.Denomination; {
	case counted.Currency != "":
		return counted.Currency.Format(limit.Max)
	case counted.Money:
		return humanize.Comma(limit.Max) + " minor units"
	default:
		return humanize.Comma(limit.Max)
	}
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

// SoleBudget describes the one budget of a limit without `per`.
func SoleBudget(limit policy.Limit, used int64) Budget {
	return budgetIn(limit.Denomination.Currency, limit, used)
}

func budgetIn(currency policy.Currency, limit policy.Limit, used int64) Budget {
	budget := Budget{
		Name: prose(plain("All together")), Used: used, Max: limit.Max, Tone: Running,
		Figure: humanize.Comma(used) + " of " + allowance(limit),
	}
	if currency != "" {
		budget.Figure = currency.Format(used) + " of " + currency.Format(limit.Max)
	}
	if used >= limit.Max {
		budget.Tone = Failure
		budget.Figure += ", used up"
	}
	return budget
}

// BudgetOf describes the budget that a proposal counted against. Computed has the values of `per` that
// [policy.Draft.PerValues] gave, if any.
func (b Builder) BudgetOf(limit policy.Limit, used int64, p store.Proposal, computed []string) Budget {
	intent, _ := p.Thaw() // an altered intent gives no values
	values := limit.PerValues(intent, b.Redact(p).Wording.Secrets)
	for i, value := range values {
		if len(computed) == len(values) {
			value = cmp.Or(value, computed[i])
		}
		values[i] = clip(cmp.Or(value, "the same "+limit.Per[i]), maxListedTitle)
	}
	budget := budgetIn(budgetCurrency(limit, p), limit, used)
	budget.Name = literals(values)
	budget.Latest = p.ID
	return budget
}

// budgetCurrency returns the currency of the budget that a proposal counted against, if it has just one.
func budgetCurrency(limit policy.Limit, p store.Proposal) policy.Currency {
	counted := limit.Denomination
	if !counted.Money || counted.Mixed || counted.Currency != "" {
		return counted.Currency
	}
	for _, charge := range p.Verdict.Charges {
		if charge.Limit == limit.Name && !charge.Mixed {
			return charge.Currency
		}
	}
	return ""
}
