package policy

import "github.com/countersign-bot/countersign/policy/yamlfile"

// diff is an action's `diff`.
type diff struct {
	Before yamlfile.Place `yaml:"before"`
	After  yamlfile.Place `yaml:"after"`
	At     yamlfile.Place

	before, after *value
}

func (d *diff) compile(l *language) {
	d.At.Require("before", "after")
	d.before = compileValue(d.Before, l.displayExpr)
	d.after = compileValue(d.After, l.displayExpr)
}

func (d *diff) render(in *scope) (*Edit, error) {
	before, err := d.before.json(in.masked())
	if err != nil {
		return nil, err
	}
	after, err := d.after.json(in.masked())
	return &Edit{Before: before, After: after}, err
}
