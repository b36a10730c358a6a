package policy

import (
	"cmp"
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

// These keep an error short, however long the request is.
const (
	maxFieldFaults = 20
	maxFieldName   = 100
)

// FieldFault is one thing wrong with a request. It never quotes a value, which might be a secret.
type FieldFault struct {
	Field   string // such as args.to[1]
	Problem string // continues a sentence that starts with the field's name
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

func invalidf(field, format string, args ...any) error {
	return Invalid(field, fmt.Sprintf(format, args...))
}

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

// mainViolations returns the violations that are worth reporting, without their causes. There is at least one.
func mainViolations(root *jsonschema.ValidationError) violations {
	found := appendLeaves(nil, root)
	// When a subschema fails, all its properties count as unevaluated, even the valid ones. Leave those errors out.
	if others := slices.DeleteFunc(slices.Clone(found), isUnevaluated); len(others) > 0 {
		found = others
	}
	if len(found) > maxFieldFaults {
		slices.SortStableFunc(found, func(a, b *jsonschema.ValidationError) int {
			return slices.Compare(a.InstanceLocation, b.InstanceLocation)
		})
		found = slices.Clone(found[:maxFieldFaults])
	}
	for _, violation := range found {
		violation.Causes = nil
	}
	return found
}

// schemaFaults rewords the validator's violations, whose own messages quote the values.
func schemaFaults(found violations) error {
	var faults []FieldFault
	for _, violation := range found {
		faults = appendFaults(faults, violation)
	}
	slices.SortFunc(faults, func(a, b FieldFault) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Problem, b.Problem))
	})
	faults = slices.Compact(faults)
	return &InvalidError{faults[:min(len(faults), maxFieldFaults)]}
}

// appendLeaves flattens a tree of violations, leaving out the nodes that only group others.
func appendLeaves(found violations, violation *jsonschema.ValidationError) violations {
	switch violation.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for i, cause := range violation.Causes {
			if i == 0 || cause != violation.Causes[i-1] { // past its limit, a guard repeats its last error
				found = appendLeaves(found, cause)
			}
		}
		return found
	default:
		return append(found, violation)
	}
}

func isUnevaluated(violation *jsonschema.ValidationError) bool {
	return strings.HasSuffix(violation.SchemaURL, "/unevaluatedProperties")
}

func appendFaults(faults []FieldFault, violation *jsonschema.ValidationError) []FieldFault {
	field := argumentField(violation.InstanceLocation)
	switch k := violation.ErrorKind.(type) {
	case *kind.Required:
		for _, name := range k.Missing {
			faults = append(faults, FieldFault{field + member(name), "is required"})
		}
	case *kind.AdditionalProperties:
		for _, name := range sorted(k.Properties)[:min(len(k.Properties), maxFieldFaults)] {
			faults = append(faults, FieldFault{field + member(name), notInSchema})
		}
	default:
		faults = append(faults, FieldFault{field, problem(k)})
	}
	return faults
}

const notInSchema = "is not allowed by the action's schema"

var english = message.NewPrinter(textlanguage.English)

func problem(violation jsonschema.ErrorKind) string {
	switch k := violation.(type) {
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
