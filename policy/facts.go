package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// fact is an entry of an action's `facts`.
type fact struct {
	Executor ExecutorName `yaml:"executor"`
	Path     string       `yaml:"path"`
	Keep     []string     `yaml:"keep"`
	Money    []string     `yaml:"money"`
	Currency string       `yaml:"currency"`
	At       yamlfile.Place

	path, currency template
}

// factsShape types `facts` by the kept fields, so that reading one that is not kept fails to load.
func (a *action) factsShape() *shape {
	if len(a.Facts) == 0 {
		return nil
	}
	object := func() *shape { return &shape{kind: "object", fields: map[string]*shape{}} }
	all := object()
	for name, f := range a.Facts {
		for i, keep := range f.Keep {
			path := strings.Split(keep, ".")
			_, overlaps := Secrets(f.Keep[:i]).overlap(path)
			if overlaps || slices.Contains(path, "") {
				f.At.Key("keep").Faultf("%q is not a dotted path, or overlaps another", keep)
			}
			path = append([]string{name}, path...)
			parent := all
			for _, step := range path[:len(path)-1] {
				if parent.fields[step] == nil {
					parent.fields[step] = object()
				}
				parent = parent.fields[step]
			}
			parent.fields[path[len(path)-1]] = nil
		}
	}
	return all
}

func (a *action) compileFacts(deployment *Deployment) {
	for name, f := range a.Facts {
		checkName(f.At, name)
		f.At.Require("executor", "path")
		checkExecutor(f.At, f.Executor, deployment)
		checkReadable(f.At.Key("executor"), f.Executor, deployment)
		if len(f.Keep) == 0 {
			f.At.Faultf("needs `keep`: the fields to show to reviewers, and to check again before the call")
		}
		f.path = compilePath(f.At.Key("path"), f.Path, a.language.exactExpr)
		if f.path.reads("facts") || (f.path.reads("resource") && a.resource.reads("facts")) {
			f.At.Key("path").Faultf("cannot depend on facts, which are all read at once")
		}
		f.compileMoney(a.language)
	}
}

// Read is a GET that a draft needs before it can be judged.
type Read struct {
	Name     string
	Executor ExecutorName
	Path     string
	keep     []string
}

func (a *action) factReads(in *scope) ([]Read, error) {
	var reads []Read
	for _, name := range sortedKeys(a.Facts) {
		f := a.Facts[name]
		path, err := f.path.renderPath(in)
		if err != nil {
			return nil, err
		}
		reads = append(reads, Read{name, f.Executor, path, f.Keep})
	}
	return reads, nil
}

// KeepFacts returns the kept fields of the replies to the draft's reads, in their canonical form. A field that
// a reply lacks is left out, so any expression that reads it fails. Nothing is masked, because rules and the
// digest need the true values. A field that quotes a credential is therefore an error: it must not be stored.
func (d *Draft) KeepFacts(replies []Reply) (jsontext.Value, error) {
	facts := map[string]any{}
	for i, read := range d.Reads {
		if status := replies[i].Status; status/100 != 2 {
			return nil, fmt.Errorf("%s: HTTP %d", read.Name, status)
		}
		body, _ := decodeTree(replies[i].Body)
		if _, isObject := body.(map[string]any); !isObject {
			return nil, fmt.Errorf("%s: the reply is not a JSON object", read.Name)
		}
		kept := map[string]any{}
		for _, keep := range read.keep {
			path := strings.Split(keep, ".")
			field, present := lookUp(body, path)
			if !present {
				continue
			}
			if text, _ := json.Marshal(field, exactNumbers); replies[i].Credentials.Finds(text) {
				return nil, fmt.Errorf("%s.%s holds a credential of the executor; take it out of `keep`",
					read.Name, keep)
			}
			containerOf(kept, path)[path[len(path)-1]] = field
		}
		facts[read.Name] = kept
	}
	// Rounding would let a fact change without changing the digest.
	text, err := json.Marshal(facts, exactNumbers)
	if path, inexact := findInexactNumber(text); err == nil && inexact {
		return nil, fmt.Errorf("%s: a number cannot be kept exactly", strings.Join(path, "."))
	}
	return Canonicalize(text)
}

// Unread denies a draft whose facts could not be read.
func (d *Draft) Unread(cause error) {
	if d.denial != nil && d.denial.Cause == AmbiguousOwner { // that reason is more useful than the target's 404
		return
	}
	d.denial = new(reason(FactUnreadable, "The current state of the target could not be read (%.200v).", cause))
}

// hasAllFacts reports whether the facts have an entry for each of the action's.
func (a *action) hasAllFacts(facts jsontext.Value) bool {
	tree, _ := decodeTree(facts)
	for name := range a.Facts {
		if _, present := lookUp(tree, Path{name}); !present {
			return false
		}
	}
	return true
}

// diff is an action's `diff`.
type diff struct {
	Before yamlfile.Place `yaml:"before"`
	After  yamlfile.Place `yaml:"after"`
	At     yamlfile.Place

	before, after *value
}

func (d *diff) compile(l *language) {
	d.At.Require("before", "after")
	d.before = compileValue(d.Before, l.displayExpr)
	d.after = compileValue(d.After, l.displayExpr)
}

func (d *diff) render(in *scope) (*Edit, error) {
	before, err := d.before.json(in.masked())
	if err != nil {
		return nil, err
	}
	after, err := d.after.json(in.masked())
	return &Edit{Before: before, After: after}, err
}
