package policy

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const variablePrefix = "variables."

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// variable is an entry of `variables`, compiled for one action.
type variable struct {
	name   string // with its prefix
	source string
	value  *expression // nil if it is at fault
}

// variables holds those that one action can read. Each is compiled when it is first used, since one at the top
// level need not fit an action that does not use it.
type variables struct {
	action  ActionName
	defined map[string]yamlfile.Place
	bound   map[string]*variable
	// binding lists those that are being compiled, each of which reads the next.
	binding []string
}

// newVariables lets an action's own variable take the place of one at the top level.
func newVariables(action ActionName, topLevel, own map[string]yamlfile.Place) *variables {
	defined := map[string]yamlfile.Place{}
	maps.Copy(defined, topLevel)
	maps.Copy(defined, own)
	return &variables{action: action, defined: defined, bound: map[string]*variable{}}
}

// variablesIn compiles the variables that a source reads.
func (l *language) variablesIn(source string) ([]*variable, error) {
	if !strings.Contains(source, "variables") {
		return nil, nil
	}
	parsed, issues := l.forRules.Parse(source)
	if issues.Err() != nil {
		return nil, compileError(l.forRules, source, issues)
	}
	var found []*variable
	for _, node := range ast.MatchDescendants(ast.NavigateAST(parsed.NativeRep()), ast.KindMatcher(ast.SelectKind)) {
		if node.AsSelect().Operand().AsIdent() != "variables" {
			continue
		}
		v, err := l.bindVariable(node.AsSelect().FieldName())
		if err != nil {
			return nil, err
		}
		if !slices.Contains(found, v) {
			found = append(found, v)
		}
	}
	return found, nil
}

// bindVariable reports a fault inside the variable at its own line. The error is for a fault of whoever reads it.
func (l *language) bindVariable(name string) (*variable, error) {
	all := l.variables
	if v := all.bound[name]; v != nil {
		return v, nil
	}
	at, defined := all.defined[name]
	if !defined {
		return nil, errors.New(yamlfile.Unknown("variable", name, sortedKeys(all.defined)))
	}
	if start := slices.Index(all.binding, name); start >= 0 {
		return nil, fmt.Errorf("the variables form a cycle: %s", describeCycle(all.binding[start:]))
	}

	v := &variable{name: variablePrefix + name, source: variableSource(at)}
	all.binding = append(all.binding, name)
	value, err := l.compile(l.forVariables, v.source)
	all.binding = all.binding[:len(all.binding)-1]
	all.bound[name] = v

	switch {
	case err != nil && all.action != "":
		at.Faultf("for %s: %v", all.action, err)
	case err != nil:
		at.Faultf("%v", err)
	default:
		_, value.readsSecret = l.secretIn(value)
		v.value = value
	}
	return v, nil
}

// variableSource writes a table, which is YAML with CEL at its leaves, as one expression.
func variableSource(at yamlfile.Place) string {
	var parts []string
	switch {
	case at.IsMap():
		for _, entry := range at.Entries() {
			parts = append(parts, strconv.Quote(entry.Key)+": "+variableSource(entry.Place))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case at.IsList():
		for _, item := range at.Items() {
			parts = append(parts, variableSource(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	source, _ := at.Text()
	if strings.Contains(source, "//") { // a comment must not swallow what follows it
		source += "\n"
	}
	return source
}

// declare adds the variables to an environment, unless one of them reads what that does not offer.
func declare(env *cel.Env, used []*variable) (*cel.Env, error) {
	if len(used) == 0 {
		return env, nil
	}
	var options []cel.EnvOption
	for _, v := range used {
		if v.value == nil {
			options = append(options, cel.Variable(v.name, cel.DynType))
			continue
		}
		for _, name := range v.value.variables {
			if isRuleOnly(name) && !declares(env, name) {
				return nil, fmt.Errorf("%s reads `%s`, so only rules and limits can use it", v.name, name)
			}
		}
		options = append(options, cel.Variable(v.name, v.value.tree.OutputType()))
	}
	return env.Extend(options...)
}

func isRuleOnly(name string) bool { return name == "now" || strings.HasPrefix(name, "history.") }

func declares(env *cel.Env, name string) bool {
	return slices.ContainsFunc(env.Variables(), func(v *decls.VariableDecl) bool { return v.Name() == name })
}

// checkVariables compiles those of a section that nothing has used, so that their faults are found too.
func (l *language) checkVariables(section map[string]yamlfile.Place) {
	for _, name := range sortedKeys(section) {
		if !variableName.MatchString(name) {
			section[name].Faultf("%q is not a valid name for a variable: use letters, digits and underscores", name)
		}
		_, _ = l.bindVariable(name) // it is defined, and nothing else is being compiled
	}
}

// checkUnusedVariables checks those at the top level that no action uses, with arguments and facts of any shape.
func (p *Policy) checkUnusedVariables(topLevel map[string]yamlfile.Place) {
	unused := maps.Clone(topLevel)
	for _, a := range p.actions {
		if a.language == nil {
			continue
		}
		for name := range a.language.variables.bound {
			if _, own := a.Variables[name]; !own {
				delete(unused, name)
			}
		}
	}
	if len(unused) > 0 {
		anyShape := newLanguage(nil, nil, nil, newVariables("", topLevel, nil))
		anyShape.forVariables = mustEnv(anyShape.forVariables.Extend(cel.Variable("facts", cel.DynType)))
		anyShape.checkVariables(unused)
	}
}

// variableTerms returns the sources of the variables that an action's own keys and its enforced rules read.
func (a *action) variableTerms() map[string]string {
	terms := map[string]string{}
	used := slices.Clone(a.ownVariables)
	for _, e := range a.enforcedExpressions() {
		used = append(used, e.named...)
	}
	for _, v := range used {
		terms[v.name] = v.source
	}
	return terms
}

func (a *action) enforcedExpressions() (expressions []*expression) {
	for _, r := range a.rules {
		if !r.Shadow {
			expressions = slices.Concat(expressions, r.message.expressions(), []*expression{r.when})
		}
	}
	for _, l := range a.limits {
		if l.Shadow {
			continue
		}
		expressions = append(expressions, l.over.when, l.sum)
		for _, per := range l.per {
			expressions = append(expressions, per.leaf)
		}
	}
	for _, g := range a.grants {
		expressions = append(expressions, g.expressions()...)
	}
	return slices.DeleteFunc(expressions, func(e *expression) bool { return e == nil })
}

// evalVariables gives the scope a value for each variable that the expression reads. A variable that fails holds
// its error, which matters only if the expression needs the value. Running out of budget always matters.
func (e *expression) evalVariables(in *scope) error {
	for _, v := range e.named { // each comes after those that it reads
		if _, known := in.variables[v.name]; known {
			continue
		}
		value, err := v.value.evalAlone(in)
		if errors.Is(err, errTooCostly) || errors.Is(err, errTotalTooCostly) || in.activeBudget().ctx.Err() != nil {
			return cmp.Or(err, in.activeBudget().ctx.Err())
		}
		if err != nil {
			value = types.WrapErr(err)
		}
		if in.variables == nil {
			in.variables = map[string]ref.Val{}
		}
		in.variables[v.name] = value
	}
	return nil
}
