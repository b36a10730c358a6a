package policy

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
)

// maxResource is the longest resource name, in bytes. Resources are indexed.
const maxResource = 1024

// Request is what an agent asks for, under the id that its proposal will have.
type Request struct {
	ID         ID
	Agent      AgentName
	Action     ActionName
	Args       jsontext.Value
	OnBehalfOf Principal
	Session    string
	// Facts are those that [Draft.KeepFacts] gave for the same request, or nil before they are read.
	Facts jsontext.Value
}

// Wording is how the policy has a proposal shown.
type Wording struct {
	Summary       string        `json:"summary"`
	Button        string        `json:"button,omitzero"`
	Reversibility Reversibility `json:"reversibility,omitzero"`
	Secrets       Secrets       `json:"secrets,omitempty"`
	// Order lists the top-level arguments as the schema does.
	Order []string `json:"order,omitempty"`
	// Binary lists the arguments that are files in base64.
	Binary   []Path    `json:"binary,omitempty"`
	Readings []Reading `json:"readings,omitempty"`
	Diff     *Edit     `json:"diff,omitzero"`
	// MaskedPath stands in for the path of a request that has a secret in it.
	MaskedPath string `json:"masked_path,omitzero"`
}

// Draft is a request with sound arguments, ready to be judged. The caller completes its intent with a
// salt, where the call goes, and the expiry.
type Draft struct {
	Intent   Intent
	Wording  Wording
	Executor ExecutorName // empty if the request is denied outright
	Lifetime time.Duration
	Plan     Plan
	// Reads lists the facts of its action. Unless the request came with them, the draft can only be denied.
	Reads []Read
	// Counterparties are those to whom the action goes.
	Counterparties []Digest
	// ReadsIdle is set if any rule or limit of the policy needs to know when a session last proposed.
	ReadsIdle bool
	// Editors are the reviewers whose edits led to it. The caller sets them before it is judged.
	Editors []Principal

	policy *Policy
	action *action
	scope  scope
	denial *Reason
}

// Draft checks a request's arguments and derives its resource and wording. The error is an [*InvalidError], or
// the context's. A request that can only be denied still gets a draft, so that the denial is recorded.
func (p *Policy) Draft(ctx context.Context, request Request) (*Draft, error) {
	d, err := p.draft(ctx, request)
	if err := cmp.Or(ctx.Err(), err); err != nil {
		return nil, err
	}
	d.scope.budget.ctx = context.WithoutCancel(ctx) // a draft outlives its request, and no verdict may depend on that
	return d, nil
}

func (p *Policy) draft(ctx context.Context, request Request) (*Draft, error) {
	args, err := canonicalArgs(request.Args)
	if err != nil {
		return nil, err
	}
	d := p.bareDraft(request, args)
	if d.denial = p.barred(request.Agent, request.Action); d.denial != nil {
		return d, nil
	}

	a := d.action
	var tree any
	if d.Intent.Args, tree, err = a.schema.normalize(ctx, args); err != nil {
		return nil, err
	}
	d.scope = scope{
		intent: &d.Intent, session: request.Session, args: a.schema.shape.celValue(tree),
		values: map[string]any{}, trees: map[string]any{"args": tree},
		budget: newBudget(ctx, len(d.Intent.Args)),
		echoes: sync.OnceValue(func() Scrubber { return a.Secret.Scrubber(d.Intent.Args) }),
	}
	d.scope.maskedArgs = a.Secret.maskTree(d.scope.args)
	d.Executor, d.Plan = a.Execute.Executor, a.plan()
	d.Wording.Order, d.Wording.Binary = a.schema.order, a.schema.binaryPaths(tree)
	if err := d.derive(request.Facts); err != nil {
		return nil, err
	}
	// Readings and the masked path overlook errors, and must not be left out for want of budget.
	return d, d.fail("wording", d.scope.budget.exceeded)
}

// derive fills in all that follows from the arguments and the facts.
func (d *Draft) derive(facts jsontext.Value) (err error) {
	a := d.action
	known := len(a.Facts) > 0 && a.covers(facts)
	if known {
		d.Intent.Facts, d.scope = facts, *d.scope.with("facts", facts)
	}
	if known || !a.resource.reads("facts") {
		d.Intent.Resource = d.render("resource", a.resource, "")
		if len(d.Intent.Resource) > maxResource || strings.ContainsRune(d.Intent.Resource, 0) {
			return Invalid("args", fmt.Sprintf("give a resource name that is longer than %d bytes or holds a NUL", maxResource))
		}
		d.denial = cmp.Or(d.denial, d.policy.checkSpelling(d.Intent.Resource))
	}
	d.Intent.Version = a.version(d.policy.OwnerOf(d.Intent.Resource))
	if d.Reads, err = a.reads(&d.scope); err != nil {
		return d.fail("facts", err)
	}
	if len(a.Facts) > 0 && !known {
		d.Unread(errors.New("it has not been asked"))
		return nil
	}

	d.Wording.Summary = d.render("summary", a.summary, d.Wording.Summary)
	d.Wording.Button = d.render("button", a.button, "")
	d.Wording.Readings = append(d.readings(a.summary, a.button), d.factReadings()...)
	if a.Diff != nil {
		if d.Wording.Diff, err = a.Diff.render(&d.scope); err != nil {
			return d.fail("diff", err)
		}
		echoes := d.scope.echoes() // a fact may quote a secret
		d.Wording.Diff.Before, d.Wording.Diff.After = echoes.JSON(d.Wording.Diff.Before), echoes.JSON(d.Wording.Diff.After)
	}
	if d.Counterparties, err = a.counterparties(&d.scope); err != nil {
		return d.fail("counterparty", err)
	}
	if a.Execute.Tool != "" {
		d.Intent.Call.Tool, err = a.Execute.toolCall(&d.scope)
	} else {
		d.Intent.Call.HTTP, err = a.Execute.request(&d.scope)
		d.Wording.MaskedPath = a.Execute.maskedPath(&d.scope)
	}
	return d.fail("call", err)
}

// fail returns an error that is the request's fault, and turns any other into a denial.
func (d *Draft) fail(key string, err error) error {
	if _, invalid := errors.AsType[*InvalidError](err); invalid || err == nil {
		return err
	}
	if d.denial == nil {
		d.denial = new(failure("The action's "+key, "", err))
	}
	return nil
}

// Redraft drafts a stored intent again under this policy. No agent is waiting to correct the request, so
// anything that is now wrong with it becomes a denial. The only error is the context's.
func (p *Policy) Redraft(ctx context.Context, id ID, earlier Intent, session string) (*Draft, error) {
	request := Request{
		ID:         id,
		Agent:      earlier.Agent,
		Action:     earlier.Action,
		Args:       earlier.Args,
		OnBehalfOf: p.Resolve(earlier.OnBehalfOf),
		Session:    session,
		Facts:      earlier.Facts,
	}
	d, err := p.Draft(ctx, request)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err == nil {
		err = p.RecheckRequester(request.Agent, request.OnBehalfOf)
	}
	if err != nil {
		d = p.bareDraft(request, earlier.Args)
		d.denial = &Reason{Cause: NoLongerValid, Text: "It does not fit the current policy: " + err.Error() + "."}
	}
	return d, nil
}

func (p *Policy) bareDraft(request Request, args jsontext.Value) *Draft {
	d := &Draft{
		Intent:    Intent{ID: request.ID, Action: request.Action, Args: args, Facts: jsontext.Value("{}"), Agent: request.Agent, OnBehalfOf: request.OnBehalfOf},
		Wording:   Wording{Summary: "Run " + string(request.Action), Secrets: p.Secrets(request.Action)},
		Lifetime:  defaultExpiry,
		ReadsIdle: p.readsIdle,
		policy:    p,
		action:    p.actions[request.Action],
		scope:     scope{budget: newBudget(context.Background(), 0)},
	}
	if a := d.action; a != nil {
		d.Lifetime, d.Intent.Version = a.Expires, a.version("")
		d.Wording.Reversibility = a.Reversibility
	}
	return d
}

func canonicalArgs(args jsontext.Value) (jsontext.Value, error) {
	if args.Kind() != '{' {
		return nil, Invalid("args", "must be a JSON object")
	}
	return exactJSON(args)
}

// exactJSON returns the canonical form of JSON that is within the limits, and loses nothing by it.
func exactJSON(args jsontext.Value) (jsontext.Value, error) {
	if err := CheckJSON(args); err != nil {
		return nil, Invalid("args", "cannot be read: "+err.Error())
	}
	if err := checkBreadth(args); err != nil {
		return nil, err
	}
	if path, found := findInexactNumber(args); found {
		return nil, Invalid(argumentField(path), "is a number that cannot be kept exactly; send it as a string or with fewer digits")
	}
	return Canonicalize(args)
}

func (d *Draft) render(key string, t template, fallback string) string {
	text, err := t.render(d.scope.masked())
	if err != nil {
		_ = d.fail(key, err) // plain text has no place to leave, so this is a denial
		return fallback
	}
	return text
}

// failure explains an expression that could not be evaluated.
func failure(what, rule string, err error) Reason {
	return Reason{Cause: ExpressionFailed, Rule: rule, Text: fmt.Sprintf("%s could not be evaluated (%.200v).", what, err)}
}

// barred says why the agent may never run the action, or returns nil.
func (p *Policy) barred(agentName AgentName, actionName ActionName) *Reason {
	a, agent := p.actions[actionName], p.agents[agentName]
	switch {
	case a == nil:
		return new(reason(UnknownAction, "The policy has no action named %s.", actionName))
	case a.Tier == Prohibited:
		return new(reason(ActionProhibited, "The action %s is prohibited.", actionName))
	case agentName == UndoAgent: // a person asks, and the policy itself names the action
	case !anyMatches(agent.Actions, string(actionName)):
		return new(reason(NotOnList, "The action %s is not on the list of %s.", actionName, agentName))
	case a.Data.above(agent.Clearance):
		return new(reason(AboveClearance, "The action %s handles %s data, and %s is cleared up to %s.", actionName, a.Data, agentName, agent.Clearance))
	}
	return nil
}

// Governs reports whether the intent was drafted under the terms that this policy has for it.
func (p *Policy) Governs(intent Intent) bool {
	return p.barred(intent.Agent, intent.Action) == nil &&
		intent.Version == p.actions[intent.Action].version(p.OwnerOf(intent.Resource))
}
