package policy

import (
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// fact is an entry of an action's `facts`.
type fact struct {
	Executor ExecutorName   `yaml:"executor"`
	Path     string         `yaml:"path"`
	Tool     string         `yaml:"tool"`
	Args     yamlfile.Place `yaml:"args"`
	Each     string         `yaml:"each"`
	Keep     []string       `yaml:"keep"`
	As       FactFormat     `yaml:"as"`
	Missing  missingMode    `yaml:"missing"`
	Show     []string       `yaml:"show"`
	Volatile bool           `yaml:"volatile"`
	Money    []string       `yaml:"money"`
	Currency string         `yaml:"currency"`
	At       yamlfile.Place

	keep           selection // nil if the body is kept whole
	each           *expression
	path, currency template
	args           *value
	// needs names the facts that must be read before it.
	needs []string
}

// FactFormat says what a fact's reply is. The zero value stands for JSON.
type FactFormat string

// The formats of a fact whose body is kept whole.
const (
	TextFact FactFormat = "text"
	DiffFact FactFormat = "diff"
)

// DecodeYAML implements [yamlfile.Decoder].
func (f *FactFormat) DecodeYAML(at yamlfile.Place) {
	yamlfile.OneOf(at, f, "format", TextFact, DiffFact)
}

// missingMode says what a 404 or 410 means. The zero value makes it a fault.
type missingMode string

const missingOK missingMode = "ok"

func (m *missingMode) DecodeYAML(at yamlfile.Place) { yamlfile.OneOf(at, m, "value", missingOK) }

// keptFields returns what is kept of each of the action's facts. It comes before any expression is compiled, so
// that reading another field fails to load.
func (a *action) keptFields() selection {
	all := selection{}
	for name, f := range a.Facts {
		if f.As == "" {
			f.keep = compileSelection(f.At.Key("keep"), f.Keep)
		}
		all[name] = f.keep
	}
	return all
}

func (a *action) compileFacts(deployment *Deployment) {
	for name, f := range a.Facts {
		checkName(f.At, name)
		f.At.Require("executor")
		checkExecutor(f.At, f.Executor, deployment)
		f.checkSource(a.Execute, deployment)
		f.checkContent()
		f.compileQuery(a.language)
		f.compileMoney(a.language)
		f.needs = a.factsReadBy(f)
	}
	a.orderFacts()
	a.checkNotVolatile("resource", a.resource.expressions())
	a.checkNotVolatile("execute", a.Execute.requestExpressions())
}

func (a *action) isVolatile(name string) bool {
	f := a.Facts[name]
	return f != nil && f.Volatile
}

// checkNotVolatile keeps volatile facts out of what is approved, since a change to one needs no new approval.
func (a *action) checkNotVolatile(key string, expressions []*expression) {
	for _, name := range a.factsReadIn(expressions) {
		if a.isVolatile(name) {
			a.At.Key(key).Faultf("reads the volatile fact %q, so it could be out of date when it runs", name)
		}
	}
}

// checkSource checks that the fact has a path or a tool, whichever its executor answers.
func (f *fact) checkSource(call execution, deployment *Deployment) {
	if f.Tool == "" && !deployment.isMCP(f.Executor) {
		f.At.Require("path")
		if f.Args.Exists() {
			f.Args.Faultf("is for an MCP `tool`; put the values in the query of `path`")
		}
		return
	}
	switch {
	case f.Tool == "":
		f.At.Faultf("needs `tool`, since %q is an MCP server", f.Executor)
	case f.Path != "":
		f.At.Faultf("has both `path` and `tool`; keep the one that its executor answers")
	case f.Missing != "":
		f.At.Key("missing").Faultf("is for a `path`: a tool has no answer that means \"not found\"")
	case f.Executor == call.Executor && f.Tool == call.Tool:
		f.At.Key("tool").Faultf("is the action's own tool, which would then run before it is approved")
	default:
		checkIsMCP(f.At.Key("tool"), f.Executor, deployment)
	}
}

func (f *fact) checkContent() {
	switch {
	case f.As == "" && len(f.Keep) == 0:
		f.At.Faultf("needs `keep`: the fields to show to reviewers, and to check again before the call")
		return
	case f.As != "" && (f.Keep != nil || len(f.Show) > 0):
		f.At.Key("as").Faultf("keeps the whole body, so there are no fields for `keep` or `show` to name")
	}
	for _, shown := range f.Show {
		if !f.keep.reaches(strings.Split(shown, ".")) {
			f.At.Key("show").Faultf("%s", yamlfile.Unknown("kept field", shown, f.Keep))
		}
	}
}

func (f *fact) compileQuery(l *language) {
	if f.Each != "" {
		var err error
		if f.each, err = l.listExpr(f.Each); err != nil {
			f.At.Key("each").Faultf("%v", err)
			return
		}
		l = l.withItemOf(f.each)
	}
	f.path = compilePath(f.At.Key("path"), f.Path, l.exactExpr)
	f.args = compileValue(f.Args, l.exactExpr)

	readsItem := func(e *expression) bool { return e.reads(itemVariable) }
	if f.each != nil && !slices.ContainsFunc(f.queryExpressions(), readsItem) {
		f.At.Key("each").Faultf("would read the same thing for each item; use `item` in `path` or `args`")
	}
}

// queryExpressions returns those that say what to read.
func (f *fact) queryExpressions() []*expression {
	expressions := f.path.expressions()
	if f.args != nil {
		expressions = append(expressions, f.args.expressions()...)
	}
	if f.each != nil {
		expressions = append(expressions, f.each)
	}
	return expressions
}

// factsReadBy names the facts that a fact's query reads.
func (a *action) factsReadBy(f *fact) []string {
	expressions := f.queryExpressions()
	readsResource := func(e *expression) bool { return e.reads("resource") }
	if a.resource.reads("facts") && slices.ContainsFunc(expressions, readsResource) {
		f.At.Faultf("reads `resource`, which itself depends on facts; read those facts instead")
	}
	return a.factsReadIn(expressions)
}

// factsReadIn names the facts that the expressions read.
func (a *action) factsReadIn(expressions []*expression) (names []string) {
	for _, e := range expressions {
		for _, use := range e.uses("facts") {
			if path := selectedPath(use); len(path) > 0 {
				names = append(names, path[0])
			} else {
				names = append(names, sortedKeys(a.Facts)...)
			}
		}
	}
	return slices.Compact(sorted(names))
}

// orderFacts puts each fact after those that it needs, and refuses a cycle.
func (a *action) orderFacts() {
	var visit func(name string, waiting []string)
	visit = func(name string, waiting []string) {
		f := a.Facts[name]
		if f == nil || slices.Contains(a.factOrder, name) {
			return
		}
		if start := slices.Index(waiting, name); start >= 0 {
			f.At.Faultf("can never be read, because of a cycle: %s", describeCycle(waiting[start:]))
			return
		}
		for _, needed := range f.needs {
			visit(needed, append(waiting, name))
		}
		a.factOrder = append(a.factOrder, name)
	}
	for _, name := range sortedKeys(a.Facts) {
		visit(name, nil)
	}
}

func describeCycle(names []string) string {
	return names[0] + " reads " + strings.Join(append(slices.Clone(names[1:]), names[0]), ", which reads ")
}

// Unread denies a draft whose facts could not be read.
func (d *Draft) Unread(cause error) {
	if d.denial != nil && d.denial.Cause == AmbiguousOwner { // that reason is more useful than the target's 404
		return
	}
	why := cause.Error()
	if d.scope.scrubber != nil {
		why = d.scope.scrubber().Text(why)
	}
	d.denial = new(reason(FactUnreadable, "The current state of the target could not be read (%.300s).", why))
}

// hasAllFacts reports whether the scope has a value for each of the action's facts.
func (a *action) hasAllFacts(in *scope) bool {
	for name := range a.Facts {
		if _, present := lookUp(in.trees["facts"], Path{name}); !present {
			return false
		}
	}
	return true
}

// ReadsFacts reports whether the policy has that action, and it has facts.
func (p *Policy) ReadsFacts(name ActionName) bool {
	a := p.action(name)
	return a != nil && len(a.Facts) > 0
}
