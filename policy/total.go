package policy

import (
	"bytes"
	"math/big"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Total is the sum of one argument that is money, in one currency.
type Total struct {
	Path     Path
	currency Currency
	sum      *big.Int
}

// String writes the sum as money.
func (t Total) String() string {
	if !t.sum.IsInt64() {
		return t.sum.String() + " minor units of " + string(t.currency)
	}
	return t.currency.Format(t.sum.Int64())
}

// Totals add up the money in several proposals. Each argument and each currency has its own.
type Totals []Total

// Add counts the amounts in a proposal's arguments, apart from secret ones.
func (all *Totals) Add(args jsontext.Value, wording Wording) {
	decoder := jsontext.NewDecoder(bytes.NewReader(wording.Secrets.Mask(args)))
	for len(wording.Readings) > 0 {
		token, err := decoder.ReadToken()
		if err != nil {
			return
		}
		if token.Kind() != '0' {
			continue
		}
		reading := wording.Readings.At(pathOfLastToken(decoder), false)
		if amount, isWhole := new(big.Int).SetString(token.String(), 10); isWhole && reading.Currency != "" {
			all.add(reading, amount)
		}
	}
}

func (all *Totals) add(reading Reading, amount *big.Int) {
	for _, total := range *all {
		if total.currency == reading.Currency && slices.Equal(total.Path, reading.Path) {
			total.sum.Add(total.sum, amount)
			return
		}
	}
	*all = append(*all, Total{reading.Path, reading.Currency, amount})
}
