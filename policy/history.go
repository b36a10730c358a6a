package policy

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Never is the idle time of a session that has not proposed before. It is huge, so that an agent cannot look
// recently active by inventing a session id.
const Never = 100 * 365 * 24 * time.Hour

// History is what the policy needs to know about earlier proposals.
type History struct {
	// Used gives, by the limit's name, how much of the budget is used before this proposal.
	Used            map[string]int64
	NewCounterparty bool
	Idle            time.Duration
	// Marks are those that earlier calls left on the session, or on an agent that has none.
	Marks MarkSources
	// Rejections are the consecutive rejections whose cool-down still lasts, newest first.
	Rejections []Rejection
}

// Past returns the history on which the verdict was based, without its rejections.
func (v Verdict) Past() History {
	past := History{Used: map[string]int64{}, NewCounterparty: v.NewCounterparty, Idle: time.Duration(v.Idle)}
	past.Marks = v.Marks
	for _, charge := range v.Charges {
		past.Used[charge.Limit] = charge.Used
	}
	return past
}

func (p *Policy) checkHistory(name ActionName, a *action) {
	for _, r := range a.rules {
		p.checkReadsHistory(name, r.At, r.reads)
	}
	for _, l := range a.limits {
		p.checkReadsHistory(name, l.At, l.reads)
	}
}

// checkReadsHistory refuses a condition on counterparties where there are none, and notes what must be tracked.
func (p *Policy) checkReadsHistory(name ActionName, at yamlfile.Place, reads func(variable string) bool) {
	p.readsIdle = p.readsIdle || reads(idleVariable)
	if p.actions[name].counterparty == nil && reads(newCounterpartyVariable) {
		at.Faultf("reads %s, and %s has no `counterparty`", newCounterpartyVariable, name)
	}
}

const (
	idleVariable            = "history.idle"
	newCounterpartyVariable = "history.new_counterparty"
)

// maxCounterparties bounds the counters that one call writes.
const maxCounterparties = 2000

// counterparties names each party to the action by a digest, which can be kept for ever.
func (a *action) counterparties(in *scope) (parties []Digest, err error) {
	if a.counterparty == nil {
		return nil, nil
	}
	tree, present, err := a.counterparty.build(in.masked())
	if !present {
		return nil, err
	}
	list, isList := tree.([]any)
	if !isList {
		list = []any{tree}
	}
	if len(list) > maxCounterparties {
		return nil, invalidArgs("name more than %d counterparties; split the request", maxCounterparties)
	}
	for _, party := range list {
		text, err := canonical([]any{string(in.intent.Action), party})
		if err != nil {
			return nil, err
		}
		parties = append(parties, DigestOf(text))
	}
	return slices.Compact(sorted(parties)), nil
}

// shortestMemory leaves room to lengthen a window without forgetting what was used.
const shortestMemory = 31 * 24 * time.Hour

// Memory is how far back the policy can look.
func (p *Policy) Memory() time.Duration {
	memory := shortestMemory
	for _, a := range p.actions {
		memory = max(memory, a.Cooldown)
		for _, l := range a.limits {
			memory = max(memory, l.Window)
		}
	}
	return memory
}
