package policy

import (
	"errors"
	"maps"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Facts have no schema, and any step of a path may pass through a list. So CEL's checker cannot tell whether an
// expression reads a field that is not kept. This file does, by following selections and loops.

// keptChecker maps each variable that holds a part of the facts to what is kept of that part.
type keptChecker map[string]selection

// check returns what is kept of the node's value. That is nil if it is whole, or is not known to come from a fact.
func (c keptChecker) check(node ast.NavigableExpr) (selection, error) {
	children := node.Children()
	switch {
	case node.Kind() == ast.IdentKind:
		return c[node.AsIdent()], nil
	case node.Kind() == ast.ComprehensionKind:
		return nil, c.checkLoop(node.AsComprehension(), children)
	}

	var operand selection
	for i, child := range children {
		kept, err := c.check(child)
		if err != nil {
			return nil, err
		}
		if i == 0 {
			operand = kept
		}
	}
	switch {
	case node.Kind() == ast.SelectKind:
		return operand.field(node.AsSelect().FieldName())
	case node.Kind() != ast.CallKind || !selectors[node.AsCall().FunctionName()]:
		return nil, nil
	case children[1].Type().IsExactType(cel.IntType):
		return operand, nil
	}
	if name, isName := children[1].AsLiteral().(types.String); isName {
		return operand.field(string(name))
	}
	return nil, nil
}

// checkLoop takes the loop's children, of which the first is the list that it runs over.
func (c keptChecker) checkLoop(loop ast.ComprehensionExpr, children []ast.NavigableExpr) error {
	items, err := c.check(children[0])
	if err != nil {
		return err
	}
	inner := maps.Clone(c)
	delete(inner, loop.AccuVar())
	inner[loop.IterVar()] = items
	if loop.HasIterVar2() { // what those two hold depends on whether it is a list
		delete(inner, loop.IterVar())
		delete(inner, loop.IterVar2())
	}
	for _, child := range children[1:] {
		if _, err := inner.check(child); err != nil {
			return err
		}
	}
	return nil
}

func (s selection) field(name string) (selection, error) {
	inner, kept := s[name]
	if s != nil && !kept {
		return nil, errors.New(yamlfile.Unknown("kept field", name, sortedKeys(s)))
	}
	return inner, nil
}
