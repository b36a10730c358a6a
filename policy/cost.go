package policy

import (
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// maxCost bounds one evaluation, so that a huge argument cannot stall the gate. A turn of a loop costs about
// five, and a search of a list or a text costs in proportion to its length. Unlike other errors, running
// out cannot be absorbed by || or &&.
const maxCost = 5_000_000

var comparisons = []string{
	operators.Equals, operators.NotEquals, operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
	operators.LogicalAnd, operators.LogicalOr, operators.LogicalNot,
}

// onlyCompares reports whether an expression reads each of its operands at most once. Most conditions do, and
// counting their cost would take several times as long as evaluating them.
func onlyCompares(tree *cel.Ast) bool {
	return len(ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), func(node ast.NavigableExpr) bool {
		return node.Kind() == ast.ComprehensionKind || (node.Kind() == ast.CallKind && !slices.Contains(comparisons, node.AsCall().FunctionName()))
	})) == 0
}

// bytesPerCost is the rate at which CEL itself charges for reading text.
const bytesPerCost = 10

// scanCosts charges for the scans that CEL counts as one step: measuring a text, and any call on a value
// whose type the schema leaves open.
type scanCosts struct{}

// CallCost returns nil to leave the price to CEL.
func (scanCosts) CallCost(function, overload string, operands []ref.Val, _ ref.Val) *uint64 {
	if overload != "" && function != overloads.Size {
		return nil
	}
	cost := uint64(1)
	for _, operand := range operands {
		switch operand := operand.(type) {
		case types.String:
			cost += uint64(len(operand) / bytesPerCost)
		case traits.Lister:
			if function == operators.In {
				cost += uint64(operand.Size().(types.Int))
			}
		}
	}
	return &cost
}
