package policy

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"cel.dev/cel-go/common/ast"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const defaultVerifyWithin = time.Minute

// verification is an action's `verify`, or the `search` inside it.
type verification struct {
	Path    string        `yaml:"path"`
	Matches string        `yaml:"matches"`
	Absent  string        `yaml:"absent"`
	Pending string        `yaml:"pending"`
	Within  time.Duration `yaml:"within"`
	Search  *verification `yaml:"search"`
	At      yamlfile.Place

	path                     template
	matches, absent, pending *expression
}

func (v *verification) compile(l *language, within time.Duration) {
	v.compileCheck(l, within, "result")
	if search := v.Search; search != nil {
		search.compileCheck(l, v.Within)
		if search.Search != nil {
			search.At.Faultf("is for when the reply was lost, so it can hold no `search`")
		}
	}
}

// compileCheck compiles the path and the conditions, which may read those variables.
func (v *verification) compileCheck(l *language, within time.Duration, variables ...string) {
	v.At.Require("path", "matches")
	v.Within = cmp.Or(v.Within, within)
	v.path = compilePath(v.At.Key("path"), v.Path, func(source string) (*expression, error) {
		return l.privateExpr(l.envAfterCall(variables...), source)
	})
	answered := l.envAfterCall(append(variables, "response")...)
	v.matches = l.conditionAfterCall(answered, v.At.Key("matches"), v.Matches)
	v.absent = l.conditionAfterCall(answered, v.At.Key("absent"), v.Absent)
	v.pending = l.conditionAfterCall(answered, v.At.Key("pending"), v.Pending)
}

func (v *verification) expressions() []*expression {
	return append(v.path.expressions(), v.matches, v.absent, v.pending)
}

// Finding is what one check of the target shows.
type Finding string

// The findings. The first four are also how a verification can end.
const (
	Verified      Finding = "verified"
	Absent        Finding = "absent"
	Contradictory Finding = "contradictory"
	Unreadable    Finding = "indeterminate"
	StillPending  Finding = "pending"
)

// Probe is the way to check one proposal's effect.
type Probe struct {
	Path string
	spec *verification
	in   *scope
	lost bool
}

// Probe returns the check for a call that gave that result, or whose reply was lost. It reports false if
// the policy has none that can be made.
func (d *Draft) Probe(result Result, lost bool) (Probe, bool) {
	if d.denial != nil || d.action.Verify == nil {
		return Probe{}, false
	}
	spec := d.action.Verify
	restored := result.restore()
	possible := restored.isCompleteFor(spec.expressions()...)
	if spec.Search != nil && (lost || !possible) {
		spec = spec.Search
		possible = true
	}
	in := d.scope.with("result", restored.json)
	path, err := spec.path.renderPath(in)
	return Probe{Path: path, spec: spec, in: in, lost: lost}, possible && err == nil
}

// Judge says what the target's reply shows. Only a 2xx can contradict the effect. Any status other than that, a 404
// or a 410 is [Unreadable].
func (p Probe) Judge(reply Reply) Finding {
	found := reply.Status/100 == 2
	if !found && reply.Status != http.StatusNotFound && reply.Status != http.StatusGone {
		return Unreadable
	}
	in := p.in.with("response", reply.asResponse())
	if !found {
		return p.judgeMissing(in)
	}
	for _, step := range []struct {
		when *expression
		then Finding
	}{{p.spec.absent, Absent}, {p.spec.pending, StillPending}, {p.spec.matches, Verified}} {
		if step.when == nil {
			continue
		}
		holds, err := step.when.holds(in)
		switch {
		case err != nil:
			return Unreadable
		case holds:
			return step.then
		}
	}
	if p.lost && p.spec.absent == nil {
		return Absent // this may just be the old state, which the lost call could still change
	}
	return Contradictory
}

// judgeMissing is for a 404 or 410. A condition that fails does not hold here, since it was written for the body of a
// 2xx. For the same reason, only a `matches` that reads the status can verify.
func (p Probe) judgeMissing(in *scope) Finding {
	holds := func(condition *expression) bool {
		if condition == nil {
			return false
		}
		truth, err := condition.holds(in)
		return truth && err == nil
	}
	switch {
	case holds(p.spec.absent):
		return Absent
	case readsStatus(p.spec.matches) && !holds(p.spec.pending) && holds(p.spec.matches):
		return Verified
	default:
		return Unreadable
	}
}

func readsStatus(condition *expression) bool {
	return slices.ContainsFunc(condition.uses("response"), func(use ast.NavigableExpr) bool {
		return slices.Equal(selectedPath(use), []string{"status"})
	})
}

// asResponse returns the reply as the variable `response`.
func (r Reply) asResponse() jsontext.Value {
	body := cmp.Or(string(r.Body), "null")
	return jsontext.Value(`{"status":` + strconv.Itoa(r.Status) + `,"body":` + body + `}`)
}
