package policy

import (
	"slices"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// diff is an action's `diff`.
type diff struct {
	Before yamlfile.Place `yaml:"before"`
	After  yamlfile.Place `yaml:"after"`
	At     yamlfile.Place

	before, after               *value
	beforeAmounts, afterAmounts amounts
}

func (d *diff) compile(l *language) {
	d.At.Require("before", "after")
	d.before = compileValue(d.Before, l.displayExpr)
	d.after = compileValue(d.After, l.displayExpr)
}

func (d *diff) findAmounts(a *action) {
	before, after := a.amountsOfValue(d.before), a.amountsOfValue(d.after)
	d.beforeAmounts = before.beside(after)
	d.afterAmounts = after.beside(before)
}

// beside gives the constants on one side of a difference the currency of the other side: $12.50 → $0.00.
func (all amounts) beside(other amounts) amounts {
	widened := slices.Clone(all)
	for _, m := range other {
		if all.admits(m.path) && all.sources(m.path) == nil {
			widened = append(widened, m)
		}
	}
	return widened
}

func (d *diff) render(in *scope, proposal Readings) (*Edit, error) {
	before, err := d.before.json(in.shown())
	if err != nil {
		return nil, err
	}
	after, err := d.after.json(in.shown())
	readings := EditReadings{Before: d.beforeAmounts.readings(proposal), After: d.afterAmounts.readings(proposal)}
	return &Edit{Before: before, After: after, Readings: readings}, err
}
