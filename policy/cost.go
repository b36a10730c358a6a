package policy

import (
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
