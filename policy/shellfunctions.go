package policy

import (
	"reflect"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/countersign-bot/countersign/policy/shell"
)

const (
	// shell() is a macro for shellFunction, which also gets the policy's table from programsVariable.
	shellFunction    = "@shell"
	programsVariable = "@programs"
	commandTypeName  = "command"
)

var (
	programsType = types.NewOpaqueType("programs")
	textShape    = &shape{kind: "string"}
	textsShape   = &shape{kind: "array", items: textShape}
	commandShape = &shape{kind: "object", fields: map[string]*shape{
		"argv": textsShape, "text": textShape, "effect": textShape, "why": textShape,
		"reads": textsShape, "writes": textsShape,
	}}
)

// shellFunctions lets expressions judge commands and paths.
func shellFunctions() []cel.EnvOption {
	texts := cel.ListType(cel.StringType)
	commands := cel.ListType(cel.ObjectType(commandTypeName))
	parse := func(id string, operands ...*cel.Type) cel.FunctionOpt {
		operands = append([]*cel.Type{programsType}, operands...)
		return cel.Overload(id, operands, commands, cel.FunctionBinding(parseShell))
	}
	comparePaths := func(name string, compare func(paths, others []string) bool) cel.EnvOption {
		binding := func(paths, others ref.Val) ref.Val { return comparePathLists(compare, paths, others) }
		return cel.Function(name, cel.MemberOverload(name, []*cel.Type{texts, texts}, cel.BoolType,
			cel.BinaryBinding(binding)))
	}
	return []cel.EnvOption{
		cel.Variable(programsVariable, programsType),
		cel.Macros(cel.GlobalVarArgMacro("shell", expandShell)),
		cel.Function(shellFunction,
			parse("shell_text", cel.StringType, cel.StringType),
			parse("shell_argv", texts, cel.StringType),
			parse("shell_text_in", cel.StringType, cel.StringType, cel.StringType, cel.StringType),
			parse("shell_argv_in", texts, cel.StringType, cel.StringType, cel.StringType),
		),
		comparePaths("mayReach", shell.MayReach),
		comparePaths("staysIn", shell.StaysIn),
	}
}

func expandShell(factory cel.MacroExprFactory, _ ast.Expr, operands []ast.Expr) (ast.Expr, *common.Error) {
	if len(operands) != 2 && len(operands) != 4 {
		return nil, &common.Error{
			Location: common.NoLocation,
			Message:  "write shell(command, dir), or shell(command, dir, project, home)",
		}
	}
	return factory.NewCall(shellFunction, append([]ast.Expr{factory.NewIdent(programsVariable)}, operands...)...), nil
}

func parseShell(operands ...ref.Val) ref.Val {
	table := operands[0].(programs).table()
	place := shell.Place{Dir: textOf(operands[2])}
	if len(operands) > 3 {
		place.Project = textOf(operands[3])
		place.Home = textOf(operands[4])
	}
	var commands []shell.Command
	if text, isText := operands[1].(types.String); isText {
		commands = table.Parse(string(text), place)
	} else if argv, ok := textsOf(operands[1]); ok {
		commands = table.ParseArgv(argv, place)
	} else {
		return types.NewErr("shell: the command is neither text nor a list of texts")
	}
	objects := make([]any, len(commands))
	for i, c := range commands {
		objects[i] = map[string]any{
			"argv": c.Argv, "text": c.Text, "effect": string(c.Effect), "why": c.Why,
			"reads": c.Reads, "writes": c.Writes,
		}
	}
	return types.DefaultTypeAdapter.NativeToValue(objects)
}

func comparePathLists(compare func(paths, others []string) bool, paths, others ref.Val) ref.Val {
	left, leftOK := textsOf(paths)
	right, rightOK := textsOf(others)
	if !leftOK || !rightOK {
		return types.NewErr("a list of paths holds something other than text")
	}
	return types.Bool(compare(left, right))
}

func textsOf(value ref.Val) (texts []string, ok bool) {
	list, ok := value.(traits.Lister)
	if !ok {
		return nil, false
	}
	for each := list.Iterator(); each.HasNext() == types.True; {
		text, ok := each.Next().(types.String)
		if !ok {
			return nil, false
		}
		texts = append(texts, string(text))
	}
	return texts, true
}

// shellPrice is the most that a command can cost, since a short loop can take as many steps as a long script.
func shellPrice(operands []ref.Val, limit int) int {
	const stepCost = 40
	return shell.MaxSteps*stepCost + sizeOf(operands[1], limit*bytesPerCost)/bytesPerCost
}

// pathsPrice is for holding each path against each place.
func pathsPrice(operands []ref.Val, limit int) int {
	return sizeOf(operands[0], limit*bytesPerCost) / bytesPerCost * max(1, lengthOf(operands[1]))
}

// programs hands a policy's table to shell(). The table is built on first use.
type programs struct{ table func() *shell.Table }

func newPrograms(more shell.Programs) programs {
	return programs{sync.OnceValue(func() *shell.Table { return shell.NewTable(more) })}
}

func (p programs) Type() ref.Type                            { return programsType }
func (p programs) Value() any                                { return p }
func (p programs) Equal(ref.Val) ref.Val                     { return types.False }
func (p programs) ConvertToType(ref.Type) ref.Val            { return types.NoSuchOverloadErr() }
func (p programs) ConvertToNative(reflect.Type) (any, error) { return p, nil }
