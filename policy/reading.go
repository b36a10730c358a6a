package policy

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Path is the names that lead to an argument. It has no list indexes: it applies to every item.
type Path []string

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

func (s *shape) binary() bool {
	isEncoded := func(part *jsonschema.Schema) bool { return part.ContentEncoding != nil }
	return s != nil && slices.ContainsFunc(s.parts, isEncoded)
}

// binaryPaths returns where the arguments hold base64.
func (s *schema) binaryPaths(args any) []Path {
	if !bytes.Contains(s.document, []byte(`"contentEncoding"`)) {
		return nil
	}
	var paths []Path
	known := map[string]bool{}
	var walk func(*shape, any, Path)
	walk = func(s *shape, value any, path Path) {
		if s == nil {
			return
		}
		if s.binary() {
			if key := fmt.Sprintf("%q", path); !known[key] {
				known[key] = true
				paths = append(paths, slices.Clone(path))
			}
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range sortedKeys(value) {
				walk(s.field(name), value[name], append(path, name))
			}
		case []any:
			for _, item := range value {
				walk(s.item(), item, path)
			}
		}
	}
	walk(s.shape, args, nil)
	return paths
}
