package policy

import (
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// onlyTheHost is in the reason of a denial for a missing key. Stored verdicts have nothing else that tells it apart.
const onlyTheHost = "and only the agent's host can give it"

// LacksSubjectKey reports whether the request is denied because an expression reads a key that the subject lacks.
func (v Verdict) LacksSubjectKey() bool {
	return slices.ContainsFunc(v.Reasons, func(r Reason) bool {
		return r.Cause == ExpressionFailed && strings.Contains(r.Text, onlyTheHost)
	})
}

// blameSubject rewords CEL's error for a missing key, if the key is one that the expression needs of the subject.
func (e *expression) blameSubject(err error, subject Subject) error {
	key, isMissingKey := strings.CutPrefix(err.Error(), "no such key: ")
	if _, given := subject[key]; given || !isMissingKey {
		return err
	}
	for _, use := range e.uses(subjectVariable) {
		if needsKey(use) && slices.Equal(selectedPath(use), []string{key}) {
			return fmt.Errorf("the subject lacks the key %q, %s", key, onlyTheHost)
		}
	}
	return err
}

// needsKey reports whether a map is read in a way that fails without the key, unlike has(a.b) and a.?b.
func needsKey(use ast.NavigableExpr) bool {
	parent, found := use.Parent()
	if !found {
		return false
	}
	return isCallOf(parent, operators.Index) || (parent.Kind() == ast.SelectKind && !parent.AsSelect().IsTestOnly())
}

// readsOnlySubject reports whether the expression depends on the subject, and on nothing that an agent chooses.
func (e *expression) readsOnlySubject() bool {
	isOther := func(variable string) bool { return variable != subjectVariable }
	return e.reads(subjectVariable) && !slices.ContainsFunc(e.variables, isOther)
}

// badResource says what gave the draft a resource name that cannot be stored.
func (d *Draft) badResource() error {
	problem := fmt.Sprintf("a resource name that is longer than %d bytes or holds a NUL", maxResource)
	for _, key := range sortedKeys(d.Intent.Subject) {
		value := d.Intent.Subject[key]
		spoils := len(value) > maxResource/2 || strings.ContainsRune(value, 0)
		if spoils && d.action.resource.reads(subjectVariable) && strings.Contains(d.Intent.Resource, value) {
			return Invalid(subjectVariable+member(key), "gives "+problem+"; only the agent's host can change it")
		}
	}
	return invalidArgs("give %s", problem)
}

// subjectWithoutSessions reports the first place that reads the subject, if no agent can have one.
func (p *Policy) subjectWithoutSessions() []yamlfile.Fault {
	if slices.ContainsFunc(sortedKeys(p.agents), p.RequiresSessions) {
		return nil
	}
	for _, name := range sortedKeys(p.actions) {
		if at, found := p.actions[name].subjectReader(); found {
			const problem = "reads subject, which is always empty, since no agent has `sessions: required`"
			return []yamlfile.Fault{at.Describef(problem)}
		}
	}
	return nil
}

// subjectReader returns a rule or limit of the action that reads the subject, or else the action if it does itself.
func (a *action) subjectReader() (_ yamlfile.Place, found bool) {
	for _, r := range a.rules {
		if r.reads(subjectVariable) {
			return r.At, true
		}
	}
	for _, l := range a.limits {
		if l.reads(subjectVariable) {
			return l.At, true
		}
	}
	return a.At, a.language != nil && a.language.readsSubject
}
