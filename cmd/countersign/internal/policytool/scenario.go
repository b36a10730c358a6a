package policytool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// defaultTime is a Wednesday at noon. It is fixed, so that a case gives the same result whenever it is run.
var defaultTime = time.Date(2030, time.January, 2, 12, 0, 0, 0, time.UTC)

// earlierProposal stands where a reason would name a proposal whose id is not known.
const earlierProposal policy.ID = "(unnamed)"

// caseSession stands for the id of a session that a host would have opened.
const caseSession policy.SessionID = "ses_00000000000000000000"

// proposal is what an agent would send.
type proposal struct {
	Agent      policy.AgentName  `yaml:"agent"`
	Action     policy.ActionName `yaml:"action"`
	Args       document          `yaml:"args"`
	RawArgs    string            `yaml:"raw_args"` // for what YAML cannot hold, such as cut-off JSON
	OnBehalfOf string            `yaml:"on_behalf_of"`
	Session    string            `yaml:"session"`
}

// DecodeYAML implements [yamlfile.Decoder].
func (p *proposal) DecodeYAML(at yamlfile.Place) {
	type keys proposal
	p.Args = document("{}")
	at.Decode((*keys)(p))
	at.Require("agent", "action")
	if p.RawArgs != "" {
		p.Args = document(p.RawArgs)
		if at.Key("args").Exists() {
			at.Faultf("has both `args` and `raw_args`; keep one")
		}
	}
}

// document is JSON that was written as YAML.
type document jsontext.Value

// DecodeYAML implements [yamlfile.Decoder].
func (d *document) DecodeYAML(at yamlfile.Place) {
	var err error
	if *d, err = json.Marshal(at.JSON()); err != nil {
		at.Faultf("%v", err)
	}
}

// history is what the server's records would say.
type history struct {
	Used            map[string]amount `yaml:"used"`
	NewCounterparty bool              `yaml:"new_counterparty"`
	Idle            time.Duration     `yaml:"idle"`
	Marks           []policy.Mark     `yaml:"marks"`
	Grant           policy.GrantName  `yaml:"grant"`
	Rejected        []document        `yaml:"rejected"`
}

// amount is how much of a limit is used.
type amount int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (a *amount) UnmarshalText(text []byte) error {
	n, err := strconv.ParseInt(string(text), 10, 64)
	if err != nil || n < 0 {
		return fmt.Errorf("%q is not a whole number of zero or more", text)
	}
	*a = amount(n)
	return nil
}

// moment is a time with its zone.
type moment struct{ time.Time }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *moment) UnmarshalText(text []byte) error {
	if m.Time.UnmarshalText(text) != nil {
		return fmt.Errorf("%q is not a time with its zone, such as 2030-01-02T22:30:00+01:00", text)
	}
	return nil
}

// Explain judges the case as a real proposal would be judged. The error is a [*policy.InvalidError].
func (c Case) Explain(rules *policy.Policy) (Explanation, error) {
	draft, err := c.draft(rules)
	if err != nil {
		return Explanation{}, err
	}
	past := policy.History{
		Used:            map[string]int64{},
		NewCounterparty: c.History.NewCounterparty,
		Idle:            cmp.Or(c.History.Idle, policy.Never),
	}
	if past.Marks, err = caseMarks(rules, c.History.Marks); err != nil {
		return Explanation{}, err
	}
	for limit, used := range c.History.Used {
		past.Used[limit] = int64(used)
	}
	for _, args := range c.History.Rejected {
		// A rejected proposal had its defaults filled in too.
		intent := policy.Intent{
			Agent: c.Proposal.Agent, Action: c.Proposal.Action, Args: jsontext.Value(args),
			OnBehalfOf: draft.Intent.OnBehalfOf, Facts: draft.Intent.Facts, Binding: draft.Intent.Binding,
		}
		earlier, err := rules.Redraft(context.Background(), policy.NewID(), intent, c.Proposal.Session)
		if err != nil {
			return Explanation{}, err
		}
		rejection := policy.Rejection{
			ID: earlierProposal, Args: earlier.Intent.Args, Readings: earlier.Wording.Readings, Why: "as the case says",
			Session: intent.SessionID,
		}
		past.Rejections = append(past.Rejections, rejection)
	}
	now := cmp.Or(c.Time.Time, defaultTime).UTC()
	situation := policy.Situation{Now: now, History: past}
	if situation.Grant, err = caseGrant(rules, c.History.Grant); err != nil {
		return Explanation{}, err
	}
	return Explanation{
		Agent:          draft.Intent.Agent,
		Action:         draft.Intent.Action,
		Glob:           draft.Plan.Glob,
		Resource:       draft.Intent.Resource,
		Summary:        draft.Wording.Summary,
		Subject:        draft.Intent.Subject.Scrubbed(draft.Wording.Secrets.Scrubber(draft.Intent.Args)),
		Time:           now,
		Verdict:        draft.Judge(situation),
		shadowFailures: draft.ShadowFailures(situation),
	}, nil
}

func (c Case) draft(rules *policy.Policy) (*policy.Draft, error) {
	p := c.Proposal
	who, err := requester(rules, p.Agent, p.OnBehalfOf)
	if err != nil {
		return nil, err
	}
	binding, err := c.binding(rules)
	if err != nil {
		return nil, err
	}
	request := policy.Request{
		ID: policy.NewID(), Agent: p.Agent, Action: p.Action, Args: jsontext.Value(p.Args),
		OnBehalfOf: who, Session: cmp.Or(p.Session, string(binding.SessionID)), Binding: binding,
	}
	draft, err := rules.Draft(context.Background(), request)
	if err != nil || !draft.HasFacts {
		return draft, err
	}
	if request.Facts, err = draft.ReadFacts(context.Background(), c.answer); err != nil {
		draft.Unread(err)
		return draft, nil
	}
	return rules.Draft(context.Background(), request)
}

// binding puts the case in a session if its agent proposes only in sessions.
func (c Case) binding(rules *policy.Policy) (policy.Binding, error) {
	switch {
	case rules.RequiresSessions(c.Proposal.Agent):
		return policy.Binding{SessionID: caseSession, Subject: c.Subject}, c.Subject.Check()
	case len(c.Subject) > 0:
		return policy.Binding{}, policy.Invalid("subject", "needs an agent with `sessions: required`")
	default:
		return policy.Binding{}, nil
	}
}

// answer stands in for the target, so that the policy sees only the fields that it keeps. A null is a 404.
func (c Case) answer(read policy.Read) (policy.Reply, error) {
	given, found := c.Facts[read.Fact]
	body := jsontext.Value(given)
	if found && read.Item >= 0 {
		var items []jsontext.Value
		found = json.Unmarshal(body, &items) == nil && read.Item < len(items)
		if found {
			body = items[read.Item]
		}
	}
	if !found {
		return policy.Reply{}, fmt.Errorf("the case has no facts.%s", read.Name())
	}
	if body.Kind() == 'n' {
		return policy.Reply{Status: http.StatusNotFound}, nil
	}
	reply := policy.Reply{Status: http.StatusOK, Body: body, Raw: body}
	if body.Kind() == '"' {
		reply.Raw, _ = jsontext.AppendUnquote(nil, body) // it is a valid string
	}
	return reply, nil
}

// requester checks as much as can be checked without asking a platform.
func requester(rules *policy.Policy, agent policy.AgentName, claim string) (policy.Principal, error) {
	who, err := rules.Requester(agent, claim)
	if err != nil {
		return "", err
	}
	return who, rules.RecheckRequester(agent, who)
}
