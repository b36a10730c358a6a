package policy

import (
	"encoding/base64"
	stdjson "encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// value is JSON that a policy builds: maps and lists as written, with CEL at the leaves.
type value struct {
	fields map[string]*value
	items  []*value
	leaf   *expression
	// reference is set for a leaf that is only a path, such as args.a.b. It is copied, and so keeps every digit.
	reference Path
}

// compileValue returns nil if there is no such key.
func compileValue(at yamlfile.Place, compile func(string) (*expression, error)) *value {
	v := &value{}
	switch {
	case !at.Exists():
		return nil
	case at.IsMap():
		v.fields = map[string]*value{}
		for _, entry := range at.Entries() {
			v.fields[entry.Key] = compileValue(entry.Place, compile)
		}
	case at.IsList():
		for _, item := range at.Items() {
			v.items = append(v.items, compileValue(item, compile))
		}
	default:
		source, ok := at.Text()
		var err error
		if v.leaf, err = compile(source); err == nil {
			v.reference = referenceOf(v.leaf.tree.NativeRep().Expr())
		} else if ok {
			at.Faultf(`%v (values here are CEL, so fixed text is written '"text"')`, err)
		}
	}
	return v
}

// expressions returns those at its leaves.
func (v *value) expressions() []*expression {
	if v.leaf != nil {
		return []*expression{v.leaf}
	}
	var expressions []*expression
	for _, field := range v.fields {
		expressions = append(expressions, field.expressions()...)
	}
	for _, item := range v.items {
		expressions = append(expressions, item.expressions()...)
	}
	return expressions
}

// referenceOf returns the variable and the fields that an expression names, if that is all it does.
func referenceOf(node ast.Expr) Path {
	switch {
	case node.Kind() == ast.IdentKind:
		return Path{node.AsIdent()}
	case node.Kind() == ast.SelectKind && !node.AsSelect().IsTestOnly():
		if operand := referenceOf(node.AsSelect().Operand()); operand != nil {
			return append(operand, node.AsSelect().FieldName())
		}
	}
	return nil
}

// build returns a JSON tree, or reports that the value is to be left out.
func (v *value) build(in *scope) (_ any, present bool, _ error) {
	if v.fields != nil {
		object := map[string]any{}
		for _, name := range sortedKeys(v.fields) {
			field, present, err := v.fields[name].build(in)
			if err != nil {
				return nil, false, err
			}
			if present {
				object[name] = field
			}
		}
		return object, true, nil
	}
	if v.leaf == nil {
		list := []any{}
		for _, each := range v.items {
			item, present, err := each.build(in)
			if err != nil {
				return nil, false, err
			}
			if present {
				list = append(list, item)
			}
		}
		return list, true, nil
	}
	if v.reference != nil {
		if found, present := lookUp(in.trees, v.reference); present || v.reference[0] == "args" {
			return found, present, nil
		}
	}
	result, err := v.leaf.output(in)
	if err != nil {
		return nil, false, err
	}
	if optional, ok := result.(*types.Optional); ok && !optional.HasValue() {
		return nil, false, nil
	}
	tree, err := treeOf(result)
	return tree, err == nil, err
}

// json returns the value as exact JSON, which is empty if it is left out.
func (v *value) json(in *scope) (jsontext.Value, error) {
	tree, present, err := v.build(in)
	if !present {
		return nil, err
	}
	return canonical(tree)
}

func treeOf(result ref.Val) (any, error) {
	switch result := result.(type) {
	case *types.Optional:
		return treeOf(result.GetValue())
	case types.Null:
		return nil, nil
	case types.Bool:
		return bool(result), nil
	case types.Bytes:
		return base64.StdEncoding.EncodeToString(result), nil
	case types.Int, types.Uint:
		return stdjson.Number(fmt.Sprint(result.Value())), nil
	case types.Double:
		if math.IsNaN(float64(result)) || math.IsInf(float64(result), 0) {
			return nil, errors.New("it is not a finite number")
		}
		return stdjson.Number(strconv.FormatFloat(float64(result), 'f', -1, 64)), nil
	case traits.Mapper:
		object := map[string]any{}
		for keys := result.Iterator(); keys.HasNext() == types.True; {
			key := keys.Next()
			field, err := treeOf(result.Get(key))
			if err != nil {
				return nil, err
			}
			object[fmt.Sprint(key.Value())] = field
		}
		return object, nil
	case traits.Lister:
		return convertEach(result, treeOf)
	default:
		return displayText(result)
	}
}
