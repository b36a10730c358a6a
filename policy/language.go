package policy

import (
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"github.com/bojanz/currency"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// baseLanguage is CEL with everything that does not depend on an action's schema.
var baseLanguage = sync.OnceValue(func() *cel.Env {
	options := []cel.EnvOption{
		cel.CrossTypeNumericComparisons(true),
		cel.DefaultUTCTimeZone(true),
		cel.EnableIdentifierEscapeSyntax(),
		cel.EnableMacroCallTracking(), // so that a part of an expression can be written out as CEL
		cel.OptionalTypes(),
		cel.ASTValidators(
			cel.ValidateDurationLiterals(), cel.ValidateTimestampLiterals(), cel.ValidateRegexLiterals()),
		ext.Strings(),
		cel.Lib(extensions{}),
		cel.Variable(subjectVariable, cel.MapType(cel.StringType, cel.StringType)),
		cel.Function("money", cel.Overload(
			"money_int_string", []*cel.Type{cel.IntType, cel.StringType}, cel.StringType, cel.BinaryBinding(money))),
	}
	options = append(options, shellFunctions()...)
	for _, name := range []string{"action", "resource", "agent", "on_behalf_of", "session", "id"} {
		options = append(options, cel.Variable(name, cel.StringType))
	}
	return mustEnv(cel.NewEnv(options...))
})

func mustEnv(env *cel.Env, err error) *cel.Env {
	if err != nil {
		panic(fmt.Sprintf("policy: the expression language is misdeclared: %v", err))
	}
	return env
}

var moneyFormat = currency.NewFormatter(currency.NewLocale("en"))

func money(minorUnits, code ref.Val) ref.Val {
	text, err := formatMoney(int64(minorUnits.(types.Int)), string(code.(types.String)))
	if err != nil {
		return types.NewErr("money: %v", err)
	}
	return types.String(text)
}

func formatMoney(minorUnits int64, code string) (string, error) {
	amount, err := currency.NewAmountFromInt64(minorUnits, strings.ToUpper(code))
	if err != nil {
		return "", errors.New("not an ISO 4217 currency code")
	}
	return strings.ReplaceAll(moneyFormat.Format(amount), "\u00a0", " "), nil
}

// language compiles expressions against one action's schema.
type language struct {
	forText, forRules, forVariables *cel.Env
	// later declares the variables that exist only after the call. [language.envAfterCall] picks from them.
	later     map[string]cel.EnvOption
	secrets   Secrets
	variables *variables
	kept      keptChecker
	// readsSubject and callsShell are set once it has compiled an expression that does.
	readsSubject, callsShell bool
	// mayBeNull names the facts that are null if they are missing.
	mayBeNull []string
}

// newLanguage takes what is kept of each of the action's facts.
func newLanguage(args *shape, kept selection, secrets Secrets, variables *variables) *language {
	objects := &objectTypes{
		Provider: baseLanguage().CELTypeProvider(),
		shapes:   map[string]*shape{commandTypeName: commandShape},
		names:    map[*shape]string{},
	}
	options := []cel.EnvOption{
		cel.CustomTypeProvider(objects),
		cel.Variable("args", objects.typeOf(args, maxNesting)),
	}
	later := map[string]cel.EnvOption{
		"result":   cel.Variable("result", cel.DynType),
		"response": cel.Variable("response", cel.MapType(cel.StringType, cel.DynType)),
	}
	if len(kept) > 0 {
		facts := &shape{kind: "object", fields: map[string]*shape{}}
		for name := range kept {
			facts.fields[name] = nil
		}
		options = append(options, cel.Variable("facts", objects.typeOf(facts, maxNesting)))
		later["current"] = cel.Variable("current", objects.typeOf(facts, maxNesting))
	}
	forText := mustEnv(baseLanguage().Extend(options...))
	forRules := mustEnv(forText.Extend(
		cel.Variable("now", cel.TimestampType),
		cel.Variable(idleVariable, cel.DurationType),
		cel.Variable(newCounterpartyVariable, cel.BoolType),
		cel.Variable(marksVariable, cel.ListType(cel.StringType)),
	))
	l := &language{
		forText: forText, forRules: forRules, forVariables: forRules,
		later: later, secrets: secrets, variables: variables, kept: keptChecker{},
	}
	if len(kept) > 0 {
		l.kept = keptChecker{"facts": kept, "current": kept}
	}
	return l
}

// compile compiles an expression, and the entries of `variables` that it reads.
func (l *language) compile(env *cel.Env, source string) (*expression, error) {
	used, err := l.variablesIn(source)
	if err != nil {
		return nil, err
	}
	if env, err = declare(env, used); err != nil {
		return nil, err
	}
	compiled, err := compileExpression(env, source)
	if err != nil {
		return nil, err
	}
	compiled.include(used)
	l.readsSubject = l.readsSubject || compiled.reads(subjectVariable)
	l.callsShell = l.callsShell || compiled.reads(programsVariable)
	if len(l.kept) == 0 {
		return compiled, nil
	}

	if err := l.checkPresenceTests(compiled); err != nil {
		return nil, err
	}
	checker := maps.Clone(l.kept)
	for _, v := range compiled.named {
		checker[v.name] = v.value.kept
	}
	if compiled.kept, err = checker.check(ast.NavigateAST(compiled.tree.NativeRep())); err != nil {
		return nil, fmt.Errorf("in `%.200s`: %w", strings.TrimSpace(source), err)
	}
	return compiled, nil
}

const itemVariable = "item"

// listExpr compiles a fact's `each`.
func (l *language) listExpr(source string) (*expression, error) {
	compiled, err := l.exactExpr(source)
	if err != nil {
		return nil, err
	}
	if result := compiled.tree.OutputType(); result.Kind() != types.ListKind && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be a list, and gives a %s", result)
	}
	return compiled, nil
}

// withItemOf returns the language in which `item` is an item of that list.
func (l *language) withItemOf(list *expression) *language {
	item := cel.DynType
	if result := list.tree.OutputType(); result.Kind() == types.ListKind {
		item = result.Parameters()[0]
	}
	inner := *l
	inner.forText = mustEnv(l.forText.Extend(cel.Variable(itemVariable, item)))
	inner.kept = maps.Clone(l.kept)
	inner.kept[itemVariable] = list.kept
	return &inner
}

// envAfterCall returns the environment for expressions that run after the call, with those variables added.
func (l *language) envAfterCall(variables ...string) *cel.Env {
	var options []cel.EnvOption
	for _, name := range variables {
		if option, declared := l.later[name]; declared {
			options = append(options, option)
		}
	}
	return mustEnv(l.forText.Extend(options...))
}

// laterVariables says where each of those variables can be read.
var laterVariables = map[string]string{
	"result":    "`returns`, `undo` and `verify`, but not in `search`, which is for when the reply was lost",
	"response":  "`refused` and the conditions of `verify`",
	"current":   "the `undo` of an action with `facts`",
	"item":      "the `path` or `args` of a fact with `each`",
	"variables": "the form variables.NAME",
}

// callExpr compiles an expression of the call, which may carry secrets.
func (l *language) callExpr(source string) (*expression, error) {
	return l.privateExpr(l.forText, source)
}

// privateExpr compiles an expression whose value nobody is shown. It may read secrets.
func (l *language) privateExpr(env *cel.Env, source string) (*expression, error) {
	compiled, err := l.compile(env, source)
	if err == nil {
		_, compiled.readsSecret = l.secretIn(compiled)
	}
	return compiled, err
}

// conditionAfterCall compiles a condition of `verify` or `undo`. It is nil if there is none.
func (l *language) conditionAfterCall(env *cel.Env, at yamlfile.Place, source string) *expression {
	if source == "" {
		return nil
	}
	compiled, err := l.conditionIn(env, source)
	if err != nil {
		at.Faultf("%v", err)
	}
	return compiled
}

func (l *language) condition(source string) (*expression, error) {
	return l.conditionIn(l.forRules, source)
}

func (l *language) conditionIn(env *cel.Env, source string) (*expression, error) {
	compiled, err := l.privateExpr(env, source)
	if err != nil {
		return nil, err
	}
	if result := compiled.tree.OutputType(); !result.IsExactType(cel.BoolType) && !result.IsExactType(cel.DynType) {
		return nil, fmt.Errorf("must be true or false, and gives a %s", result)
	}
	return compiled, nil
}

// exactExpr compiles an expression of a text that decisions depend on, such as a resource. Nothing in it is masked.
func (l *language) exactExpr(source string) (*expression, error) {
	compiled, err := l.displayExpr(source)
	if err == nil {
		compiled.needsScrubbing = false
	}
	return compiled, err
}

// displayExpr compiles an expression of a summary or button.
func (l *language) displayExpr(source string) (*expression, error) {
	return l.publicExpr(l.forText, source)
}

// ruleExpr compiles an expression of a rule's message.
func (l *language) ruleExpr(source string) (*expression, error) {
	return l.publicExpr(l.forRules, source)
}

// publicExpr compiles an expression whose value people or agents will see. It must not read a secret.
func (l *language) publicExpr(env *cel.Env, source string) (*expression, error) {
	compiled, err := l.compile(env, source)
	if err != nil {
		return nil, err
	}
	if secret, found := l.secretIn(compiled); found {
		return nil, fmt.Errorf("would show the secret argument %q", secret)
	}
	compiled.needsScrubbing = len(l.secrets) > 0 && (compiled.reads("facts") || compiled.reads(subjectVariable))
	return compiled, nil
}

// secretIn returns a secret that the expression could read.
func (l *language) secretIn(e *expression) (string, bool) {
	for _, use := range e.uses("args") {
		if secret, found := l.secrets.overlap(selectedPath(use)); found {
			return secret, true
		}
	}
	return "", false
}

// selectedPath follows `args.a["b"]` outwards from `args`, as far as the field names are fixed.
func selectedPath(node ast.NavigableExpr) []string {
	var path []string
	for {
		parent, ok := node.Parent()
		switch {
		case ok && parent.Kind() == ast.SelectKind:
			path = append(path, parent.AsSelect().FieldName())
		case ok && selectsByLiteral(parent):
			if name, isName := parent.AsCall().Args()[1].AsLiteral().(types.String); isName {
				path = append(path, string(name))
			}
		default:
			return path
		}
		node = parent
	}
}

// selectsByLiteral reports whether the node picks a field or an item by a constant, as in a["b"], a[0] and a.?b.
func selectsByLiteral(node ast.Expr) bool {
	if node.Kind() != ast.CallKind {
		return false
	}
	call := node.AsCall()
	return selectors[call.FunctionName()] && call.Args()[1].Kind() == ast.LiteralKind
}

var selectors = map[string]bool{operators.Index: true, operators.OptIndex: true, operators.OptSelect: true}

// objectTypes presents closed objects to CEL's checker as types with fields, so that a misspelt argument
// fails to load. When expressions run, the values are plain maps.
type objectTypes struct {
	types.Provider
	shapes map[string]*shape
	names  map[*shape]string
}

func (o *objectTypes) typeOf(s *shape, depth int) *cel.Type {
	if s == nil || depth == 0 {
		return cel.DynType
	}
	switch s.kind {
	case "string":
		return cel.StringType
	case "integer":
		return cel.IntType
	case "number":
		return cel.DoubleType
	case "boolean":
		return cel.BoolType
	case "array":
		return cel.ListType(o.typeOf(s.items, depth-1))
	case "object":
		if s.open {
			return cel.MapType(cel.StringType, cel.DynType)
		}
		if o.names[s] == "" {
			o.names[s] = "object#" + strconv.Itoa(len(o.names))
			o.shapes[o.names[s]] = s
			for _, field := range s.fields { // names every type now, so that lookups never write
				o.typeOf(field, depth-1)
			}
		}
		return cel.ObjectType(o.names[s])
	default:
		return cel.DynType
	}
}

func (o *objectTypes) FindStructType(name string) (*types.Type, bool) {
	if o.shapes[name] == nil {
		return o.Provider.FindStructType(name)
	}
	return types.NewTypeTypeWithParam(cel.ObjectType(name)), true
}

func (o *objectTypes) FindStructFieldType(name, field string) (*types.FieldType, bool) {
	object := o.shapes[name]
	if object == nil {
		return o.Provider.FindStructFieldType(name, field)
	}
	shape, declared := object.fields[field]
	return &types.FieldType{Type: o.typeOf(shape, maxNesting)}, declared
}

// compileError rewords the checker's first error for the policy's author.
func compileError(env *cel.Env, source string, issues *cel.Issues) error {
	message := issues.Errors()[0].Message
	if strings.Contains(message, "'\u00a0'") {
		message = "there is a no-break space here; replace it with a plain space"
	}
	for name, where := range laterVariables {
		if strings.HasPrefix(message, "undeclared reference to '"+name+"'") {
			message = fmt.Sprintf("`%s` has no value here; it can be read only in %s", name, where)
		}
	}
	if field, found := strings.CutPrefix(message, "undefined field "); found {
		var fields []string
		for name, object := range env.CELTypeProvider().(*objectTypes).shapes {
			if name != commandTypeName || strings.Contains(source, "shell(") {
				fields = append(fields, sortedKeys(object.fields)...)
			}
		}
		message = yamlfile.Unknown("argument", strings.Trim(field, "'"), fields)
	}
	return fmt.Errorf("in `%.200s`: %s", strings.TrimSpace(source), strings.TrimSuffix(message, " (in container '')"))
}
