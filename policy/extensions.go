package policy

import (
	"math"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
)

// extensions adds what expressions need to work with lists, sets and numbers.
type extensions struct{}

// CompileOptions pins each version, so that a newer CEL cannot add a function that [prices] does not know.
func (extensions) CompileOptions() []cel.EnvOption {
	return []cel.EnvOption{
		ext.Lists(ext.ListsVersion(5)),
		ext.Math(ext.MathVersion(2)),
		ext.Sets(ext.SetsVersion(0)),
		ext.TwoVarComprehensions(ext.TwoVarComprehensionsVersion(0)),
		ext.Bindings(ext.BindingsVersion(0)),
		cel.Function("sum",
			cel.MemberOverload("list_int_sum", []*cel.Type{cel.ListType(cel.IntType)}, cel.IntType,
				cel.UnaryBinding(func(list ref.Val) ref.Val { return sum(types.IntZero, list) })),
			cel.MemberOverload("list_double_sum", []*cel.Type{cel.ListType(cel.DoubleType)}, cel.DoubleType,
				cel.UnaryBinding(func(list ref.Val) ref.Val { return sum(types.Double(0), list) })),
		),
	}
}

func (extensions) ProgramOptions() []cel.ProgramOption { return nil }

// sum adds a list's numbers to the total. The result is an int only if all of them are.
func sum(total, list ref.Val) ref.Val {
	for each := list.(traits.Lister).Iterator(); each.HasNext() == types.True && !types.IsError(total); {
		total = add(total, each.Next())
	}
	return total
}

// add takes an int with a double, since JSON's [1, 2.5] holds one of each.
func add(a, b ref.Val) ref.Val {
	if a.Type() == types.IntType && b.Type() == types.IntType {
		return a.(types.Int).Add(b)
	}
	var total float64
	for _, term := range []ref.Val{a, b} {
		switch term := term.(type) {
		case types.Double:
			total += float64(term)
		case types.Int:
			if term > 1<<53 || term < -1<<53 { // a double would round it
				return types.WrapErr(errHugeNumber)
			}
			total += float64(term)
		case hugeNumber:
			return types.WrapErr(errHugeNumber)
		default:
			return types.NewErr("sum: the list holds a %s, which is not an int or a double", term.Type().TypeName())
		}
	}
	if math.IsInf(total, 0) {
		return types.WrapErr(errHugeNumber)
	}
	return types.Double(total)
}

// refusingHugeKeys guards a sort, whose last operand is its keys. CEL would ignore the error from comparing
// huge numbers, and leave them unsorted. It refuses keys of mixed types itself, so the first key is enough.
func refusingHugeKeys(sort functions.FunctionOp) functions.FunctionOp {
	return func(operands ...ref.Val) ref.Val {
		keys := operands[len(operands)-1]
		if lengthOf(keys) > 0 && keys.(traits.Lister).Get(types.IntZero).Type() == hugeNumberType {
			return types.WrapErr(errHugeNumber)
		}
		return sort(operands...)
	}
}
