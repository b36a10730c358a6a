package policy

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// CEL charges for a call once it has returned. That is too late for the calls here, since one of them alone can
// take minutes or gigabytes. They are paid for first.

// price returns the cost of a call. It may stop counting once it has passed the limit.
type price func(operands []ref.Val, limit int) int

var prices = map[string]price{
	operators.Equals:    equalityPrice,
	operators.NotEquals: equalityPrice,
	operators.In:        membershipPrice,
	overloads.Matches:   matchPrice,
	"indexOf":           searchPrice,
	"lastIndexOf":       searchPrice,
	"replace":           replacePrice,
	"split":             splitPrice,
	"join":              joinPrice,
	"format":            formatPrice,
	shellFunction:       shellPrice,
	"mayReach":          pathsPrice,
	"staysIn":           pathsPrice,

	"sum":             scanPrice,
	"math.@min":       scanPrice,
	"math.@max":       scanPrice,
	"lists.range":     rangePrice,
	"slice":           slicePrice,
	"reverse":         reversePrice,
	"flatten":         flattenPrice,
	"sort":            sortPrice,
	sortByKeys:        sortPrice,
	"distinct":        distinctPrice,
	"sets.intersects": firstInSecondPrice,
	"hasAny":          firstInSecondPrice,
	"hasOnly":         firstInSecondPrice,
	"sets.contains":   secondInFirstPrice,
	"hasAll":          secondInFirstPrice,
	"sets.equivalent": equivalencePrice,
	"hasExactly":      equivalencePrice,
	"cel.@mapInsert":  insertPrice,
}

const (
	// matchesPerCost is the rate for matching, whose work is the length of the text times the size of the pattern.
	matchesPerCost = 40
	// instructionCost is the price of compiling one instruction of a pattern.
	instructionCost = 32
	// longestClause is the most that one clause of a format adds to its value, as %.100f does.
	longestClause = 128
	// bytesPerComparison is the rate for comparing texts, which is far quicker than reading them.
	bytesPerComparison = 1024
)

func textOf(value ref.Val) string {
	text, _ := value.(types.String)
	return string(text)
}

// lengthOf is capped, so that no price overflows. Joining lists copies nothing, so a list can be of any length.
func lengthOf(value ref.Val) int {
	if list, ok := value.(traits.Lister); ok {
		return int(min(list.Size().(types.Int), math.MaxInt32))
	}
	return 0
}

// equalityPrice charges for the smaller operand, without measuring the whole of the larger.
func equalityPrice(operands []ref.Val, limit int) int {
	for bound := 4 * containerSize; ; bound *= 4 {
		size := min(sizeOf(operands[0], bound), sizeOf(operands[1], bound))
		if size <= bound || size/newBytesPerCost > limit {
			return size / newBytesPerCost
		}
	}
}

func membershipPrice(operands []ref.Val, limit int) int {
	sought := operands[0]
	items := lengthOf(operands[1])
	switch sought.(type) {
	case traits.Iterable, *types.Optional:
		size := sizeOf(sought, limit*newBytesPerCost)
		compared := min(size*items, limit*newBytesPerCost)
		return (size + min(size*items, sizeOf(operands[1], compared))) / newBytesPerCost
	default:
		return items * (1 + textLength(sought)/bytesPerComparison)
	}
}

// matchPrice is for a pattern that is not a constant, and so is compiled at each call.
func matchPrice(operands []ref.Val, limit int) int {
	pattern := textOf(operands[1])
	parsing := parseCost(pattern)
	if parsing > limit {
		return parsing
	}
	return parsing + patternSize(pattern)*(instructionCost+textLength(operands[0])/bytesPerCost)
}

func searchPrice(operands []ref.Val, _ int) int {
	return textLength(operands[0]) * max(1, textLength(operands[1])) / bytesPerCost
}

func replacePrice(operands []ref.Val, _ int) int {
	text := textOf(operands[0])
	places := atMost(strings.Count(text, textOf(operands[1])), operands[3:])
	return (len(text) + places*textLength(operands[2])) / newBytesPerCost
}

func splitPrice(operands []ref.Val, _ int) int {
	const partCost = 16 / newBytesPerCost // a string's header
	text := textOf(operands[0])
	return len(text)/bytesPerCost + partCost*atMost(1+strings.Count(text, textOf(operands[1])), operands[2:])
}

// atMost applies the optional last operand of replace and split.
func atMost(count int, optional []ref.Val) int {
	for _, operand := range optional {
		if most, ok := operand.(types.Int); ok && most >= 0 {
			return min(count, int(most))
		}
	}
	return count
}

func joinPrice(operands []ref.Val, limit int) int {
	size := sizeOf(operands[0], limit*newBytesPerCost)
	for _, separator := range operands[1:] {
		size += lengthOf(operands[0]) * textLength(separator)
	}
	return size / newBytesPerCost
}

func formatPrice(operands []ref.Val, limit int) int {
	format := textOf(operands[0])
	values := 2 * sizeOf(operands[1], limit*newBytesPerCost) // %x doubles a text
	return (len(format) + strings.Count(format, "%")*longestClause + values) / newBytesPerCost
}

// prepayment returns the decorator that makes the expression's costly steps pay first.
func prepayment(env *cel.Env, tree *cel.Ast) interpreter.InterpretableDecoratorV2 {
	keys := keyOperands(tree)
	return func(node interpreter.InterpretableV2) (_ interpreter.InterpretableV2, err error) {
		if call, ok := node.(interpreter.InterpretableCall); ok && prices[call.Function()] != nil {
			if node, err = prepaidCallOf(env, call); err != nil {
				return nil, err
			}
		}
		if keys[node.ID()] && !isConstant(node) {
			delete(keys, node.ID()) // the planner may wrap it again under the same id
			return &prepaidKey{node}, nil
		}
		return node, nil
	}
}

func isConstant(node interpreter.InterpretableV2) bool {
	_, constant := node.(interpreter.InterpretableConst)
	return constant
}

func prepaidCallOf(env *cel.Env, call interpreter.InterpretableCall) (interpreter.InterpretableV2, error) {
	function := call.Function()
	operands := call.Args()
	prepaid := &prepaidCall{id: call.ID(), operands: operands, price: prices[function]}
	switch {
	case function == operators.Equals || function == operators.NotEquals:
		if slices.ContainsFunc(operands, isConstant) {
			return call, nil
		}
		prepaid.apply = func(values ...ref.Val) ref.Val {
			equal := types.Equal(values[0], values[1])
			if function == operators.NotEquals {
				return types.Bool(equal != types.True)
			}
			return equal
		}
	case function == operators.In && isConstant(operands[1]): // CEL makes a set of it
		return call, nil
	case function == overloads.Matches && isConstant(operands[1]):
		return prepaid, prepaid.matchConstant(textOf(operands[1].(interpreter.InterpretableConst).Value()))
	default:
		binding, err := bindingOf(env, call)
		if err != nil {
			return nil, err
		}
		prepaid.apply = func(values ...ref.Val) ref.Val { return invoke(binding, values) }
	}
	if function == "sort" || function == sortByKeys {
		prepaid.apply = refusingHugeKeys(prepaid.apply)
	}
	return prepaid, nil
}

// bindingOf returns the overload that the checker chose, or else the binding that chooses one at each call.
func bindingOf(env *cel.Env, call interpreter.InterpretableCall) (*functions.Overload, error) {
	bindings, err := env.Functions()[call.Function()].Bindings()
	if err != nil {
		return nil, err
	}
	for _, name := range []string{call.OverloadID(), call.Function()} {
		for _, binding := range bindings {
			if binding.Operator == name {
				return binding, nil
			}
		}
	}
	return nil, fmt.Errorf("%s has no implementation", call.Function())
}

func invoke(binding *functions.Overload, values []ref.Val) ref.Val {
	switch {
	case binding.OperandTrait != 0 && !values[0].Type().HasTrait(binding.OperandTrait):
		return types.NewErr("no such overload: %s", binding.Operator)
	case len(values) == 1 && binding.Unary != nil:
		return binding.Unary(values[0])
	case len(values) == 2 && binding.Binary != nil:
		return binding.Binary(values[0], values[1])
	default:
		return binding.Function(values...)
	}
}

// prepaidCall is a call that is charged before it is made.
type prepaidCall struct {
	id       int64
	operands []interpreter.InterpretableV2
	price    price
	apply    functions.FunctionOp
}

// matchConstant makes it a call of `matches` whose pattern is compiled once.
func (c *prepaidCall) matchConstant(pattern string) error {
	compiled, err := regexp.Compile(pattern)
	width := patternSize(pattern)
	c.price = func(operands []ref.Val, _ int) int { return textLength(operands[0]) * width / matchesPerCost }
	c.apply = func(values ...ref.Val) ref.Val {
		text, ok := values[0].(types.String)
		if !ok {
			return types.NoSuchOverloadErr()
		}
		return types.Bool(compiled.MatchString(string(text)))
	}
	return err
}

func (c *prepaidCall) ID() int64 { return c.id }

func (c *prepaidCall) Eval(in interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(in, c.Exec)
}

func (c *prepaidCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	values := make([]ref.Val, len(c.operands))
	for i, operand := range c.operands {
		values[i] = operand.Exec(frame)
		if types.IsError(values[i]) {
			return values[i]
		}
	}
	m := meterOf(frame)
	m.prepay(max(1, c.price(values, m.left())))
	return c.apply(values...)
}

// keyOperands returns the ids of the operands that are hashed. CEL charges one for that, however long they are.
func keyOperands(tree *cel.Ast) map[int64]bool {
	keys := map[int64]bool{}
	ast.PostOrderVisit(tree.NativeRep().Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		switch call := node.AsCall(); call.FunctionName() {
		case operators.Index, operators.OptIndex:
			keys[call.Args()[1].ID()] = true
		case operators.In:
			keys[call.Args()[0].ID()] = true
		}
		for _, entry := range node.AsMap().Entries() {
			keys[entry.AsMapEntry().Key().ID()] = true
		}
	}))
	return keys
}

// prepaidKey is an operand that is charged by its length.
type prepaidKey struct{ interpreter.InterpretableV2 }

func (k *prepaidKey) Eval(in interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(in, k.Exec)
}

func (k *prepaidKey) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	key := k.InterpretableV2.Exec(frame)
	meterOf(frame).prepay(textLength(key) / bytesPerCost)
	return key
}
