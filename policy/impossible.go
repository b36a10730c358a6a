package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// A condition that can never hold is nearly always a slip, and leaves its rule silently switched off.

// impossibility says why a comparison of a reference with a constant is never true, or returns "".
type impossibility func(reference Path, constant ref.Val) string

// neverHolds says why a condition, which may be nil, can never hold. It returns "" if it may.
func (e *expression) neverHolds(test impossibility) string {
	if e == nil {
		return ""
	}
	return e.neverTrue(e.tree.NativeRep().Expr(), test)
}

func (e *expression) neverTrue(node ast.Expr, test impossibility) string {
	for _, v := range e.named {
		if node.AsIdent() == v.name {
			return v.value.neverHolds(test)
		}
	}
	operands := node.AsCall().Args()
	switch node.AsCall().FunctionName() {
	case operators.LogicalAnd:
		return cmp.Or(e.neverTrue(operands[0], test), e.neverTrue(operands[1], test))
	case operators.LogicalOr:
		if e.neverTrue(operands[1], test) != "" {
			return e.neverTrue(operands[0], test)
		}
	case operators.Equals:
		for i, operand := range operands {
			if operand.Kind() == ast.LiteralKind {
				return e.neverEquals(operands[1-i], operand, test)
			}
		}
	case operators.In:
		why := ""
		for _, item := range operands[1].AsList().Elements() {
			if why = e.neverEquals(operands[0], item, test); why == "" {
				break
			}
		}
		return why
	}
	return ""
}

func (e *expression) neverEquals(node, constant ast.Expr, test impossibility) string {
	for _, v := range e.named {
		if node.AsIdent() == v.name {
			return v.value.neverEquals(v.value.tree.NativeRep().Expr(), constant, test)
		}
	}
	reference := referenceOf(node)
	if constant.Kind() != ast.LiteralKind || len(reference) < 2 {
		return ""
	}
	return test(reference, constant.AsLiteral())
}

// checkPresenceTests refuses has() of a fact that may be missing. That fact is null then, so has() is always true.
func (l *language) checkPresenceTests(e *expression) error {
	for _, use := range slices.Concat(e.uses("facts"), e.uses("current")) {
		parent, _ := use.Parent()
		if parent == nil || !parent.AsSelect().IsTestOnly() {
			continue
		}
		if name := parent.AsSelect().FieldName(); slices.Contains(l.mayBeNull, name) {
			return fmt.Errorf("has(%[1]s.%[2]s) is always true; write %[1]s.%[2]s != null", use.AsIdent(), name)
		}
	}
	return nil
}

// optionalFacts names those that have `missing: ok`.
func (a *action) optionalFacts() []string {
	return slices.DeleteFunc(sortedKeys(a.Facts), func(name string) bool { return a.Facts[name].Missing != missingOK })
}

// factIsNeverNull is the impossibility of testing for a fact's absence, when that would deny the proposal.
func (a *action) factIsNeverNull(reference Path, constant ref.Val) string {
	ofFact := len(reference) == 2 && (reference[0] == "facts" || reference[0] == "current")
	if !ofFact || constant != types.NullValue {
		return ""
	}
	if f := a.Facts[reference[1]]; f == nil || f.Missing == missingOK {
		return ""
	}
	return fmt.Sprintf("%s is null only if it has `missing: ok`", strings.Join(reference, "."))
}

// valueIsNotInEnum is the impossibility of an argument having a value that its schema refuses.
func (a *action) valueIsNotInEnum(reference Path, constant ref.Val) string {
	text, isText := constant.(types.String)
	if reference[0] != "args" || !isText {
		return ""
	}
	argument := a.schema.shape
	for _, name := range reference[1:] {
		argument = argument.field(name)
	}
	if argument == nil {
		return ""
	}
	for _, part := range argument.parts {
		if part.Enum != nil && !slices.Contains(part.Enum.Values, any(string(text))) {
			return fmt.Sprintf("%s is one of %s, and never %q",
				strings.Join(reference, "."), mustCanonical(part.Enum.Values), string(text))
		}
	}
	return ""
}

// impossibleConditions finds the rules and limits whose `when` can never hold for any action that they cover.
func (p *Policy) impossibleConditions(testFor func(*action) impossibility) []*impossibleRule {
	var found []*impossibleRule
	possible := map[*rule]bool{}
	for _, name := range sortedKeys(p.actions) {
		a := p.actions[name]
		rules := slices.Clone(a.rules)
		for _, l := range a.limits {
			rules = append(rules, l.over)
		}
		for _, r := range rules {
			why := r.when.neverHolds(testFor(a))
			isListed := func(other *impossibleRule) bool { return other.rule == r.rule }
			if why == "" {
				possible[r.rule] = true
			} else if !slices.ContainsFunc(found, isListed) {
				found = append(found, &impossibleRule{r.rule, why})
			}
		}
	}
	return slices.DeleteFunc(found, func(r *impossibleRule) bool { return possible[r.rule] })
}

type impossibleRule struct {
	*rule
	why string
}

const neverHoldsFormat = "can never hold: %s"

// checkAbsenceTests refuses a condition that waits for a fact to be missing, where that would deny instead.
func (p *Policy) checkAbsenceTests() {
	for _, r := range p.impossibleConditions(func(a *action) impossibility { return a.factIsNeverNull }) {
		r.At.Key("when").Faultf(neverHoldsFormat, r.why)
	}
	for _, a := range p.actions {
		if a.Undo == nil {
			continue
		}
		if why := a.Undo.unchanged.neverHolds(a.factIsNeverNull); why != "" {
			a.Undo.At.Key("unchanged").Faultf(neverHoldsFormat, why)
		}
	}
}

// misspeltValues finds the conditions that wait for a value which the schema refuses.
func (p *Policy) misspeltValues() (faults []yamlfile.Fault) {
	for _, r := range p.impossibleConditions(func(a *action) impossibility { return a.valueIsNotInEnum }) {
		faults = append(faults, r.At.Key("when").Describef(neverHoldsFormat, r.why))
	}
	return faults
}
