package policy

import (
	"cmp"
	"net/http"
	"strconv"
	"time"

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
	v.At.Require("path", "matches")
	v.Within = cmp.Or(v.Within, within)
	v.path = compilePath(v.At.Key("path"), v.Path, func(source string) (*expression, error) { return l.private(l.afterwards(), source) })
	if v.path.reads("response") {
		v.At.Key("path").Faultf("cannot depend on the response that it asks for")
	}
	v.matches = l.followUp(v.At.Key("matches"), v.Matches)
	v.absent = l.followUp(v.At.Key("absent"), v.Absent)
	v.pending = l.followUp(v.At.Key("pending"), v.Pending)
	if search := v.Search; search != nil {
		if search.compile(l, v.Within); search.Search != nil || search.needsResult() {
			search.At.Faultf("is for when the reply was lost, so it can hold no `search` and read no `result`")
		}
	}
}

func (v *verification) needsResult() bool {
	return v.path.reads("result") || v.matches.reads("result") || v.absent.reads("result") || v.pending.reads("result")
}

// Finding is what one look at the target shows.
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
}

// Probe returns the check for a call that gave that result, or whose reply was lost. It reports false if
// the policy has none that can be made.
func (d *Draft) Probe(result jsontext.Value, lost bool) (Probe, bool) {
	if d.denial != nil || d.action.Verify == nil {
		return Probe{}, false
	}
	if isMasked(result) {
		result = nil // what was masked may be what names the effect
	}
	spec := d.action.Verify
	if (lost || (len(result) == 0 && spec.needsResult())) && spec.Search != nil {
		spec = spec.Search
	}
	in := d.scope.with("result", result)
	path, err := spec.path.renderPath(in)
	return Probe{path, spec, in}, err == nil && (len(result) > 0 || !spec.needsResult())
}

// Judge says what the target's reply shows. Only a success can match or contradict, only that or a
// "not found" can show absence, and a condition that fails settles nothing.
func (p Probe) Judge(reply Reply) Finding {
	found := reply.Status/100 == 2
	if !found && reply.Status != http.StatusNotFound && reply.Status != http.StatusGone {
		return Unreadable
	}
	if len(reply.Body) == 0 {
		reply.Body = jsontext.Value("null")
	}
	in := p.in.with("response", jsontext.Value(`{"status":`+strconv.Itoa(reply.Status)+`,"body":`+string(reply.Body)+`}`))
	for _, step := range []struct {
		when *expression
		then Finding
	}{{p.spec.absent, Absent}, {p.spec.pending, StillPending}, {p.spec.matches, Verified}} {
		if step.when == nil {
			continue
		}
		switch holds, err := step.when.holds(in); {
		case err != nil, !found && (step.then != Absent || !holds):
			return Unreadable
		case holds:
			return step.then
		}
	}
	return Contradictory
}
