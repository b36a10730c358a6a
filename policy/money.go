package policy

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Reading is an argument or a fact, formatted for people: an amount of 125000 is "$1,250.00".
type Reading struct {
	Path   Path   `json:"path"`
	Text   string `json:"text"`
	OfFact bool   `json:"of_fact,omitzero"`
}

// readings finds each `{{ money(args.x, …) }}` of the templates, and so learns which arguments are money.
func (d *Draft) readings(templates ...template) []Reading {
	var readings []Reading
	for _, part := range slices.Concat(templates...) {
		path := part.moneyArgument()
		if path == nil {
			continue
		}
		if text, err := (template{{value: part.value}}).render(d.scope.masked()); err == nil {
			readings = append(readings, Reading{Path: path, Text: text})
		}
	}
	return readings
}

func (part templatePart) moneyArgument() Path {
	if part.value == nil {
		return nil
	}
	node := part.value.tree.NativeRep().Expr()
	if node.Kind() != ast.CallKind || node.AsCall().FunctionName() != "money" {
		return nil
	}
	if amount := referenceOf(node.AsCall().Args()[0]); len(amount) > 1 && amount[0] == "args" {
		return amount[1:]
	}
	return nil
}

func (f *fact) compileMoney(l *language) {
	if (len(f.Money) == 0) != (f.Currency == "") {
		f.At.Faultf("needs `money` and `currency` together: the kept fields that are amounts, and their currency")
	}
	for _, field := range f.Money {
		if !slices.Contains(f.Keep, field) {
			f.At.Key("money").Faultf("%s", yamlfile.Unknown("kept field", field, f.Keep))
		}
	}
	f.currency = compileTemplate(f.At.Key("currency"), f.Currency, l.exactExpr)
	if code := f.currency.fixedText(); code != "" && code == f.Currency {
		if _, err := formatMoney(0, code); err != nil {
			f.At.Key("currency").Faultf("%q is %v", code, err)
		}
	}
}

// factReadings formats the facts that the policy lists under `money`. A fact that is not a whole number, or
// whose currency is unknown, gets no reading and is shown as the target gave it.
func (d *Draft) factReadings() (readings []Reading) {
	for _, name := range sortedKeys(d.action.Facts) {
		f := d.action.Facts[name]
		for _, field := range f.Money {
			path := append(Path{name}, strings.Split(field, ".")...)
			if text, err := d.readMoney(path, f.currency); err == nil {
				readings = append(readings, Reading{Path: path, Text: text, OfFact: true})
			}
		}
	}
	return readings
}

func (d *Draft) readMoney(fact Path, currency template) (string, error) {
	code, err := currency.render(d.scope.masked())
	if err != nil {
		return "", err
	}
	value, _ := lookUp(d.scope.trees["facts"], fact)
	digits, _ := scalarText(value)
	minorUnits, err := strconv.ParseInt(digits, 10, 64)
	if err != nil {
		return "", err
	}
	return formatMoney(minorUnits, code)
}
