package policy

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// declaredAmount is an argument or a fact that the policy declares to be money.
type declaredAmount struct {
	path     Path
	ofFact   bool
	currency template
}

// variable names the CEL variable that its path starts from.
func (m *declaredAmount) variable() string {
	if m.ofFact {
		return "facts"
	}
	return "args"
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

// compileAmounts collects what the summary, the button and the facts declare to be money.
func (a *action) compileAmounts() {
	for _, e := range slices.Concat(a.summary, a.button).expressions() {
		tree := e.tree.NativeRep()
		for _, call := range moneyCalls(tree.Expr(), argumentNames{"args": {}}) {
			a.declareArgument(call.path, sourceOf(call.currency, tree))
		}
	}
	for _, name := range sortedKeys(a.Facts) {
		f := a.Facts[name]
		for _, field := range f.Money {
			path := append(Path{name}, strings.Split(field, ".")...)
			a.amounts = append(a.amounts, &declaredAmount{path: path, ofFact: true, currency: f.currency})
		}
	}
	if a.Diff != nil {
		a.Diff.findAmounts(a)
	}
}

// declareArgument keeps the first declaration of each argument.
func (a *action) declareArgument(path Path, currencySource string) {
	if slices.ContainsFunc(a.amounts, func(m *declaredAmount) bool { return slices.Equal(m.path, path) }) {
		return
	}
	// This fails if each item of a list has a currency of its own, which one reading cannot express.
	if currency, err := a.language.displayExpr(currencySource); err == nil {
		a.amounts = append(a.amounts, &declaredAmount{path: path, currency: template{{value: currency}}})
	}
}

// sourceOf writes a part of an expression as CEL, spelt the same way however the policy spaced and quoted it.
func sourceOf(node ast.Expr, tree *ast.AST) string {
	source, _ := cel.ExprToString(node, tree.SourceInfo()) // an empty source compiles to nothing
	return source
}

// moneyCall is a `money(args.x, currency)`.
type moneyCall struct {
	path     Path
	currency ast.Expr
}

// moneyCalls finds the arguments that an expression prints as money whenever they are present. A call under any
// other condition declares nothing, since the argument may be in another unit when the condition fails.
func moneyCalls(node ast.Expr, names argumentNames) (calls []moneyCall) {
	if item, inner, isMap := names.enterMap(node); isMap {
		return moneyCalls(item, inner)
	}
	if node.Kind() != ast.CallKind {
		return nil
	}
	operands := operandsOf(node.AsCall())
	switch node.AsCall().FunctionName() {
	case "money":
		if path, found := names.pathOf(operands[0]); found {
			return []moneyCall{{path, operands[1]}}
		}
	case operators.Add, "join":
		for _, operand := range operands {
			calls = append(calls, moneyCalls(operand, names)...)
		}
	case operators.Conditional:
		condition := operands[0]
		tested, found := names.pathOf(condition)
		if found && condition.Kind() == ast.SelectKind && condition.AsSelect().IsTestOnly() {
			unrelated := func(call moneyCall) bool { return !call.path.startsWith(tested) }
			return slices.DeleteFunc(moneyCalls(operands[1], names), unrelated)
		}
	}
	return calls
}

// operandsOf returns a call's arguments, after its receiver if it has one.
func operandsOf(call ast.CallExpr) []ast.Expr {
	if call.IsMemberFunction() {
		return append([]ast.Expr{call.Target()}, call.Args()...)
	}
	return call.Args()
}

// argumentNames gives the argument that each name stands for: `args` itself, and the variables of loops over it.
type argumentNames map[string]Path

// pathOf returns the argument that the node names or adds up.
func (names argumentNames) pathOf(node ast.Expr) (_ Path, found bool) {
	if item, inner, isMap := names.enterMap(node); isMap {
		return inner.pathOf(item)
	}
	if operand, field, selects := splitSelect(node); selects {
		path, found := names.pathOf(operand)
		return append(slices.Clip(path), field), found
	}
	switch {
	case node.Kind() == ast.IdentKind:
		path, found := names[node.AsIdent()]
		return path, found
	case isCallOf(node, "sum"), isCallOf(node, "orValue"):
		return names.pathOf(operandsOf(node.AsCall())[0])
	default:
		return nil, false
	}
}

// enterMap takes `args.list.map(x, item)` apart. It returns item, and the names that item can use.
func (names argumentNames) enterMap(node ast.Expr) (item ast.Expr, inner argumentNames, ok bool) {
	if node.Kind() != ast.ComprehensionKind {
		return nil, nil, false
	}
	loop := node.AsComprehension()
	list, found := names.pathOf(loop.IterRange())
	if !found || !isCallOf(loop.LoopStep(), operators.Add) {
		return nil, nil, false
	}
	inner = maps.Clone(names)
	inner[loop.IterVar()] = list
	appended := loop.LoopStep().AsCall().Args()[1] // the macro's step is `result + [item]`
	return appended.AsList().Elements()[0], inner, true
}

func isCallOf(node ast.Expr, function string) bool {
	return node.Kind() == ast.CallKind && node.AsCall().FunctionName() == function
}

// splitSelect takes a.b, a.?b and a["b"] apart.
func splitSelect(node ast.Expr) (operand ast.Expr, field string, ok bool) {
	if node.Kind() == ast.SelectKind {
		return node.AsSelect().Operand(), node.AsSelect().FieldName(), true
	}
	if !selectsByLiteral(node) {
		return nil, "", false
	}
	operands := node.AsCall().Args()
	field, ok = operands[1].AsLiteral().Value().(string)
	return operands[0], field, ok
}

// readings gives each declared amount its currency. One whose currency is unknown is shown as a plain number.
func (d *Draft) readings() (readings Readings) {
	for _, declared := range d.action.amounts {
		code, err := declared.currency.render(d.scope.masked())
		if err != nil || d.quotesSecret(code) {
			continue
		}
		if _, err := formatMoney(0, code); err != nil {
			continue
		}
		reading := Reading{Path: declared.path, OfFact: declared.ofFact, Currency: Currency(strings.ToUpper(code))}
		value, _ := lookUp(d.scope.trees[declared.variable()], declared.path)
		if digits, _ := scalarText(value); !d.quotesSecret(digits) {
			reading.Text = reading.Format(digits)
		}
		readings = append(readings, reading)
	}
	return readings
}

// quotesSecret is asked before a value is formatted, because no scrubber would recognise a secret afterwards.
func (d *Draft) quotesSecret(text string) bool { return d.scope.scrubber().Text(text) != text }
