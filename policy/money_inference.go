package policy

import (
	"maps"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// amount says that the part of a value at a path is computed from a declared amount, and so has its currency.
type amount struct {
	path Path
	// from is nil for a constant, such as 0 or null, which takes the currency of whatever it is combined with.
	from *declaredAmount
}

// amounts are the parts of a value that are money. A list has the amounts of its items. A path that appears
// several times is money only in a proposal where they all have one currency.
type amounts []amount

// constant returns the amounts of a literal.
func constant() amounts { return amounts{{}} }

// field returns the amounts of one of the value's fields.
func (all amounts) field(name string) (inner amounts) {
	for _, m := range all {
		if m.path.startsWith(Path{name}) {
			inner = append(inner, amount{m.path[1:], m.from})
		}
	}
	return inner
}

// under returns the amounts of an object that has the value as a field.
func (all amounts) under(name string) (outer amounts) {
	for _, m := range all {
		outer = append(outer, amount{append(Path{name}, m.path...), m.from})
	}
	return outer
}

// sources returns the declared amounts that the part at the path is computed from.
func (all amounts) sources(path Path) (sources []*declaredAmount) {
	for _, m := range all {
		if m.from != nil && slices.Equal(m.path, path) {
			sources = append(sources, m.from)
		}
	}
	return sources
}

// admits reports whether the part at the path is money, or is within a constant.
func (all amounts) admits(path Path) bool {
	return slices.ContainsFunc(all, func(m amount) bool {
		return slices.Equal(m.path, path) || (m.from == nil && path.startsWith(m.path))
	})
}

// and returns the amounts of a value that is the sum of the two, or is either of them.
func (all amounts) and(other amounts) (both amounts) {
	for _, m := range slices.Concat(all, other) {
		repeated := slices.ContainsFunc(both, func(n amount) bool {
			return n.from == m.from && slices.Equal(n.path, m.path)
		})
		if !repeated && all.admits(m.path) && other.admits(m.path) {
			both = append(both, m)
		}
	}
	return both
}

// times returns the amounts of a product, which is money if exactly one factor is.
func (all amounts) times(other amounts) amounts {
	switch left, right := all.sources(nil) != nil, other.sources(nil) != nil; {
	case left && right:
		return nil
	case left:
		return all
	case right:
		return other
	default:
		return all.and(other)
	}
}

// currency returns the one currency that the part at the path has in a proposal, or "" if it has none or several.
func (all amounts) currency(path Path, proposal Readings) (currency Currency) {
	for i, source := range all.sources(path) {
		next := proposal.At(source.path, source.ofFact).Currency
		if i > 0 && next != currency {
			return ""
		}
		currency = next
	}
	return currency
}

// readings returns what is money in the value, given the readings of the proposal that it was computed for.
func (all amounts) readings(proposal Readings) (readings Readings) {
	for _, m := range all {
		currency := all.currency(m.path, proposal)
		if currency != "" && readings.At(m.path, false).Currency == "" {
			readings = append(readings, Reading{Path: m.path, Currency: currency})
		}
	}
	return readings
}

// amountsOfValue works out what is money in JSON that the policy builds.
func (a *action) amountsOfValue(v *value) (all amounts) {
	switch {
	case v == nil:
	case v.leaf != nil:
		all = a.amountsOf(v.leaf)
	case v.fields != nil:
		for _, name := range sortedKeys(v.fields) {
			all = append(all, a.amountsOfValue(v.fields[name]).under(name)...)
		}
	default:
		all = constant()
		for _, item := range v.items {
			all = all.and(a.amountsOfValue(item))
		}
	}
	return all
}

// amountsOf works out what is money in an expression's result.
func (a *action) amountsOf(e *expression) amounts {
	tree := e.tree.NativeRep()
	return inference{action: a, tree: tree, locals: map[string]amounts{}}.of(tree.Expr())
}

// amountsOfName returns what is money in a name that expressions can read.
func (a *action) amountsOfName(name string) (all amounts) {
	if short, isVariable := strings.CutPrefix(name, variablePrefix); isVariable {
		if v := a.language.variables.bound[short]; v != nil && v.value != nil {
			return a.amountsOf(v.value)
		}
	}
	for _, declared := range a.amounts {
		if declared.variable() == name {
			all = append(all, amount{declared.path, declared})
		}
	}
	return all
}

// inference follows declared amounts through one expression. What it does not know to be money is not.
type inference struct {
	action *action
	tree   *ast.AST
	// locals are the variables of the enclosing loops.
	locals map[string]amounts
}

func (in inference) of(node ast.Expr) amounts {
	if operand, field, selects := splitSelect(node); selects {
		return in.of(operand).field(field)
	}
	switch node.Kind() {
	case ast.LiteralKind:
		return constant()
	case ast.IdentKind:
		if local, isLocal := in.locals[node.AsIdent()]; isLocal {
			return local
		}
		return in.action.amountsOfName(node.AsIdent())
	case ast.ListKind:
		return in.ofAll(node.AsList().Elements())
	case ast.MapKind:
		return in.ofMap(node.AsMap())
	case ast.CallKind:
		return in.ofCall(node.AsCall())
	case ast.ComprehensionKind:
		return in.ofLoop(node.AsComprehension())
	default:
		return nil
	}
}

func (in inference) ofAll(nodes []ast.Expr) amounts {
	all := constant()
	for _, node := range nodes {
		all = all.and(in.of(node))
	}
	return all
}

func (in inference) ofMap(literal ast.MapExpr) (all amounts) {
	for _, each := range literal.Entries() {
		entry := each.AsMapEntry()
		if name, isFixed := entry.Key().AsLiteral().(types.String); isFixed {
			all = append(all, in.of(entry.Value()).under(string(name))...)
		}
	}
	return all
}

func (in inference) ofCall(call ast.CallExpr) amounts {
	operands := operandsOf(call)
	switch call.FunctionName() {
	case operators.Add, operators.Subtract, operators.Negate,
		"sum", "flatten", "orValue", "int", "dyn", "math.abs", "math.@max", "math.@min":
		return in.ofAll(operands)
	case operators.Conditional:
		return in.ofAll(operands[1:])
	case operators.Multiply:
		return in.of(operands[0]).times(in.of(operands[1]))
	case operators.Index, operators.OptIndex:
		if in.tree.GetType(operands[1].ID()).IsExactType(types.IntType) {
			return in.of(operands[0])
		}
	}
	return nil
}

// ofLoop covers macros such as `map` and `filter`, whose step adds to a result that starts empty.
func (in inference) ofLoop(loop ast.ComprehensionExpr) amounts {
	if loop.HasIterVar2() {
		return nil
	}
	inner := in
	inner.locals = maps.Clone(in.locals)
	inner.locals[loop.IterVar()] = in.of(loop.IterRange())
	inner.locals[loop.AccuVar()] = in.of(loop.AccuInit())
	inner.locals[loop.AccuVar()] = inner.of(loop.LoopStep())
	return inner.of(loop.Result())
}
