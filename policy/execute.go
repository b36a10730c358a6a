package policy

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Plan is how a proposal is carried out and followed up.
type Plan struct {
	// Caller means that the agent claims the approval, and acts itself.
	Caller bool `json:"caller,omitzero"`
	// SignOff means that the decision is the whole effect. If it NeedsAnswer, that is its result.
	SignOff     bool `json:"sign_off,omitzero"`
	NeedsAnswer bool `json:"needs_answer,omitzero"`
	// Idempotent means that sending the same call again cannot repeat its effect.
	Idempotent bool `json:"idempotent,omitzero"`
	// Exclusive proposals depend on facts, and so run one at a time for each resource.
	Exclusive    bool   `json:"exclusive,omitzero"`
	VerifyWithin Period `json:"verify_within,omitzero"`
	SearchWithin Period `json:"search_within,omitzero"`
	UndoWithin   Period `json:"undo_within,omitzero"`
	Cooldown     Period `json:"cooldown,omitzero"`
	// Glob is the key of the action's entry, if that is a glob. The agent has then chosen the action's name.
	Glob ActionName `json:"glob,omitzero"`
	// RecordsUnknown is set by `on_unknown: record`.
	RecordsUnknown bool `json:"records_unknown,omitzero"`
}

// Period is a duration that can be stored: JSON has no form for a [time.Duration].
type Period time.Duration

// String writes the period as a policy would.
func (p Period) String() string {
	const day = Period(24 * time.Hour)
	if p > day && p%day == 0 {
		return strconv.FormatInt(int64(p/day), 10) + "d"
	}
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(time.Duration(p).String())
}

// From returns the end of the period, given its start.
func (p Period) From(start time.Time) time.Time { return start.Add(time.Duration(p)) }

// execution is an action's `execute`.
type execution struct {
	Executor   ExecutorName      `yaml:"executor"`
	Method     string            `yaml:"method"`
	Path       string            `yaml:"path"`
	Headers    map[string]string `yaml:"headers"`
	JSON       yamlfile.Place    `yaml:"json"`
	Form       yamlfile.Place    `yaml:"form"`
	Tool       string            `yaml:"tool"`
	Idempotent bool              `yaml:"idempotent"`
	Refused    string            `yaml:"refused"`
	Returns    yamlfile.Place    `yaml:"returns"`
	At         yamlfile.Place

	caller, none        bool
	path                template
	headers             map[string]template
	json, form, returns *value
	refused             *expression
}

func (x *execution) DecodeYAML(at yamlfile.Place) {
	type keys execution
	x.At = at
	if at.IsMap() {
		at.Decode((*keys)(x))
		return
	}
	var way string
	yamlfile.OneOf(at, &way, "way to execute", "caller", "none")
	x.none = way == "none"
	x.caller = !x.none
}

var (
	methods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}
	// reservedHeaders route, frame or identify a request, so only the gate may set them.
	reservedHeaders = []string{
		"Host", "Connection", "Content-Length", "Transfer-Encoding", "Upgrade", "Idempotency-Key",
	}
)

func (x *execution) compile(l *language, deployment *Deployment) {
	if x.caller || x.none || !x.At.Exists() {
		return
	}
	x.At.Require("executor")
	checkExecutor(x.At, x.Executor, deployment)
	x.json = compileValue(x.JSON, l.callExpr)
	x.returns = compileValue(x.Returns, func(source string) (*expression, error) {
		return l.publicExpr(l.envAfterCall("result"), source)
	})
	if x.At.Key("tool").Exists() || deployment.isMCP(x.Executor) {
		x.checkTool(deployment)
		x.compileRefused(l, toolAnswer)
	} else {
		x.compileRequest(l)
		x.compileRefused(l, httpAnswer)
	}
}

func (x *execution) compileRequest(l *language) {
	hasBody := x.JSON.Exists() || x.Form.Exists()
	x.Method = strings.ToUpper(x.Method)
	if hasBody {
		x.Method = cmp.Or(x.Method, http.MethodPost)
	}
	switch {
	case x.Method == "" && (x.Path != "" || x.Headers != nil):
		x.At.Faultf("`path` and `headers` need a `method`; without one, the executor's url gets the signed webhook")
	case x.Method != "" && !slices.Contains(methods, x.Method):
		x.At.Key("method").Faultf("%s", yamlfile.Unknown("method", x.Method, methods))
	case x.JSON.Exists() && x.Form.Exists():
		x.At.Faultf("a request has one body: `json` or `form`")
	case hasBody && x.Method == http.MethodGet:
		x.At.Faultf("a GET has no body; put the values in the query of `path`")
	}

	x.path = compilePath(x.At.Key("path"), x.Path, l.callExpr)
	x.headers = map[string]template{}
	for name, text := range x.Headers {
		at := x.At.Key("headers").Key(name)
		header := http.CanonicalHeaderKey(name)
		_, repeated := x.headers[header]
		if repeated || !httpguts.ValidHeaderFieldName(name) || slices.Contains(reservedHeaders, header) {
			at.Faultf("is not a header that a policy can set, or is set twice")
		}
		x.headers[header] = compileTemplate(at, text, l.callExpr)
	}
	x.form = compileValue(x.Form, l.callExpr)
}

// requestExpressions returns those that say what is sent.
func (x *execution) requestExpressions() []*expression {
	expressions := x.path.expressions()
	for _, header := range x.headers {
		expressions = append(expressions, header.expressions()...)
	}
	for _, body := range []*value{x.json, x.form} {
		if body != nil {
			expressions = append(expressions, body.expressions()...)
		}
	}
	return expressions
}

// checkTier refuses a write at `observe`: it would run unreviewed, and a lost reply would be taken for a failure.
func (x *execution) checkTier(tier Tier) {
	if tier == Observe && x.Method != http.MethodGet && slices.Contains(methods, x.Method) {
		x.At.Key("method").Faultf("a %s writes, and the tier observe only reads; use GET, or a higher tier", x.Method)
	}
}

func checkExecutor(parent yamlfile.Place, name ExecutorName, deployment *Deployment) {
	if deployment != nil && name != "" && !slices.Contains(deployment.Executors, name) {
		parent.Key("executor").Faultf("%s", yamlfile.Unknown("executor", name, deployment.Executors))
	}
}

// request renders the call. It is nil for a signed webhook, a tool, a caller and a sign-off.
func (x *execution) request(in *scope) (*HTTP, error) {
	if x.Method == "" {
		return nil, nil
	}
	path, err := x.path.renderPath(in)
	if err != nil {
		return nil, err
	}
	body, contentType, err := x.body(in)
	if err != nil {
		return nil, err
	}
	request := &HTTP{Method: x.Method, Path: path, Headers: map[string]string{}, Body: body}
	if contentType != "" {
		request.Headers["Content-Type"] = contentType
	}
	for name, t := range x.headers {
		if request.Headers[name], err = t.renderHeader(in); err != nil {
			return nil, err
		}
	}
	return request, nil
}

// maskedPath renders the path with a mask in place of each expression that reads a secret, whatever the
// expression does with it. It is empty if none reads one.
func (x *execution) maskedPath(in *scope) string {
	path := slices.Clone(x.path)
	masked := false
	for i, part := range path {
		if part.value != nil && part.value.readsSecret {
			path[i] = templatePart{text: part.text + Mask}
			masked = true
		}
	}
	if !masked {
		return ""
	}
	text, _ := path.renderPath(in) // the call's own path fails in the same way, and is reported
	return text
}

// ShownPath returns the path of an intent's request, without its secrets.
func (w Wording) ShownPath(intent Intent) string {
	path := cmp.Or(w.MaskedPath, intent.Call.Path)
	return maskSpans(path, w.Secrets.Scrubber(intent.Args).find(path))
}

func (x *execution) body(in *scope) (body, contentType string, err error) {
	switch {
	case x.json != nil:
		text, err := x.json.json(in)
		if len(text) == 0 {
			return "", "", err
		}
		return string(text), "application/json", err
	case x.form != nil:
		tree, _, err := x.form.build(in)
		form := url.Values{}
		if err == nil {
			err = encodeForm(in.activeBudget(), form, "", tree)
		}
		if form.Has("") {
			err = errors.New("`form` must be a map")
		}
		return form.Encode(), "application/x-www-form-urlencoded", err
	default:
		return "", "", nil
	}
}

// encodeForm names nested values a[b] and a[0]. Each value repeats its parent's name, so names count against
// the budget.
func encodeForm(b *budget, form url.Values, name string, tree any) error {
	if err := b.write(len(name)); err != nil {
		return err
	}
	encodeChild := func(key string, child any) error {
		switch {
		case key == "" || (name != "" && strings.ContainsAny(key, "[]")):
			return Invalid("args",
				"have a name that is empty or holds a square bracket, which would change its place in the form")
		case name == "":
			return encodeForm(b, form, key, child)
		default:
			return encodeForm(b, form, name+"["+key+"]", child)
		}
	}
	switch tree := tree.(type) {
	case map[string]any:
		for _, key := range sortedKeys(tree) {
			if err := encodeChild(key, tree[key]); err != nil {
				return err
			}
		}
	case []any:
		for i, item := range tree {
			if err := encodeChild(strconv.Itoa(i), item); err != nil {
				return err
			}
		}
	case bool:
		form.Set(name, strconv.FormatBool(tree))
	default:
		if text, isScalar := scalarText(tree); isScalar {
			form.Set(name, text)
		}
	}
	return nil
}

// Returned gives the part of the executor's reply that `returns` selects, or all of it if there is no `returns`.
// `returns` is written for a success, so it selects nothing from a refusal.
func (d *Draft) Returned(body jsontext.Value, accepted bool) (jsontext.Value, error) {
	returns := d.action.Execute.returns
	switch {
	case returns == nil:
		return body, nil
	case !accepted || d.denial != nil:
		return nil, nil
	default:
		return returns.json(d.scope.masked().with("result", body))
	}
}

// SameArgs reports whether what a caller is about to run is exactly what was approved.
func SameArgs(approved, claimed jsontext.Value) bool {
	claimed, err := canonicalArgs(claimed)
	return err == nil && string(claimed) == string(approved)
}
