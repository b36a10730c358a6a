package policy

import (
	"slices"
	"time"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const marksVariable = "history.marks"

// AgentMarkLife is how long an agent without a session keeps a mark. A session keeps its marks for good.
const AgentMarkLife = 24 * time.Hour

// Mark is a word, such as "private", that an action leaves on whoever gets its result.
type Mark string

// MarkSource is a mark, and an earlier call that left it.
type MarkSource struct {
	Mark     Mark       `json:"mark"`
	Proposal ID         `json:"proposal"`
	Action   ActionName `json:"action"`
}

// MarkSources has one source for each mark, and is sorted by mark.
type MarkSources []MarkSource

// With adds the marks that it lacks. It does not change the receiver.
func (s MarkSources) With(others ...MarkSource) MarkSources {
	for _, other := range others {
		if i, found := slices.BinarySearch(s.words(), string(other.Mark)); !found {
			s = slices.Insert(slices.Clip(s), i, other)
		}
	}
	return s
}

func (s MarkSources) words() []string {
	words := make([]string, len(s))
	for i, source := range s {
		words[i] = string(source.Mark)
	}
	return words
}

// MarksOf returns the marks that the action leaves. The list is shared, and must not be changed.
func (p *Policy) MarksOf(action ActionName) []Mark {
	if a := p.action(action); a != nil {
		return a.Marks
	}
	return nil
}

// MarksFrom returns what the calls count as now: the marks that they left, and those that their actions leave under
// this policy. So renaming a mark clears nobody.
func (p *Policy) MarksFrom(calls ...MarkSource) MarkSources {
	sources := MarkSources(nil).With(calls...)
	for _, call := range calls {
		for _, mark := range p.MarksOf(call.Action) {
			sources = sources.With(MarkSource{Mark: mark, Proposal: call.Proposal, Action: call.Action})
		}
	}
	return sources
}

// Marks lists the marks that any action leaves.
func (p *Policy) Marks() []Mark { return slices.Clone(p.marks) }

// collectMarks checks each action's `marks`, and sorts them.
func (p *Policy) collectMarks() {
	for _, a := range p.actions {
		for _, mark := range a.Marks {
			checkName(a.At.Key("marks"), mark)
		}
		a.Marks = slices.Compact(sorted(a.Marks))
		p.marks = append(p.marks, a.Marks...)
	}
	p.marks = slices.Compact(sorted(p.marks))
}

// checkMarks finds out which marks the action's rules and limits read.
func (p *Policy) checkMarks(a *action) {
	for _, r := range a.rules {
		read := p.checkMarkTests(a, r.At.Key("when"), r.when)
		for _, e := range r.message.expressions() {
			read = append(read, p.checkMarkTests(a, r.At.Key("message"), e)...)
		}
		if !r.Shadow {
			a.marksRead = append(a.marksRead, read...)
		}
	}
	for _, l := range a.limits {
		read := p.checkMarkTests(a, l.At.Key("when"), l.over.when)
		read = append(read, p.checkMarkTests(a, l.At.Key("sum"), l.sum)...)
		for _, per := range l.per {
			read = append(read, p.checkMarkTests(a, l.At.Key("per"), per.leaf)...)
		}
		if !l.Shadow {
			a.marksRead = append(a.marksRead, read...)
		}
	}
}

// checkMarkTests refuses a test for a mark that no action leaves, since it could never hold. It returns the marks
// on which the expression, which may be nil, can depend.
func (p *Policy) checkMarkTests(a *action, at yamlfile.Place, e *expression) (read []Mark) {
	if !e.reads(marksVariable) {
		return nil
	}
	a.readsMarks = true
	if len(p.marks) == 0 {
		at.Faultf("reads %s, and no action has `marks`", marksVariable)
		return nil
	}
	for _, use := range e.uses(marksVariable) {
		tested, readsOthers := testedMarks(use)
		for _, mark := range tested {
			if !slices.Contains(p.marks, mark) {
				at.Faultf("tests for a mark that no action leaves: %s", yamlfile.Unknown("mark", mark, p.marks))
			}
		}
		read = append(read, tested...)
		if readsOthers {
			read = append(read, p.marks...)
		}
	}
	return read
}

// testedMarks returns the constants that one use of history.marks is compared with, and whether that use can also
// depend on other marks.
func testedMarks(use ast.NavigableExpr) (tested []Mark, readsOthers bool) {
	parent, found := use.Parent()
	switch {
	case !found:
		return nil, true
	case parent.Kind() == ast.ComprehensionKind:
		return comparedWith(parent, parent.AsComprehension().IterVar()), true
	case parent.Kind() != ast.CallKind:
		return nil, true
	case parent.AsCall().FunctionName() == operators.In:
		sought := parent.AsCall().Args()[0]
		tested = append(constantMarks(sought), loopedOver(parent, sought.AsIdent())...)
		return tested, len(tested) == 0
	case parent.AsCall().FunctionName() == operators.Add:
		return nil, true
	}
	for _, argument := range parent.AsCall().Args() {
		if argument.Kind() == ast.ListKind { // as in history.marks == ['private']
			tested = append(tested, constantMarks(argument)...)
		}
	}
	return tested, true
}

// comparedWith returns the constants that a loop compares its variable with, as in exists(m, m == 'private').
func comparedWith(loop ast.NavigableExpr, variable string) (tested []Mark) {
	isVariable := func(node ast.Expr) bool { return node.Kind() == ast.IdentKind && node.AsIdent() == variable }
	comparisons := []string{operators.Equals, operators.NotEquals, operators.In}
	for _, node := range ast.MatchDescendants(loop, ast.KindMatcher(ast.CallKind)) {
		call := node.AsCall()
		if slices.Contains(comparisons, call.FunctionName()) && slices.ContainsFunc(call.Args(), isVariable) {
			tested = append(tested, constantMarks(call.Args()...)...)
		}
	}
	return tested
}

// loopedOver returns the constants that a loop around the node gives its variable, as in
// ['private', 'untrusted'].all(m, m in history.marks). It returns none unless the whole list is constant.
func loopedOver(node ast.NavigableExpr, variable string) []Mark {
	for outer, found := node.Parent(); found; outer, found = outer.Parent() {
		if outer.Kind() != ast.ComprehensionKind || outer.AsComprehension().IterVar() != variable {
			continue
		}
		list := outer.AsComprehension().IterRange()
		if marks := constantMarks(list); len(marks) == list.AsList().Size() {
			return marks
		}
		break
	}
	return nil
}

// constantMarks returns the texts that are among the nodes, or in lists among them.
func constantMarks(nodes ...ast.Expr) (marks []Mark) {
	for _, node := range nodes {
		if node.Kind() == ast.ListKind {
			marks = append(marks, constantMarks(node.AsList().Elements()...)...)
		} else if text, isText := node.AsLiteral().(types.String); isText {
			marks = append(marks, Mark(text))
		}
	}
	return marks
}

// marksRead returns those of the history's marks that an enforced rule or limit reads.
func (ev Evaluation) marksRead() (read MarkSources) {
	for _, source := range ev.past.Marks {
		if slices.Contains(ev.action.marksRead, source.Mark) {
			read = append(read, source)
		}
	}
	return read
}
