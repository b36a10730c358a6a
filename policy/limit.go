package policy

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/types"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// maxAmount keeps the sum of thousands of amounts within 64 bits.
const maxAmount = 1_000_000_000_000_000

// limit is an entry of `limits`.
type limit struct {
	Name      string        `yaml:"name"`
	Actions   []glob        `yaml:"actions"`
	When      string        `yaml:"when"`
	Sum       string        `yaml:"sum"`
	Per       []string      `yaml:"per"`
	Window    time.Duration `yaml:"window"`
	Max       int           `yaml:"max"`
	Counts    countMode     `yaml:"counts"`
	Over      limitOutcome  `yaml:"over"`
	Tier      Tier          `yaml:"tier"`
	Reviewers []GroupName   `yaml:"reviewers"`
	Shadow    bool          `yaml:"shadow"`
	At        yamlfile.Place

	denomination Denomination
}

// countMode says which proposals a limit counts.
type countMode string

const (
	countsAll        countMode = "all"
	countsUnreviewed countMode = "unreviewed"
)

func (c *countMode) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, c, "way to count", countsAll, countsUnreviewed)
}

// limitOutcome is what happens to a proposal that exceeds a limit.
type limitOutcome Outcome

func (o *limitOutcome) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, o, "decision", limitOutcome(Review), limitOutcome(Deny))
}

// boundLimit is a limit compiled against one action's schema.
type boundLimit struct {
	*limit
	// over is the rule that fires when the limit is exceeded. Its condition says whether the limit applies at all.
	over boundRule
	sum  *expression // nil if it counts proposals
	per  []*value
	// amounts say whether sum is money.
	amounts amounts
	// fixedBudgets means that the agent cannot get a fresh budget by varying its request.
	fixedBudgets bool
}

func (p *Policy) compileLimits(limits []*limit) {
	names := map[string]bool{}
	actions := sortedKeys(p.actions)
	for _, l := range limits {
		l.At.Require("name", "window", "max")
		if l.Max > maxAmount {
			l.At.Key("max").Faultf("must be at most %d", maxAmount)
		}
		l.Counts = cmp.Or(l.Counts, countsAll)
		l.Over = cmp.Or(l.Over, limitOutcome(Review))
		over := &rule{
			Name: l.Name, When: l.When, Then: Outcome(l.Over), Tier: l.Tier, Reviewers: l.Reviewers,
			Shadow: l.Shadow, At: l.At,
		}
		p.compileRule(over, names)
		terms := []any{over.termsHash, l.Sum, sorted(l.Per), int64(l.Window), l.Max, l.Counts}
		over.termsHash = DigestOf(mustCanonical(terms))
		for _, name := range p.selectActions(l.At.Key("actions"), l.Actions, actions) {
			a := p.actions[name]
			if a.language == nil {
				continue
			}
			if ok := l.bind(over, a, p.filterFor(a, l.Actions)); !ok {
				break
			}
		}
		l.denominate(p.actions)
	}
}

func (l *limit) bind(over *rule, a *action, filter *nameFilter) (ok bool) {
	name := a.name()
	bound := boundLimit{limit: l, fixedBudgets: true}
	bound.over, ok = over.bind(name, a.language)
	bound.over.filter = filter
	if l.Sum != "" {
		var err error
		if bound.sum, err = a.language.sumExpr(l.Sum); err != nil {
			l.At.Key("sum").Faultf("for %s: %v", name, err)
			ok = false
		} else {
			bound.amounts = a.amountsOf(bound.sum)
		}
	}
	for _, source := range sorted(l.Per) {
		leaf, err := a.language.ruleExpr(source)
		if err != nil {
			l.At.Key("per").Faultf("for %s: %v", name, err)
			return false
		}
		per := &value{leaf: leaf, reference: referenceOf(leaf.tree.NativeRep().Expr())}
		bound.per = append(bound.per, per)
		bound.fixedBudgets = bound.fixedBudgets && (leaf.readsOnlySubject() || a.hasFewValues(per.reference))
	}
	a.limits = append(a.limits, bound)
	return ok
}

func (l boundLimit) reads(variable string) bool {
	perReads := func(per *value) bool { return per.leaf.reads(variable) }
	return l.over.reads(variable) || l.sum.reads(variable) || slices.ContainsFunc(l.per, perReads)
}

// sumExpr compiles a limit's `sum`.
func (l *language) sumExpr(source string) (*expression, error) {
	compiled, err := l.ruleExpr(source)
	if err != nil {
		return nil, err
	}
	if result := compiled.tree.OutputType(); !result.IsExactType(cel.IntType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be a whole number, such as an amount in minor units, and gives a %s", result)
	}
	return compiled, nil
}

// hasFewValues reports whether the reference is to something that the policy enumerates.
func (a *action) hasFewValues(reference Path) bool {
	_, isEnum := lookUp(a.schemaOf(reference), Path{"enum"})
	isFixedName := slices.Equal(reference, Path{"action"}) && !a.isGlob()
	return isEnum || isFixedName || slices.Equal(reference, Path{"agent"})
}

// schemaOf returns the schema of the argument that the reference names, or nil.
func (a *action) schemaOf(reference Path) any {
	if !reference.startsWith(Path{"args"}) {
		return nil
	}
	schema, _ := decodeTree(a.schema.document)
	for _, name := range reference[1:] {
		schema, _ = lookUp(schema, Path{"properties", name})
	}
	return schema
}

// checkAllowRules refuses an `allow` that no limit bounds.
func (a *action) checkAllowRules() {
	for _, r := range a.rules {
		if r.Then != Allow {
			continue
		}
		for _, allowed := range r.filter.patterns(a) {
			missesSome := func(l boundLimit) bool { return !l.over.filter.covers(allowed) }
			if !hasLimitFor(r.rule, slices.DeleteFunc(slices.Clone(a.limits), missesSome)) {
				r.At.Key("then").Faultf("allowing %s needs an enforced limit on it whose `per` the agent cannot vary: "+
					"nothing, agent, a key of subject, or enum arguments", allowed.text)
			}
		}
	}
}

// hasLimitFor reports whether one of the limits bounds an `allow` rule. A shadow limit bounds only a shadow rule.
func hasLimitFor(allow *rule, limits []boundLimit) bool {
	return slices.ContainsFunc(limits, func(l boundLimit) bool { return l.fixedBudgets && (allow.Shadow || !l.Shadow) })
}

// Charge is a proposal's share of one limit.
type Charge struct {
	Limit string `json:"limit"`
	// Budget names the counter. It depends only on the limit's name and the folded values of `per`, so any
	// other change to the limit keeps its usage.
	Budget Digest `json:"budget"`
	// Exact is what Budget would be without folding.
	Exact  Digest `json:"-"`
	Amount int64  `json:"amount"`
	// Used is the usage before this proposal.
	Used   int64  `json:"used"`
	Max    int64  `json:"max"`
	Window Period `json:"window"`
	Shadow bool   `json:"shadow,omitzero"`
	// Counted is set, by the verdict, if the amount is added to the budget.
	Counted bool `json:"counted,omitzero"`
	// Currency is set if Amount is money.
	Currency Currency `json:"currency,omitzero"`
	// Mixed is set if Used may include other currencies, and so must not be shown as money.
	Mixed bool `json:"mixed,omitzero"`
}

// exceeds reports whether the amount is more than is left. A negative Used has overflowed.
func (c Charge) exceeds() bool { return c.Used < 0 || c.Amount > c.Max-c.Used }

func (l boundLimit) charge(in *scope) (_ Charge, applies bool, err error) {
	if !l.over.concerns(in.intent.Action) {
		return Charge{}, false, nil
	}
	if l.over.when != nil {
		if holds, err := l.over.when.holds(in); err != nil || !holds {
			return Charge{}, false, err
		}
	}
	charge := Charge{Limit: l.Name, Amount: 1, Max: int64(l.Max), Window: Period(l.Window), Shadow: l.Shadow}
	if l.sum != nil {
		if charge.Amount, err = amountOf(l.sum, in); err != nil {
			return Charge{}, false, err
		}
	}
	exact, folded := []string{l.Name}, []string{l.Name}
	for _, per := range l.per {
		var text jsontext.Value
		if text, err = per.json(in); err != nil {
			return Charge{}, false, err
		}
		if in.intent.SessionID != "" && per.leaf.reads("session") { // claiming a session's id must not reach its budget
			text = mustCanonical(map[string]jsontext.Value{"bound": text})
		}
		exact = append(exact, string(text))
		folded = append(folded, foldJSON(text))
	}
	charge.Budget = DigestOf([]byte(strings.Join(folded, "\n")))
	charge.Exact = DigestOf([]byte(strings.Join(exact, "\n")))
	return charge, true, nil
}

func amountOf(sum *expression, in *scope) (int64, error) {
	result, err := sum.eval(in)
	if err != nil {
		return 0, err
	}
	if amount, whole := result.(types.Int); whole && amount >= 0 && amount <= maxAmount {
		return int64(amount), nil
	}
	return 0, errors.New("its amount is negative, too large or not a whole number")
}

// ChargesMoreThan reports whether the verdict counts towards an enforced budget that the earlier one was not
// measured against, as it can if a limit depends on the time.
func (v Verdict) ChargesMoreThan(earlier Verdict) bool {
	return slices.ContainsFunc(v.Charges, func(c Charge) bool {
		measured := func(then Charge) bool {
			return (then.Budget == c.Budget || then.Budget == c.Exact) && then.Amount >= c.Amount
		}
		return c.Counted && !c.Shadow && !slices.ContainsFunc(earlier.Charges, measured)
	})
}

// ExceedsWholeLimit reports whether a limit that the verdict cites would be exceeded even if none of it were used.
func (v Verdict) ExceedsWholeLimit() bool {
	return slices.ContainsFunc(v.Charges, func(c Charge) bool {
		cites := func(r Reason) bool { return r.Cause == OverLimit && r.Rule == c.Limit }
		return c.Amount > c.Max && slices.ContainsFunc(v.Reasons, cites)
	})
}

// Usage says how much of each enforced limit is used, counting this proposal where it counts.
func (v Verdict) Usage() string {
	var sentences []string
	for _, c := range v.Charges {
		if c.Counted && !c.Shadow {
			sentences = append(sentences, c.usage())
		}
	}
	return strings.Join(sentences, " ")
}

// A mixed budget has no total in any currency. What is left of it is still true in the request's own.
const mixedNote = "Other currencies count against it too, without conversion."

func (c Charge) usage() string {
	format := c.Currency.Format
	allows := fmt.Sprintf("The limit %q allows %s per %s.", c.Limit, format(c.Max), c.Window)
	if c.Mixed {
		left := format(max(0, c.Left()-c.Amount))
		return fmt.Sprintf("%s This request uses %s and leaves %s. %s", allows, format(c.Amount), left, mixedNote)
	}
	return fmt.Sprintf("%s This request brings the total to %s.", allows, format(c.Used+c.Amount))
}

// excess explains a charge that exceeds its limit.
func (c Charge) excess() Reason {
	format := c.Currency.Format
	use := fmt.Sprintf("This request adds %s to the %s already used.", format(c.Amount), format(c.Used))
	if c.Mixed {
		use = fmt.Sprintf("This request needs %s, and %s is left. %s", format(c.Amount), format(c.Left()), mixedNote)
	}
	why := reason(OverLimit, "It would exceed the limit %q, which allows %s per %s. %s",
		c.Limit, format(c.Max), c.Window, use)
	why.Rule = c.Limit
	return why
}

// excessWithoutUsage is for a session, which must not learn from a denial what other sessions have sent.
func (c Charge) excessWithoutUsage() Reason {
	why := reason(OverLimit, "It would exceed the limit %q, which allows %s per %s.",
		c.Limit, c.Currency.Format(c.Max), c.Window)
	why.Rule = c.Limit
	return why
}

// Left is how much of the budget was free before this proposal.
func (c Charge) Left() int64 {
	if c.Used < 0 {
		return 0
	}
	return max(0, c.Max-c.Used)
}
