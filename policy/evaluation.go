package policy

import (
	"maps"
	"strconv"
	"time"
)

// maxReasonText keeps a rule's message short, whatever arguments it quotes.
const maxReasonText = 2000

// Evaluation is what a draft's rules, limits and cool-down say at one moment. Making one runs all the CEL that
// a verdict needs, so that [Evaluation.Judge] costs little however large the request is.
type Evaluation struct {
	*Draft
	past History

	matches  []ruleMatch
	limits   []boundLimit // those that apply
	charges  []Charge     // one for each of them
	cooldown *ruleMatch
	grants   []GrantScope
	// overrideApplies is set if `overrides.when` holds, or if there is none.
	overrideApplies bool
}

// Evaluate runs the draft's expressions.
func (d *Draft) Evaluate(now time.Time, history History) Evaluation {
	ev := Evaluation{Draft: d, past: history}
	if d.denial != nil {
		return ev
	}
	in := d.scope
	in.now = now
	in.history = history
	in.variables = maps.Clone(in.variables) // none reads those two yet, and one that does must not reach the draft
	// Shadow rules have a budget of their own, so that trying one out can never deny a proposal.
	shadowIn := in
	shadowIn.variables = nil
	scopeOf := func(r *rule) *scope {
		if r.Shadow {
			return &shadowIn
		}
		return &in
	}

	for _, r := range d.action.rules {
		why, fired, err := r.apply(scopeOf(r.rule))
		switch {
		case err != nil:
			ev.fail("Rule "+r.Name, r.rule, err)
		case fired:
			why.Text = truncate(why.Text, maxReasonText)
			ev.matches = append(ev.matches, ruleMatch{rule: r.rule, why: why})
		}
	}
	for _, l := range d.action.limits {
		charge, applies, err := l.charge(scopeOf(l.over.rule))
		switch {
		case err != nil:
			ev.fail("The limit "+strconv.Quote(l.Name), l.over.rule, err)
		case applies:
			ev.limits = append(ev.limits, l)
			ev.charges = append(ev.charges, d.inMoney(charge, l))
		}
	}

	if len(d.action.grants) > 0 {
		ev.grants = d.grantScopes(in.fork())
	}

	ev.overrideApplies = true
	if when := d.policy.Overrides.covered[d.action.name()]; when != nil {
		ev.overrideApplies, _ = when.holds(&in) // an error counts as false
	}
	return ev.AfterRejections(history.Rejections)
}

func (ev *Evaluation) fail(what string, r *rule, err error) {
	denial := &rule{Name: r.Name, Then: Deny, Shadow: r.Shadow}
	ev.matches = append(ev.matches, ruleMatch{rule: denial, why: failure(what, r.Name, err)})
}

// AfterRejections returns the evaluation under the cool-down of those rejections, or under none.
func (ev Evaluation) AfterRejections(rejections []Rejection) Evaluation {
	ev.cooldown = nil
	if match, cooling := ev.coolDown(rejections); cooling {
		ev.cooldown = &match
	}
	return ev
}

// Charges lists the limits that apply. The caller looks up how much of each is used, for [Evaluation.Judge].
func (ev Evaluation) Charges() []Charge { return ev.charges }

// Past returns the history that it was evaluated on.
func (ev Evaluation) Past() History { return ev.past }
