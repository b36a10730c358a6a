package policy

import (
	"bytes"
	"slices"

	"cel.dev/cel-go/common/ast"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Path is the names that lead to an argument. It looks through lists.
type Path []string

// Reading is how people say an argument: an amount of 125000 is "$1,250.00".
type Reading struct {
	Path Path   `json:"path"`
	Text string `json:"text"`
}

// readings finds each `{{ money(args.x, …) }}` of the templates, and so learns which arguments are money.
func (d *Draft) readings(templates ...template) []Reading {
	var readings []Reading
	for _, part := range slices.Concat(templates...) {
		path := part.moneyArgument()
		if path == nil {
			continue
		}
		if text, err := (template{{value: part.value}}).render(d.scope.masked()); err == nil {
			readings = append(readings, Reading{path, text})
		}
	}
	return readings
}

func (part templatePart) moneyArgument() Path {
	if part.value == nil {
		return nil
	}
	node := part.value.tree.NativeRep().Expr()
	if node.Kind() != ast.CallKind || node.AsCall().FunctionName() != "money" {
		return nil
	}
	if amount := referenceOf(node.AsCall().Args()[0]); len(amount) > 1 && amount[0] == "args" {
		return amount[1:]
	}
	return nil
}

func (s *shape) binary() bool {
	return s != nil && slices.ContainsFunc(s.parts, func(part *jsonschema.Schema) bool { return part.ContentEncoding != nil })
}

// binaryPaths returns where the arguments hold base64.
func (s *schema) binaryPaths(args any) []Path {
	if !bytes.Contains(s.document, []byte(`"contentEncoding"`)) {
		return nil
	}
	var paths []Path
	var walk func(*shape, any, Path)
	walk = func(s *shape, value any, path Path) {
		if s.binary() && !slices.ContainsFunc(paths, func(known Path) bool { return slices.Equal(known, path) }) {
			paths = append(paths, path)
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range sortedKeys(value) {
				walk(s.field(name), value[name], append(slices.Clip(path), name))
			}
		case []any:
			for _, item := range value {
				walk(s.item(), item, path)
			}
		}
	}
	walk(s.shape, args, nil)
	return paths
}
