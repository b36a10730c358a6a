package policy

import (
	"context"
	"fmt"
	"math"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

const (
	// maxCost bounds one evaluation. An iteration of a loop costs about five, and searching a list or a text costs
	// in proportion to its length. Unlike other errors, running out is not ignored by || or &&.
	maxCost = 5_000_000
	// maxTotalCost bounds all the evaluations that lead to one verdict.
	maxTotalCost = 20_000_000
	// All evaluations may write baseOutput bytes, and outputPerByte more for each byte of JSON that they are given.
	baseOutput    = 1 << 20
	outputPerByte = 8
)

var (
	errTooCostly      = fmt.Errorf("it takes too many steps: the limit is %d for one expression", maxCost)
	errTotalTooCostly = fmt.Errorf("it takes too many steps: the limit is %d for all expressions of a proposal",
		maxTotalCost)
	errTooMuchOutput = fmt.Errorf("it writes too much: the limit is %d bytes, plus %d for each byte of input",
		baseOutput, outputPerByte)
)

// budget is what the expressions of a proposal may still use. A scope holds it by value, so each copy of a draft's
// scope starts from what drafting left, and judging a draft twice gives the same verdict.
type budget struct {
	ctx    context.Context
	cost   uint64
	output int
	// exceeded is the last limit that was exceeded, for callers that carry on after an error.
	exceeded error
}

func newBudget(ctx context.Context, input int) budget {
	return budget{ctx: ctx, cost: maxTotalCost, output: baseOutput + outputPerByte*input}
}

// write takes bytes from the output that is left.
func (b *budget) write(size int) error {
	if size > b.output {
		b.output = 0
		b.exceeded = errTooMuchOutput
		return errTooMuchOutput
	}
	b.output -= size
	return b.ctx.Err()
}

// The fixed size of a value in bytes, not counting its text and its children.
const (
	scalarSize    = 4
	containerSize = 32
)

// sizeOf estimates the bytes that a value takes once it is written out. A list can hold one large value many times
// at no cost, so the count stops soon after it passes the limit.
func sizeOf(value ref.Val, limit int) int {
	switch value := value.(type) {
	case types.String:
		return scalarSize + len(value)
	case types.Bytes:
		return scalarSize + len(value)
	case hugeNumber:
		return scalarSize + len(value.digits) + value.zeros
	case types.Double: // it is written without an exponent
		_, exponent := math.Frexp(float64(value))
		return scalarSize + max(exponent, -exponent)/3
	case *types.Optional:
		if value.HasValue() {
			return sizeOf(value.GetValue(), limit)
		}
	case traits.Iterable:
		size := containerSize
		object, isObject := value.(traits.Mapper)
		for each := value.Iterator(); size <= limit && each.HasNext() == types.True; {
			next := each.Next()
			size += sizeOf(next, limit-size)
			if isObject {
				size += sizeOf(object.Get(next), limit-size)
			}
		}
		return size
	}
	return scalarSize
}
