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
	Binding    Binding
	// Facts are those that a [FactReader] gave for the same request, or nil before they are read.
	Facts jsontext.Value
}

// Wording is what the policy says about how to show a proposal.
type Wording struct {
	Summary       string        `json:"summary"`
	Button        string        `json:"button,omitzero"`
	Reversibility Reversibility `json:"reversibility,omitzero"`
	Secrets       Secrets       `json:"secrets,omitempty"`
	// Order lists the top-level arguments as the schema does.
	Order []string `json:"order,omitempty"`
	// Binary lists the arguments that are files in base64.
	Binary   []Path   `json:"binary,omitempty"`
	Readings Readings `json:"readings,omitempty"`
	Diff     *Edit    `json:"diff,omitzero"`
	// MaskedPath stands in for the path of a request that has a secret in it.
	MaskedPath string `json:"masked_path,omitzero"`
	// Facts says, by name, how to show those that are not simply listed.
	Facts       map[string]FactView `json:"facts,omitempty"`
	FactChanges *FactChanges        `json:"fact_changes,omitzero"`
	Links       []Link              `json:"links,omitempty"`
	// Grants holds the label of each grant that the action has.
	Grants map[GrantName]string `json:"grants,omitempty"`
}

// Draft is a request with valid arguments, ready to be judged. The caller completes its intent with a
// salt, where the call goes, and the expiry.
type Draft struct {
	Intent   Intent
	Wording  Wording
	Executor ExecutorName // empty if the request is denied outright
	Lifetime time.Duration
	Plan     Plan
	// HasFacts is set if there are facts to read for it. A request that came without them can only be denied.
	HasFacts bool
	// Counterparties identify the action's recipients.
	Counterparties []Digest
	// ReadsIdle is set if any rule or limit of the policy needs to know when a session last proposed.
	ReadsIdle bool
	// Marks are those that its call leaves. ReadsMarks is set if its rules or limits need those of earlier calls.
	Marks      []Mark
	ReadsMarks bool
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
	// A draft outlives its request, and its verdict must not change when the request ends.
	d.scope.budget.ctx = context.WithoutCancel(ctx)
	return d, nil
}

func (p *Policy) draft(ctx context.Context, request Request) (*Draft, error) {
	args, err := canonicalArgs(request.Args)
	if err != nil {
		return nil, err
	}
	d := p.newDraft(request, args)
	d.denial = p.outrightDenial(request.Agent, request.Action)
	if d.denial != nil {
		return d, nil
	}

	a := d.action
	var tree any
	if d.Intent.Args, tree, err = a.schema.normalize(ctx, args); err != nil {
		return nil, err
	}
	d.scope = scope{
		intent:   &d.Intent,
		session:  request.Session,
		programs: p.programs,
		args:     a.schema.shape.celValue(tree),
		values:   map[string]any{},
		trees:    map[string]any{"args": tree},
		budget:   newBudget(ctx, len(d.Intent.Args)),
		scrubber: sync.OnceValue(func() Scrubber { return a.Secret.Scrubber(d.Intent.Args) }),
	}
	if len(a.Secret) > 0 {
		d.scope.maskedArgs = a.Secret.maskTree(d.scope.args)
	}
	d.Executor = a.Execute.Executor
	d.Plan = a.plan()
	d.Marks = a.Marks
	d.ReadsMarks = a.readsMarks
	d.Wording.Order = a.schema.order
	d.Wording.Binary = a.schema.binaryPaths(tree)
	if err := d.derive(request.Facts); err != nil {
		return nil, err
	}
	// Readings and the masked path ignore errors, so check here that none was skipped because the budget ran out.
	return d, d.fail("wording", d.scope.budget.exceeded)
}

// derive fills in all that follows from the arguments and the facts.
func (d *Draft) derive(facts jsontext.Value) (err error) {
	a := d.action
	known := d.useFacts(facts)
	if known || !a.resource.reads("facts") {
		d.Intent.Resource = d.render("resource", a.resource, d.scope.masked(), "")
		if len(d.Intent.Resource) > maxResource || strings.ContainsRune(d.Intent.Resource, 0) {
			return d.badResource()
		}
		d.denial = cmp.Or(d.denial, d.policy.checkSpelling(d.Intent.Resource))
	}
	d.Intent.Version = a.version(d.policy.OwnerOf(d.Intent.Resource))
	if len(a.Facts) > 0 {
		// The first reads depend on the request alone, so a fault in one is found before any is made.
		if _, err := d.FactReader(d.scope.budget.ctx).Next(); err != nil {
			return d.fail("facts", err)
		}
		d.HasFacts = true
	}
	if d.HasFacts && !known {
		d.Unread(errors.New("the target has not been asked"))
		return nil
	}

	d.Wording.Summary = d.render("summary", a.summary, d.scope.shown(), d.Wording.Summary)
	d.Wording.Button = d.render("button", a.button, d.scope.shown(), "")
	d.Wording.Readings = d.readings()
	d.Wording.Links = a.renderLinks(&d.scope)
	d.Wording.Grants = d.grantLabels()
	if a.Diff != nil {
		if d.Wording.Diff, err = a.Diff.render(&d.scope, d.Wording.Readings); err != nil {
			return d.fail("diff", err)
		}
		scrubber := d.scope.scrubber() // a fact may quote a secret
		d.Wording.Diff.Before = scrubber.JSON(d.Wording.Diff.Before)
		d.Wording.Diff.After = scrubber.JSON(d.Wording.Diff.After)
	}
	if d.Counterparties, err = a.counterparties(&d.scope); err != nil {
		return d.fail("counterparty", err)
	}
	if d.Intent.Question, err = a.Answer.question(&d.scope); err != nil {
		return d.fail("choices", err)
	}
	if a.Execute.Tool != "" {
		d.Intent.Call.Tool, err = a.Execute.toolCall(&d.scope)
	} else {
		d.Intent.Call.HTTP, err = a.Execute.request(&d.scope)
		d.Wording.MaskedPath = a.Execute.maskedPath(&d.scope)
	}
	return d.fail("call", err)
}

// useFacts takes the facts if they are all that the action has, and reports whether it did.
func (d *Draft) useFacts(facts jsontext.Value) bool {
	if len(d.action.Facts) == 0 {
		return false
	}
	informed := d.scope.with("facts", facts)
	if !d.action.hasAllFacts(informed) {
		return false
	}
	d.scope = *informed
	d.Intent.Facts = facts
	if len(d.action.Secret) > 0 {
		d.scope.noteEchoes()
	}
	d.Wording.Facts = d.action.factViews()
	return true
}

// fail returns err if the request is at fault. Any other error denies the draft, and fail returns nil.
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
		Binding:    earlier.Binding,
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
		d = p.newDraft(request, earlier.Args)
		d.denial = &Reason{Cause: NoLongerValid, Text: "It does not fit the current policy: " + err.Error() + "."}
	}
	return d, nil
}

func (p *Policy) newDraft(request Request, args jsontext.Value) *Draft {
	d := &Draft{
		Intent: Intent{
			ID:         request.ID,
			Action:     request.Action,
			Args:       args,
			Facts:      jsontext.Value("{}"),
			Agent:      request.Agent,
			OnBehalfOf: request.OnBehalfOf,
			Binding:    request.Binding,
		},
		Wording:   Wording{Summary: "Run " + string(request.Action), Secrets: p.Secrets(request.Action)},
		Lifetime:  defaultExpiry,
		ReadsIdle: p.readsIdle,
		policy:    p,
		action:    p.action(request.Action),
		scope:     scope{budget: newBudget(context.Background(), 0)},
	}
	if a := d.action; a != nil {
		d.Lifetime = a.Expires
		d.Plan.Glob = a.glob()
		d.Intent.Version = a.version("")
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

// exactJSON returns the canonical form of JSON. It refuses JSON that is over the limits, or that has a number
// which the canonical form would round.
func exactJSON(args jsontext.Value) (jsontext.Value, error) {
	if err := CheckJSON(args); err != nil {
		return nil, Invalid("args", "cannot be read: "+err.Error())
	}
	if err := checkContainerCount(args); err != nil {
		return nil, err
	}
	if path, found := findInexactNumber(args); found {
		return nil, Invalid(argumentField(path),
			"is a number that cannot be kept exactly; send it as a string or with fewer digits")
	}
	return Canonicalize(args)
}

func (d *Draft) render(key string, t template, in *scope, fallback string) string {
	text, err := t.render(in)
	if err != nil {
		_ = d.fail(key, err) // plain text escapes nothing, so the request is never at fault and this always denies
		return fallback
	}
	return text
}

// failure explains an expression that could not be evaluated.
func failure(what, rule string, err error) Reason {
	text := fmt.Sprintf("%s could not be evaluated (%.200v).", what, err)
	return Reason{Cause: ExpressionFailed, Rule: rule, Text: text}
}

// outrightDenial says why the agent may never run the action, or returns nil.
func (p *Policy) outrightDenial(agentName AgentName, actionName ActionName) *Reason {
	a, agent := p.action(actionName), p.agents[agentName]
	switch {
	case a == nil:
		return new(p.unknownAction(actionName))
	case a.Tier == Prohibited:
		return new(reason(ActionProhibited, "The action %s is prohibited.", actionName))
	case agentName == UndoAgent: // a person asks, and the policy itself names the action
	case !anyMatches(agent.Actions, string(actionName)):
		return new(reason(NotOnList, "The policy does not let %s use the action %s.", agentName, actionName))
	case a.Data.above(agent.Clearance):
		return new(reason(AboveClearance, "The action %s handles %s data, but %s is only cleared for %s data.",
			actionName, a.Data, agentName, agent.Clearance))
	}
	return nil
}

// Governs reports whether the intent was drafted under the terms that this policy has for it.
func (p *Policy) Governs(intent Intent) bool {
	return p.outrightDenial(intent.Agent, intent.Action) == nil &&
		intent.Version == p.action(intent.Action).version(p.OwnerOf(intent.Resource))
}
