package policy

import (
	"bytes"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"io"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	// maxNumberLength bounds the work of comparing numbers exactly.
	maxNumberLength = 400
	// maxNesting bounds the depth of JSON, and of any walk through a recursive schema.
	maxNesting = 64
	// maxContainers bounds the objects and lists in arguments. An object of five bytes takes hundreds in memory.
	maxContainers = 100_000
)

// Canonicalize returns the RFC 8785 form of a JSON text, except that an integer is never rounded.
func Canonicalize(text []byte) (jsontext.Value, error) {
	value := jsontext.Value(bytes.Clone(text))
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false))
	return value, err
}

// CheckJSON refuses anything but one JSON value with no repeated name, that nests no deeper than 64.
// Its error says where, and quotes no value.
func CheckJSON(text []byte) error {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text))
	for first := true; first || decoder.StackDepth() > 0; first = false {
		_, err := decoder.ReadToken()
		syntax, _ := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case errors.Is(err, jsontext.ErrDuplicateName):
			return fmt.Errorf("the key %.200s is repeated", syntax.JSONPointer)
		case syntax != nil && !errors.Is(err, io.ErrUnexpectedEOF):
			return fmt.Errorf("it is not valid JSON in UTF-8 at byte %d", syntax.ByteOffset)
		case err != nil:
			return errors.New("it is empty or cut short")
		case decoder.StackDepth() > maxNesting:
			return fmt.Errorf("it nests deeper than %d levels", maxNesting)
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return errors.New("there is extra text after the JSON value")
	}
	return nil
}

// checkContainerCount refuses valid JSON that has too many objects and lists.
func checkContainerCount(text []byte) error {
	if bytes.Count(text, []byte("{"))+bytes.Count(text, []byte("[")) <= maxContainers {
		return nil
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	containers := 0
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		if token.Kind() == '{' || token.Kind() == '[' {
			containers++
		}
	}
	if containers > maxContainers {
		return Invalid("args", fmt.Sprintf("hold more than %d objects and lists; send fewer", maxContainers))
	}
	return nil
}

// exactNumbers keeps every digit of a number that is held in an `any`, in both directions.
var exactNumbers = json.JoinOptions(
	json.WithMarshalers(json.MarshalToFunc(func(enc *jsontext.Encoder, n stdjson.Number) error {
		return enc.WriteValue(jsontext.Value(n))
	})),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(dec *jsontext.Decoder, target *any) error {
		if dec.PeekKind() != '0' {
			return errors.ErrUnsupported
		}
		literal, err := dec.ReadValue()
		*target = stdjson.Number(literal)
		return err
	})),
)

func canonical(value any) (jsontext.Value, error) {
	text, err := json.Marshal(value, exactNumbers)
	if err != nil {
		return nil, err
	}
	return Canonicalize(text)
}

// mustCanonical is for values that were themselves read from valid JSON or YAML.
func mustCanonical(value any) jsontext.Value {
	text, err := canonical(value)
	if err != nil {
		panic(fmt.Sprintf("policy: a parsed value cannot be written as JSON: %v", err))
	}
	return text
}

// decodeTree reads JSON into maps, slices and [stdjson.Number]s.
func decodeTree(text []byte) (any, error) {
	var tree any
	err := json.Unmarshal(text, &tree, exactNumbers)
	return tree, err
}

// findInexactNumber returns the path of a number, in valid JSON, whose canonical form would have another value.
func findInexactNumber(text []byte) (path []string, found bool) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return nil, false
		}
		if token.Kind() == '0' && !survivesCanonicalForm(token.String()) {
			return slices.Collect(decoder.StackPointer().Tokens()), true
		}
	}
}

func survivesCanonicalForm(literal string) bool {
	if len(literal) > maxNumberLength {
		return false
	}
	if !strings.ContainsAny(literal, ".eE") {
		return true
	}
	rounded, err := strconv.ParseFloat(literal, 64)
	if err != nil {
		return false
	}
	if rounded == 0 { // also keeps a huge exponent away from big.Rat
		mantissa, _, _ := strings.Cut(strings.ToLower(literal), "e")
		return !strings.ContainsAny(mantissa, "123456789")
	}
	if strconv.FormatFloat(rounded, 'f', -1, 64) == literal {
		return true
	}
	written, _ := new(big.Rat).SetString(literal)
	kept, _ := new(big.Rat).SetString(strconv.FormatFloat(rounded, 'g', -1, 64))
	return written != nil && written.Cmp(kept) == 0
}
