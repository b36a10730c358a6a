package policy

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Currency is an ISO 4217 code in upper case. The zero value is for a number that is not money.
type Currency string

// Format writes minor units as money: 125000 is "$1,250.00". Without a currency it gives the digits.
func (c Currency) Format(minorUnits int64) string {
	if text, err := formatMoney(minorUnits, string(c)); err == nil {
		return text
	}
	return strconv.FormatInt(minorUnits, 10)
}

// Reading says that an argument or a fact is money. If its path goes through lists, it applies to every item.
type Reading struct {
	Path Path `json:"path"`
	// Text is the proposal's own value, formatted. It is empty unless the path leads to one amount.
	Text   string `json:"text,omitzero"`
	OfFact bool   `json:"of_fact,omitzero"`
	// Currency is empty in older proposals, which have only Text.
	Currency Currency `json:"currency,omitzero"`
}

// Format writes a JSON value at the reading's path as money. It returns "" unless that is a whole number.
// A reading without a currency knows only its own proposal's value, and must not be given another.
func (r Reading) Format(value string) string {
	minorUnits, err := strconv.ParseInt(value, 10, 64)
	switch {
	case err != nil:
		return ""
	case r.Currency == "":
		return r.Text
	default:
		return r.Currency.Format(minorUnits)
	}
}

// Readings say which parts of a proposal, or of one value, are money.
type Readings []Reading

// At returns the reading of the argument or the fact at the path. It is zero if that is not money.
func (all Readings) At(path Path, ofFact bool) Reading {
	for _, r := range all {
		if r.OfFact == ofFact && slices.Equal(r.Path, path) {
			return r
		}
	}
	return Reading{}
}

// Within returns the readings of one argument or fact, with paths that start from its value.
func (all Readings) Within(path Path, ofFact bool) (within Readings) {
	for _, r := range all {
		if r.OfFact != ofFact || !r.Path.startsWith(path) {
			continue
		}
		inner := Reading{Path: r.Path[len(path):], Currency: r.Currency}
		if r.Currency == "" {
			inner.Text = r.Text
		}
		within = append(within, inner)
	}
	return within
}

func (p Path) startsWith(prefix Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// Rewrite returns a JSON value as text for people, with each amount replaced by what write makes of it.
// The readings are those [Readings.Within] the value.
func (all Readings) Rewrite(value jsontext.Value, write func(money, exact string) string) string {
	if len(all) == 0 {
		return string(value)
	}
	var text strings.Builder
	copied := 0
	decoder := jsontext.NewDecoder(bytes.NewReader(value))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return text.String() + string(value[copied:])
		}
		if token.Kind() != '0' {
			continue
		}
		exact := token.String()
		if money := all.At(pathOfLastToken(decoder), false).Format(exact); money != "" {
			end := int(decoder.InputOffset())
			text.Write(value[copied : end-len(exact)])
			text.WriteString(write(money, exact))
			copied = end
		}
	}
}

func pathOfLastToken(decoder *jsontext.Decoder) (path Path) {
	for i, step := range slices.Collect(decoder.StackPointer().Tokens()) {
		if container, _ := decoder.StackIndex(i + 1); container == '{' {
			path = append(path, step)
		}
	}
	return path
}

// EditReadings say what is money on each side of an edit. The sides can be in different currencies.
type EditReadings struct {
	Before Readings `json:"before,omitempty"`
	After  Readings `json:"after,omitempty"`
}

// IsZero reports whether neither side has money in it.
func (r EditReadings) IsZero() bool { return len(r.Before) == 0 && len(r.After) == 0 }

// WithReadings returns the edit of an argument or a fact with its currencies, which it takes from the readings of
// the proposals before and after it.
func (e Edit) WithReadings(before, after Readings, ofFact bool) Edit {
	e.Readings = EditReadings{Before: before.Within(e.Path, ofFact), After: after.Within(e.Path, ofFact)}
	return e
}
