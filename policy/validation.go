package policy

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

const (
	// A validation may take baseSteps, and stepsPerByte more for each byte of the arguments.
	baseSteps    = 500_000
	stepsPerByte = 2
	// worthRemembering is the number of steps from which an outcome is kept. Cheaper ones are worked out again.
	worthRemembering = 32
)

// validation bounds the work of the jsonschema library, which has no limits of its own: it checks a value again
// for each branch that leads to it, keeps every error, and cannot be stopped. So the library is given a copy of
// the schema, in which a guard stands before each subschema. The guards count steps, remember outcomes and drop
// surplus errors.
//
// A validation serves one caller at a time.
type validation struct {
	root *subschema
	validationRun
}

// validationRun is the state of one call of [validation.run].
type validationRun struct {
	ctx       context.Context
	stepsLeft int
	outcomes  map[application]violations
	// failures are those among the children of the value that is being checked.
	failures map[*childGuard]failedChildren
}

// violations are the faults of a value, with locations relative to it. There are none if it is valid.
type violations = []*jsonschema.ValidationError

// application is a schema and the identity of a value.
type application struct {
	schema *subschema
	value  any
}

type failedChildren struct {
	violations int
	last       *jsonschema.ValidationError
}

func newValidation(root *jsonschema.Schema) *validation {
	v := &validation{}
	v.root = (&guardedCopier{v, map[*jsonschema.Schema]*subschema{}}).copy(root)
	return v
}

// run checks arguments of that many bytes. The error is an [*InvalidError], or that of the context.
func (v *validation) run(ctx context.Context, args any, size int) error {
	limit := baseSteps + stepsPerByte*size
	v.validationRun = validationRun{ctx: ctx, stepsLeft: limit, outcomes: map[application]violations{}}
	defer func() { v.validationRun = validationRun{} }()

	found := v.check(v.root, args)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case v.stepsLeft < 0:
		return invalidf("args", "take more than %d steps to check against the schema "+
			"(the limit is %d, plus %d for each byte); send fewer or simpler values",
			limit, baseSteps, stepsPerByte)
	case len(found) > 0:
		return schemaFaults(found)
	default:
		return nil
	}
}

// spend reports whether the work may go ahead. Once it may not, every guard passes its value unchecked, so that
// the library returns quickly, and run discards the outcome.
func (v *validation) spend(steps int) bool {
	v.stepsLeft -= steps
	if v.ctx.Err() != nil {
		v.stepsLeft = -1
	}
	return v.stepsLeft >= 0
}

func (v *validation) admit(s *subschema, value any) bool {
	return v.stepsLeft >= 0 && v.spend(s.steps(value))
}

// check applies a schema to a value. The outcome depends on nothing else, so it can be remembered.
func (v *validation) check(s *subschema, value any) violations {
	key := application{s, identity(value)}
	if found, known := v.outcomes[key]; known {
		v.spend(1 + textSteps(value))
		return found
	}
	before := v.stepsLeft
	if !v.admit(s, value) {
		return nil
	}

	outer := v.failures
	v.failures = nil
	var found violations
	if root, failed := errors.AsType[*jsonschema.ValidationError](s.Validate(value)); failed {
		found = mainViolations(root)
	}
	v.failures = outer

	if before-v.stepsLeft >= worthRemembering {
		v.outcomes[key] = found
	}
	return found
}

// identity returns a key that only equal values share: a scalar itself, or the address of an object or a list.
func identity(value any) any {
	switch value := value.(type) {
	case map[string]any:
		return reflect.ValueOf(value).UnsafePointer()
	case []any:
		if len(value) == 0 {
			return [0]any{}
		}
		return &value[0]
	default:
		return value
	}
}

// partGuard stands before a schema of the same value, such as a branch of oneOf.
type partGuard struct {
	*validation
	schema *subschema
}

func (g *partGuard) Validate(ctx *jsonschema.ValidatorContext, value any) {
	if g.admit(g.schema, value) {
		ctx.AddErr(ctx.Validate(&g.schema.Schema, value, nil))
	}
}

// childGuard stands before the schema of a property or an item that the library goes through.
type childGuard struct {
	*validation
	schema *subschema
	// mayFail is set for `contains`, where a child that fails does not make its parent fail.
	mayFail bool
}

func (g *childGuard) Validate(ctx *jsonschema.ValidatorContext, value any) {
	if g.stepsLeft < 0 {
		return
	}
	earlier := g.failures[g]
	enough := earlier.violations >= maxFieldFaults
	if enough && !g.mayFail { // the parent has failed, whatever this child is
		g.spend(1)
		ctx.AddErr(earlier.last)
		return
	}
	found := g.check(g.schema, value)
	switch {
	case len(found) == 0:
	case enough:
		ctx.AddErr(earlier.last)
	default:
		failure := g.locate(found, ctx.ValueLocation())
		if g.failures == nil {
			g.failures = map[*childGuard]failedChildren{}
		}
		g.failures[g] = failedChildren{earlier.violations + len(found), failure}
		ctx.AddErr(failure)
	}
}

// itemsGuard takes the place of `items`, so that checking a long list stops once it has enough faults.
type itemsGuard struct {
	*validation
	schema *subschema
	first  int // the items before it belong to `prefixItems`
}

func (g *itemsGuard) Validate(ctx *jsonschema.ValidatorContext, value any) {
	items, _ := value.([]any)
	faults := 0
	for i := g.first; i < len(items) && faults < maxFieldFaults && g.stepsLeft >= 0; i++ {
		if found := g.check(g.schema, items[i]); len(found) > 0 {
			faults += len(found)
			ctx.AddErr(g.locate(found, slices.Concat(ctx.ValueLocation(), []string{strconv.Itoa(i)})))
		}
	}
}

// locate groups copies of a child's violations, with their locations made relative to its parent.
func (v *validation) locate(found violations, child []string) *jsonschema.ValidationError {
	group := &jsonschema.ValidationError{ErrorKind: &kind.Group{}}
	for _, violation := range found {
		located := *violation
		located.InstanceLocation = slices.Concat(child, violation.InstanceLocation)
		group.Causes = append(group.Causes, &located)
		v.spend(1 + len(located.InstanceLocation)/entriesPerStep)
	}
	return group
}
