package policy

import (
	stdjson "encoding/json"
	"errors"
	"math"
	"math/big"
	"reflect"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// celValue copies a JSON tree into the Go types that CEL expects for this shape.
func (s *shape) celValue(value any) any {
	switch value := value.(type) {
	case stdjson.Number:
		return celNumber(value, s != nil && s.kind == "number")
	case []any:
		return mapChildren(value, func(_ string, item any) any { return s.item().celValue(item) })
	default:
		return mapChildren(value, func(name string, field any) any { return s.field(name).celValue(field) })
	}
}

// celNumber never rounds: a whole number that a double cannot hold stays whole.
func celNumber(n stdjson.Number, asDouble bool) any {
	double, _ := n.Float64()
	small := math.Abs(double) < 1<<53
	if small && asDouble {
		return double
	}
	if whole, err := n.Int64(); err == nil {
		return whole
	}
	if small {
		return double
	}
	text := n.String()
	// A target can answer 1e999999, which is kept as it is written.
	if len(text) <= maxNumberLength && !math.IsInf(double, 0) {
		exact, _ := new(big.Rat).SetString(text)
		text = exact.RatString()
	}
	digits := strings.TrimRight(text, "0")
	return hugeNumber{strings.Clone(digits), len(text) - len(digits)}
}

// hugeNumber is a whole number past 64 bits. It can be shown and tested for equality, and any other use fails.
// It cannot simply be an error value, because CEL skips errors when it compares lists and maps.
type hugeNumber struct {
	digits string
	zeros  int // trailing zeros are counted and not stored, so that 1e308 stays small
}

func (n hugeNumber) String() string { return n.digits + strings.Repeat("0", n.zeros) }

var (
	hugeNumberType = types.NewOpaqueType("huge number").WithTraits(traits.ComparerType)
	errHugeNumber  = errors.New("a number is too large to compute with")
)

func (n hugeNumber) Type() ref.Type                            { return hugeNumberType }
func (n hugeNumber) Value() any                                { return n.String() }
func (n hugeNumber) Equal(other ref.Val) ref.Val               { return types.Bool(other == n) }
func (n hugeNumber) Compare(ref.Val) ref.Val                   { return types.WrapErr(errHugeNumber) }
func (n hugeNumber) ConvertToNative(reflect.Type) (any, error) { return nil, errHugeNumber }

func (n hugeNumber) ConvertToType(to ref.Type) ref.Val {
	if to == types.StringType {
		return types.String(n.String())
	}
	return types.WrapErr(errHugeNumber)
}
