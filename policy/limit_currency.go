package policy

import (
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Denomination says what a limit's budgets are counted in.
type Denomination struct {
	// Money is set if the limit's `sum` is money for any of its actions.
	Money bool
	// Currency is set if the policy fixes one for all the budgets.
	Currency Currency
	// Mixed is set if one budget can add up different currencies. Its total is then not an amount of any of them.
	Mixed bool
}

// currencyTerm is what is known about a currency when the policy loads: its code, or else the CEL that gives it.
// It is zero if neither is known.
type currencyTerm struct {
	code   Currency
	source string
}

// denominate works out what the limit counts in, once it is bound to its actions.
func (l *limit) denominate(actions map[ActionName]*action) {
	var terms []currencyTerm
	isMoney, mixed := false, false
	for _, a := range actions {
		for _, bound := range a.limits {
			if bound.limit != l {
				continue
			}
			term := bound.currencyTerm(a)
			terms = append(terms, term)
			isMoney = isMoney || bound.amounts.sources(nil) != nil
			mixed = mixed || (term.code == "" && !bound.isPer(term.source))
			mixed = mixed || (term != terms[0] && !bound.isPer("action"))
		}
	}
	if !isMoney {
		return
	}
	l.denomination = Denomination{Money: true, Mixed: mixed}
	if len(slices.Compact(terms)) == 1 {
		l.denomination.Currency = terms[0].code
	}
}

// isPer reports whether each value of the expression has its own budget.
func (l boundLimit) isPer(source string) bool {
	return source != "" && slices.ContainsFunc(l.per, func(per *value) bool {
		tree := per.leaf.tree.NativeRep()
		return sourceOf(tree.Expr(), tree) == source
	})
}

// currencyTerm returns the currency that all the amounts in the limit's `sum` are sure to share.
func (l boundLimit) currencyTerm(a *action) (shared currencyTerm) {
	for i, source := range l.amounts.sources(nil) {
		term := l.termOf(source.currency, a)
		if i > 0 && term != shared {
			return currencyTerm{}
		}
		shared = term
	}
	return shared
}

func (l boundLimit) termOf(currency template, a *action) currencyTerm {
	expressions := currency.expressions()
	if len(expressions) == 0 {
		return fixedCurrency(currency.fixedText())
	}
	if len(expressions) > 1 || currency.fixedText() != "" {
		return currencyTerm{}
	}
	tree := expressions[0].tree.NativeRep()
	source := sourceOf(tree.Expr(), tree)
	if code, isLiteral := tree.Expr().AsLiteral().(types.String); isLiteral {
		return fixedCurrency(string(code))
	}
	if code, found := a.onlyValue(referenceOf(tree.Expr())); found {
		return fixedCurrency(code)
	}
	if l.over.when != nil {
		when := l.over.when.tree.NativeRep()
		if code, found := requiredText(when.Expr(), when, source); found {
			return fixedCurrency(code)
		}
	}
	return currencyTerm{source: source}
}

func fixedCurrency(code string) currencyTerm {
	return currencyTerm{code: Currency(strings.ToUpper(code))}
}

// onlyValue returns the text that an argument must be, if its schema allows just one.
func (a *action) onlyValue(reference Path) (text string, found bool) {
	schema := a.schemaOf(reference)
	only, _ := lookUp(schema, Path{"const"})
	enum, _ := lookUp(schema, Path{"enum"})
	if values, _ := enum.([]any); len(values) == 1 {
		only = values[0]
	}
	text, found = only.(string)
	return text, found
}

// requiredText returns the text that an expression must equal for the condition to hold.
func requiredText(condition ast.Expr, tree *ast.AST, source string) (text string, found bool) {
	operands := condition.AsCall().Args()
	for i, operand := range operands {
		switch {
		case isCallOf(condition, operators.LogicalAnd):
			if text, found := requiredText(operand, tree, source); found {
				return text, true
			}
		case isCallOf(condition, operators.Equals) && sourceOf(operand, tree) == source:
			literal, isText := operands[1-i].AsLiteral().(types.String)
			return string(literal), isText
		}
	}
	return "", false
}

// inMoney returns the charge with its currency, if the limit's `sum` is money in this proposal.
func (d *Draft) inMoney(c Charge, l boundLimit) Charge {
	currency := l.amounts.currency(nil, d.Wording.Readings)
	if currency != "" && !d.quotesSecret(strconv.FormatInt(c.Amount, 10)) {
		c.Currency = currency
		c.Mixed = l.denomination.Mixed
	}
	return c
}
