package policy

import (
	"math/bits"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// These are the prices of the functions that [extensions] adds.

// sortByKeys is the function that `sortBy` expands to.
const sortByKeys = "@sortByAssociatedKeys"

const (
	// itemCost is the price of one item of a new list.
	itemCost = 16 / newBytesPerCost
	// entryCost is the price of one entry of a new map.
	entryCost = 128 / newBytesPerCost
)

// priceEach adds up the prices of a list's items, or of a map's keys, until they pass the limit.
func priceEach(values ref.Val, limit int, priceOf func(item ref.Val, limit int) int) int {
	iterable, ok := values.(traits.Iterable)
	if !ok {
		return 0
	}
	total := 0
	for each := iterable.Iterator(); total <= limit && each.HasNext() == types.True; {
		total += max(1, priceOf(each.Next(), limit-total))
	}
	return total
}

// scanPrice is for a function that reads each number of a list once.
func scanPrice(operands []ref.Val, _ int) int { return lengthOf(operands[0]) }

func rangePrice(operands []ref.Val, limit int) int {
	count, _ := operands[0].(types.Int)
	return itemCost * int(max(0, min(count, types.Int(limit))))
}

func slicePrice(operands []ref.Val, _ int) int {
	start, _ := operands[1].(types.Int)
	end, _ := operands[2].(types.Int)
	return itemCost * int(max(0, min(end-start, types.Int(lengthOf(operands[0])))))
}

// reversePrice is for a list or a text.
func reversePrice(operands []ref.Val, _ int) int {
	text := textLength(operands[0])
	return 1 + itemCost*lengthOf(operands[0]) + text/bytesPerCost + text/newBytesPerCost
}

func flattenPrice(operands []ref.Val, limit int) int {
	depth := types.Int(1)
	if len(operands) > 1 {
		depth, _ = operands[1].(types.Int)
	}
	return nestedPrice(operands[0], depth, limit)
}

// nestedPrice charges for the items of a list, and for those of the lists in it, down to that depth.
func nestedPrice(list ref.Val, depth types.Int, limit int) int {
	return priceEach(list, limit, func(item ref.Val, limit int) int {
		if depth <= 0 || lengthOf(item) == 0 {
			return itemCost
		}
		return itemCost + nestedPrice(item, depth-1, limit-itemCost)
	})
}

// sortPrice charges for the keys, which are the last operand. Each is compared about log n times.
func sortPrice(operands []ref.Val, limit int) int {
	keys := operands[len(operands)-1]
	rounds := bits.Len(uint(lengthOf(keys)))
	return priceEach(keys, limit, func(key ref.Val, _ int) int {
		return 2*itemCost + rounds*(itemCost+textLength(key)/bytesPerComparison)
	})
}

// searchesPrice is the price of looking for each of the sought items in the list.
func searchesPrice(sought, list ref.Val, limit int) int {
	return priceEach(sought, limit, func(item ref.Val, limit int) int {
		return membershipPrice([]ref.Val{item, list}, limit)
	})
}

func distinctPrice(operands []ref.Val, limit int) int {
	return searchesPrice(operands[0], operands[0], limit)
}

func firstInSecondPrice(operands []ref.Val, limit int) int {
	return searchesPrice(operands[0], operands[1], limit)
}

func secondInFirstPrice(operands []ref.Val, limit int) int {
	return searchesPrice(operands[1], operands[0], limit)
}

func equivalencePrice(operands []ref.Val, limit int) int {
	return firstInSecondPrice(operands, limit) + secondInFirstPrice(operands, limit)
}

// insertPrice is for a step of `transformMap`, which adds a key and its value, or of `transformMapEntry`, which adds
// the entries of a map. At each step CEL lists the keys so far, to check their type.
func insertPrice(operands []ref.Val, limit int) int {
	entryPrice := func(key ref.Val, _ int) int { return entryCost + textLength(key)/bytesPerCost }
	listing := 0
	if built, ok := operands[0].(traits.Mapper); ok {
		listing = itemCost * int(built.Size().(types.Int))
	}
	if len(operands) == 3 {
		return listing + entryPrice(operands[1], limit)
	}
	return listing + priceEach(operands[1], limit, entryPrice)
}
