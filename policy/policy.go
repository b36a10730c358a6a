// Package policy decides what may happen to a proposed action, and who may say so.
//
// [Parse] compiles a policy file. [Policy.Draft] turns an agent's request into an [Intent] with checked,
// canonical arguments, and [Draft.Judge] gives the [Verdict] with its explanation. The package does no
// I/O and has no clock: callers hand in the time and whatever the platforms say about people.
package policy

import (
	"cmp"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Names that the policy and the settings give to things.
type (
	// AgentName names an agent.
	AgentName string
	// ActionName names an action.
	ActionName string
	// ExecutorName names an executor.
	ExecutorName string
	// GroupName names a group of people.
	GroupName string
)

// Policy is a compiled policy file. It never changes, and is safe for concurrent use.
type Policy struct {
	// Reasons are the reason codes on offer.
	Reasons Reasons
	// Oversight is the group that gets alerts and reads everything, if there is one.
	Oversight GroupName
	// Sample is the share of approvals that oversight looks at again.
	Sample Share
	// Overrides covers nothing, and has no commanders, if the file has no such section.
	Overrides Overrides
	// Source is the file that the policy was compiled from.
	Source []byte
	// Revision is the number that the file gives itself, or zero.
	Revision int

	people         map[Principal]Person
	accounts       map[Account]Principal
	emails         map[string]Principal
	groups         map[GroupName]Group
	agents         map[AgentName]agent
	owners         []ownership
	actions        map[ActionName]*action
	grants         map[GrantName]*grant
	secrets        Secrets // of all the actions
	marks          []Mark  // that any action leaves
	programs       programs
	rules          int
	readsIdle      bool
	asksRequesters bool
	// absentPlatforms are the chat platforms that the deployment lacks.
	absentPlatforms []Platform
	// ownersFold is set if folding changes a pattern of `owners`.
	ownersFold bool
	// actionGlobs are the entries whose key is a glob, the narrower first. If there are any, foldedActions has the
	// other entries, by their folded names.
	actionGlobs   []actionGlob
	foldedActions map[string]*action
}

// Size counts what a policy holds.
type Size struct {
	People  int `json:"people"`
	Groups  int `json:"groups"`
	Agents  int `json:"agents"`
	Actions int `json:"actions"`
	Rules   int `json:"rules"`
}

// Size returns how much the policy holds.
func (p *Policy) Size() Size {
	return Size{len(p.people), len(p.groups), len(p.agents), len(p.actions), p.rules}
}

// Offer is an action that an agent may propose.
type Offer struct {
	Name          ActionName // may be a glob
	Tier          Tier
	Reversibility Reversibility
	Caller        bool           // the agent claims and runs it itself
	Batch         bool           // alike items of a batch share a card
	Schema        jsontext.Value // as enforced, with its objects closed
}

// Offers lists the actions that are not denied to the agent outright, by name.
func (p *Policy) Offers(agent AgentName) []Offer {
	var offers []Offer
	for _, a := range p.actions {
		for _, name := range p.offeredNames(agent, a) {
			offers = append(offers, a.offerAs(name))
		}
	}
	slices.SortFunc(offers, func(x, y Offer) int { return cmp.Compare(x.Name, y.Name) })
	return offers
}

// Offer returns the action under this name, which a glob may cover. It reports false for an outright denial.
func (p *Policy) Offer(agent AgentName, name ActionName) (Offer, bool) {
	if p.outrightDenial(agent, name) != nil {
		return Offer{}, false
	}
	return p.action(name).offerAs(name), true
}

func (a *action) offerAs(name ActionName) Offer {
	return Offer{
		Name: name, Tier: a.Tier, Reversibility: a.Reversibility,
		Caller: a.Execute.caller, Batch: a.Batch != nil, Schema: a.schema.document,
	}
}

// Secrets returns the action's secret arguments. An unknown action may be a misspelling of any other, so it gets
// the secrets of all actions.
func (p *Policy) Secrets(action ActionName) Secrets {
	if a := p.action(action); a != nil {
		return slices.Clone(a.Secret)
	}
	return slices.Clone(p.secrets)
}

// ActionsWithSecrets lists the actions, or their globs, that have a secret argument.
func (p *Policy) ActionsWithSecrets() []ActionName {
	hasNone := func(name ActionName) bool { return len(p.actions[name].Secret) == 0 }
	return slices.DeleteFunc(sortedKeys(p.actions), hasNone)
}

func sortedKeys[K ~string, V any](m map[K]V) []K { return slices.Sorted(maps.Keys(m)) }

func sorted[S ~string](items []S) []S { return slices.Sorted(slices.Values(items)) }
