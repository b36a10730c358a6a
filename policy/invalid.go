package policy

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	textlanguage "golang.org/x/text/language"
	"golang.org/x/text/message"
)

// An error stays short, however long the request.
const (
	maxFieldFaults = 20
	maxFieldName   = 100
)

// FieldFault is one thing wrong with a request. It never quotes a value, which might be a secret.
type FieldFault struct {
	Field   string // such as args.to[1]
	Problem string // reads on from the field's name
}

// InvalidError means that a request cannot become a proposal.
type InvalidError struct{ Faults []FieldFault }

func (e *InvalidError) Error() string {
	sentences := make([]string, len(e.Faults))
	for i, fault := range e.Faults {
		sentences[i] = fault.Field + " " + fault.Problem
	}
	return strings.Join(sentences, "; ")
}

// Invalid returns an [*InvalidError] about one field.
func Invalid(field, problem string) error { return &InvalidError{[]FieldFault{{field, problem}}} }

func argumentField(path []string) string {
	var field strings.Builder
	field.WriteString("args")
	for _, step := range path {
		if _, err := strconv.ParseUint(step, 10, 32); err == nil {
			field.WriteString("[" + step + "]")
		} else {
			field.WriteString(member(step))
		}
	}
	return field.String()
}

func member(name string) string { return fmt.Sprintf(".%.*s", maxFieldName, name) }

// schemaFaults rewords the validator's findings, whose own messages quote the values.
func schemaFaults(err error) error {
	root, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	// A part of a schema that fails vouches for none of its properties, so the sound ones look unknown too.
	findings := leaves(root)
	if firm := slices.DeleteFunc(slices.Clone(findings), isUnevaluated); len(firm) > 0 {
		findings = firm
	}
	var faults []FieldFault
	for _, finding := range findings {
		faults = appendFaults(faults, finding)
	}
	slices.SortFunc(faults, func(a, b FieldFault) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Problem, b.Problem))
	})
	faults = slices.Compact(faults)
	return &InvalidError{faults[:min(len(faults), maxFieldFaults)]}
}

// leaves returns the findings that do more than group others.
func leaves(finding *jsonschema.ValidationError) []*jsonschema.ValidationError {
	switch finding.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		var found []*jsonschema.ValidationError
		for _, cause := range finding.Causes {
			found = append(found, leaves(cause)...)
		}
		return found
	default:
		return []*jsonschema.ValidationError{finding}
	}
}

func isUnevaluated(finding *jsonschema.ValidationError) bool {
	return strings.HasSuffix(finding.SchemaURL, "/unevaluatedProperties")
}

func appendFaults(faults []FieldFault, finding *jsonschema.ValidationError) []FieldFault {
	field := argumentField(finding.InstanceLocation)
	switch k := finding.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			faults = append(faults, FieldFault{field + member(name), "is required"})
		}
	case *kind.AdditionalProperties:
		for _, name := range k.Properties {
			faults = append(faults, FieldFault{field + member(name), notInSchema})
		}
	default:
		faults = append(faults, FieldFault{field, problem(k)})
	}
	return faults
}

const notInSchema = "is not allowed by the action's schema"

var english = message.NewPrinter(textlanguage.English)

func problem(finding jsonschema.ErrorKind) string {
	switch k := finding.(type) {
	case *kind.FalseSchema:
		return notInSchema
	case *kind.Type:
		return "must be of type " + strings.Join(k.Want, " or ") + ", not " + k.Got
	case *kind.Enum:
		return "must be one of " + string(mustCanonical(k.Want))
	case *kind.Const:
		return "must be " + string(mustCanonical(k.Want))
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.Format:
		return "must be one valid " + k.Want + " value"
	case *kind.ContentEncoding:
		return "must be encoded in " + k.Want
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.MinLength, *kind.MaxLength, *kind.MinItems, *kind.MaxItems, *kind.MinProperties, *kind.MaxProperties,
		*kind.UniqueItems, *kind.DependentRequired: // these only quote counts and names
		return "does not fit the schema (" + k.LocalizedString(english) + ")"
	default:
		return "does not fit the schema (" + cmp.Or(strings.Join(k.KeywordPath(), "."), "not") + ")"
	}
}

func decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}
