package policy

import (
	"errors"
	"maps"
	"slices"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/interpreter"
	"github.com/go-json-experiment/json/jsontext"
)

var errWithheld = errors.New("it reads a secret, so the cause is withheld")

// expression is compiled CEL.
type expression struct {
	tree    *cel.Ast
	program cel.Program
	// metered is set if its cost is counted.
	metered bool
	// variables are those that it names, itself or through an entry of `variables`. They are collected once, since
	// loading looks them up for every action.
	variables []string
	// named are the entries of `variables` that it needs, each after those that it reads.
	named []*variable
	// kept is what is kept of the fact that is its value, if it is one.
	kept selection
	// readsSecret hides its errors, which could quote the secret in a form that a scrubber would not recognise.
	readsSecret bool
	// needsScrubbing is set if its value goes into text for people, and it reads a fact that may quote a secret.
	needsScrubbing bool
}

func compileExpression(env *cel.Env, source string) (*expression, error) {
	tree, issues := env.Compile(source)
	if issues.Err() != nil {
		return nil, compileError(env, source, issues)
	}
	options := []cel.ProgramOption{cel.EvalOptions(cel.OptOptimize)}
	metered := !onlyCompares(tree)
	if metered {
		options = append(options, cel.CostTracking(nil), cel.CustomDecoratorV2(prepayment(env, tree)))
	}
	program, err := env.Program(tree, options...)
	compiled := &expression{tree: tree, program: program, metered: metered}
	for _, node := range ast.MatchDescendants(ast.NavigateAST(tree.NativeRep()), ast.KindMatcher(ast.IdentKind)) {
		compiled.variables = append(compiled.variables, node.AsIdent())
	}
	return compiled, err
}

// include makes what the variables read count as read by the expression.
func (e *expression) include(used []*variable) {
	for _, v := range used {
		if v.value == nil {
			continue
		}
		for _, needed := range append(slices.Clone(v.value.named), v) {
			if !slices.Contains(e.named, needed) {
				e.named = append(e.named, needed)
			}
		}
		e.variables = slices.Concat(e.variables, v.value.variables, []string{"variables"})
	}
	e.variables = slices.Compact(sorted(e.variables))
}

// reads reports whether the expression, which may be nil, names the variable.
func (e *expression) reads(variable string) bool {
	return e != nil && slices.Contains(e.variables, variable)
}

// uses returns each place where the expression, or an entry of `variables` that it needs, reads the variable.
func (e *expression) uses(variable string) []ast.NavigableExpr {
	isUse := func(node ast.NavigableExpr) bool { return node.Kind() == ast.IdentKind && node.AsIdent() == variable }
	uses := ast.MatchDescendants(ast.NavigateAST(e.tree.NativeRep()), isUse)
	for _, v := range e.named {
		uses = append(uses, ast.MatchDescendants(ast.NavigateAST(v.value.tree.NativeRep()), isUse)...)
	}
	return uses
}

func (e *expression) eval(in *scope) (ref.Val, error) {
	if err := e.evalVariables(in); err != nil {
		return nil, err
	}
	return e.evalAlone(in)
}

// evalAlone needs the scope to have the variables that the expression reads.
func (e *expression) evalAlone(in *scope) (ref.Val, error) {
	b := in.activeBudget()
	if err := b.ctx.Err(); err != nil {
		return nil, err
	}
	limit := min(maxCost, b.cost)
	value, spent, err := e.run(in, limit)
	b.cost -= min(spent, limit)

	_, stopped := errors.AsType[interpreter.EvalCancelledError](err)
	switch {
	case stopped && b.ctx.Err() != nil:
		return nil, b.ctx.Err()
	case stopped && limit < maxCost:
		b.exceeded = errTotalTooCostly
		return nil, errTotalTooCostly
	case stopped:
		return nil, errTooCostly
	case err != nil && e.mayQuoteSecret(in):
		return nil, errWithheld
	case err != nil && e.reads(subjectVariable):
		return nil, e.blameSubject(err, in.intent.Subject)
	default:
		return value, err
	}
}

func (e *expression) run(in *scope, limit uint64) (_ ref.Val, spent uint64, _ error) {
	if !e.metered {
		value, _, err := e.program.Eval(in)
		return value, 0, err
	}
	frame, err := interpreter.NewExecutionFrame(in)
	if err != nil {
		return nil, 0, err
	}
	defer frame.Close()
	m := newMeter(in.activeBudget().ctx, limit)
	frame.SetCostTracker(m.tracker)
	value, _, err := e.program.Eval(frame)
	return value, m.spent(), err
}

// output evaluates an expression whose value is to be written out, and charges for its size.
func (e *expression) output(in *scope) (ref.Val, error) {
	value, err := e.evalOrMask(in)
	if err != nil {
		return nil, err
	}
	b := in.activeBudget()
	return value, b.write(sizeOf(value, b.output))
}

func (e *expression) holds(in *scope) (bool, error) {
	value, err := e.eval(in)
	if err != nil {
		return false, err
	}
	truth, ok := value.(types.Bool)
	if !ok {
		return false, errors.New("it gives neither true nor false")
	}
	return bool(truth), nil
}

// scope holds the variables of one proposal.
type scope struct {
	intent     *Intent
	session    string
	now        time.Time
	history    History
	programs   programs
	args       any
	maskedArgs any
	// maskedFacts is set if the facts quote a secret. withTrueFacts is set in a scope that has those for its facts.
	maskedFacts   any
	withTrueFacts *scope
	// values holds facts, result, response and current, where there are any. trees holds those and args as JSON.
	values, trees map[string]any
	// variables holds the entries of `variables` that have been evaluated.
	variables map[string]ref.Val
	texts     struct{ action, resource, agent, onBehalfOf, session celText }
	// scrubber returns the scrubber for the action's secret arguments. It is built on first use.
	scrubber func() Scrubber
	budget   budget
	// original is set in a masked copy of a scope. The copy spends the original's budget.
	original *scope
}

// activeBudget returns the budget that evaluations in the scope are charged to.
func (s *scope) activeBudget() *budget {
	if s.original != nil {
		return s.original.activeBudget()
	}
	return &s.budget
}

// celText keeps a text in CEL's form, which would otherwise be allocated twice for each rule that reads it.
type celText struct{ value ref.Val }

func (c *celText) of(text string) ref.Val {
	if c.value != types.String(text) {
		c.value = types.String(text)
	}
	return c.value
}

// fork returns a scope that can be given other values. It has its own copy of the budget.
func (s *scope) fork() *scope {
	fork := *s
	fork.original = nil
	fork.budget = *s.activeBudget()
	fork.values = maps.Clone(s.values)
	fork.trees = maps.Clone(s.trees)
	fork.variables = nil
	return &fork
}

// with returns a fork with one more JSON variable. If that is empty, whatever reads it fails.
func (s *scope) with(name string, text jsontext.Value) *scope {
	wider := s.fork()
	wider.budget.output += outputPerByte * len(text)
	if tree, err := decodeTree(text); err == nil {
		wider.values[name] = (*shape)(nil).celValue(tree)
		wider.trees[name] = tree
	}
	return wider
}

// masked is the scope for a value that is not kept secret. Loading already refuses an expression that would put
// a secret there, so this is a second line of defence.
func (s *scope) masked() *scope {
	if s.maskedArgs == nil { // there are no secrets, so the variables that it evaluates can be kept
		return s
	}
	masked := *s
	masked.args = s.maskedArgs
	masked.variables = maps.Clone(s.variables) // what it evaluates on masks must not reach the original
	masked.original = s
	return &masked
}

func (s *scope) ResolveName(name string) (any, bool) {
	switch name {
	case "args":
		return s.args, true
	case "action":
		return s.texts.action.of(string(s.intent.Action)), true
	case "resource":
		return s.texts.resource.of(s.intent.Resource), true
	case "agent":
		return s.texts.agent.of(string(s.intent.Agent)), true
	case "on_behalf_of":
		return s.texts.onBehalfOf.of(string(s.intent.OnBehalfOf)), true
	case "session":
		return s.texts.session.of(s.session), true
	case subjectVariable:
		return map[string]string(s.intent.Subject), true
	case "id":
		return string(s.intent.ID), true
	case programsVariable:
		return s.programs, true
	case "now":
		return s.now, true
	case idleVariable:
		return s.history.Idle, true
	case marksVariable:
		return s.history.Marks.words(), true
	case newCounterpartyVariable:
		return s.history.NewCounterparty, true
	default:
		if value, known := s.variables[name]; known {
			return value, true
		}
		value, known := s.values[name]
		return value, known
	}
}

func (s *scope) Parent() interpreter.Activation { return nil }
