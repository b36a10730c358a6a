package policy

import (
	"context"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
)

const (
	// bytesPerCost is the rate at which CEL itself charges for reading text.
	bytesPerCost = 10
	// newBytesPerCost is the rate for making text and for comparing nested values. It bounds an evaluation's memory.
	newBytesPerCost = 4
	// lookupCost is the price of a call that looks up a time zone or a currency.
	lookupCost = 100
)

var comparisons = []string{
	operators.Equals, operators.NotEquals,
	operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
	operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot,
}

// onlyCompares reports whether an expression only compares scalars, each at most once. Most conditions do, and
// counting their cost would take several times as long as evaluating them.
func onlyCompares(tree *cel.Ast) bool {
	costly := func(node ast.NavigableExpr) bool {
		if node.Kind() != ast.CallKind {
			return node.Kind() == ast.ComprehensionKind
		}
		isComparison := slices.Contains(comparisons, node.AsCall().FunctionName())
		return !isComparison || !slices.ContainsFunc(node.Children(), isScalar)
	}
	return len(ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), costly)) == 0
}

func isScalar(node ast.NavigableExpr) bool {
	return slices.ContainsFunc([]*cel.Type{cel.BoolType, cel.IntType, cel.DoubleType, cel.StringType, cel.NullType,
		cel.DurationType, cel.TimestampType}, node.Type().IsExactType)
}

// meter counts the cost of one evaluation, and stops it at the limit or when the context ends.
type meter struct {
	ctx     context.Context
	tracker *cost.Tracker
	// The tracker points at limit. It cannot be charged from outside, so prepaying lowers the limit instead.
	limit, prepaid uint64
}

var blankTracker = sync.OnceValue(func() *cost.Tracker {
	tracker, _ := cost.NewTracker(nil) // only an option can fail
	return tracker
})

func newMeter(ctx context.Context, limit uint64) *meter {
	m := &meter{ctx: ctx, limit: limit}
	m.tracker, _ = blankTracker().Clone() // it never fails
	m.tracker.Estimator = m
	m.tracker.Limit = &m.limit
	return m
}

func meterOf(frame *interpreter.ExecutionFrame) *meter { return frame.CostTracker().Estimator.(*meter) }

func (m *meter) spent() uint64 { return m.tracker.ActualCost() + m.prepaid }

func (m *meter) left() int { return int(m.limit) - int(m.tracker.ActualCost()) }

// prepay charges for work that is about to be done. A panic is how CEL stops an evaluation.
func (m *meter) prepay(price int) {
	paid := min(price, m.left()) // working out the price was work too, so one that is too high uses up the rest
	m.limit -= uint64(paid)
	m.prepaid += uint64(paid)
	if paid < price || m.ctx.Err() != nil {
		panic(interpreter.EvalCancelledError{Cause: interpreter.CostLimitExceeded})
	}
}

// CallCost charges for the text that a call read and made. It returns nil to leave the price to CEL.
func (m *meter) CallCost(function, overload string, operands []ref.Val, result ref.Val) *uint64 {
	m.prepay(0) // checks the context; every iteration of a loop makes a call, so no loop outlives it
	testsAffix := function == overloads.StartsWith || function == overloads.EndsWith
	if overload != "" && (testsAffix || slices.Contains(comparisons, function)) {
		return nil
	}
	price := textLength(result) / newBytesPerCost
	for _, operand := range operands {
		price += textLength(operand) / bytesPerCost
	}
	if function == "money" || (strings.HasPrefix(function, "get") && len(operands) == 2) {
		price += lookupCost
	}
	if price == 0 {
		return nil
	}
	return new(uint64(1 + price))
}

func textLength(value ref.Val) int {
	switch value := value.(type) {
	case types.String:
		return len(value)
	case types.Bytes:
		return len(value)
	default:
		return 0
	}
}
