package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// killSwitch pauses and resumes. A pause is in the database, so it holds on every replica and across restarts.
type killSwitch struct{ *core }

func (k killSwitch) throw(ctx context.Context, cmd Command) (Answer, error) {
	pausers := k.Policy.Pausers()
	who := k.vouch(ctx, cmd.By, cmd.Outsider, pausers)
	switch {
	case len(pausers) == 0:
		return k.refuse(ctx, who, policy.Refuse(policy.NoAuthority, "The policy names nobody who may pause. Give it oversight.group or overrides.commanders."))
	case !who.in(pausers...):
		return k.refuse(ctx, who, who.explain(policy.Refuse(policy.NoAuthority, "Only members of %s can pause and resume. Ask one of them.", policy.JoinGroups(pausers))))
	}

	var answer Answer
	err := k.Store.Write(ctx, store.Needs{}, func(view *store.View) (change store.Change, err error) {
		pauses, err := view.Pauses()
		if err != nil {
			return change, err
		}
		pause := store.Pause{Scope: policy.Scope(cmd.arg(command.Scope)), By: card.Brief(who.Name), At: k.now()}
		if cmd.Name == command.Pause {
			answer, change = k.pause(pauses, pause)
		} else {
			answer, change = k.resume(pauses, pause)
		}
		for i := range change.Entries {
			entry := &change.Entries[i]
			entry.At, entry.By, entry.Account, entry.Groups = pause.At, who.Who, who.account, who.Groups
		}
		return change, nil
	})
	if err != nil {
		return Answer{}, err
	}
	return answer, nil
}

// inAnyCase returns the one of the scopes that was meant, since phones capitalise.
func inAnyCase(typed policy.Scope, scopes []policy.Scope) (policy.Scope, bool) {
	if slices.Contains(scopes, typed) {
		return typed, true
	}
	i := slices.IndexFunc(scopes, func(scope policy.Scope) bool { return strings.EqualFold(scope.String(), string(typed)) })
	if i < 0 {
		return typed, false
	}
	return scopes[i], true
}

func scopesOf(pauses []store.Pause) []policy.Scope {
	scopes := make([]policy.Scope, len(pauses))
	for i, pause := range pauses {
		scopes[i] = pause.Scope
	}
	return scopes
}

func (k killSwitch) pause(pauses []store.Pause, pause store.Pause) (Answer, store.Change) {
	var known bool
	if pause.Scope, known = inAnyCase(pause.Scope, append(k.Policy.Scopes(), policy.Everything)); !known {
		unknown := yamlfile.Unknown("agent or action", policy.Scope(card.Brief(string(pause.Scope))), k.Policy.Scopes())
		return Answer{Kind: Refused, Text: fmt.Sprintf("Nothing was paused: %s To pause everything, type: %s", strings.TrimSuffix(unknown, "?")+".", command.Line(command.Pause))}, store.Change{}
	}
	text := fmt.Sprintf("New proposals are denied, and approved ones are held until they expire. Calls that have already left are not stopped. To end it, type: %s", card.ResumeLine(pause))
	if slices.Contains(scopesOf(pauses), pause.Scope) {
		return Answer{Kind: Reply, Text: "That is already paused. " + text}, store.Change{}
	}
	notice := store.Notice{Title: fmt.Sprintf("%s paused %s", pause.By, pause.Scope), Text: text}
	return Answer{Kind: Reply, Text: fmt.Sprintf("You have paused %s. %s", pause.Scope, text)}, k.change(append(pauses, pause), store.EventPaused, pause, notice)
}

// resume ends exactly one pause. Ending the pause of everything leaves the narrower ones in force.
func (k killSwitch) resume(pauses []store.Pause, resumed store.Pause) (Answer, store.Change) {
	var paused bool
	resumed.Scope, paused = inAnyCase(resumed.Scope, scopesOf(pauses))
	pauses = slices.DeleteFunc(pauses, func(pause store.Pause) bool { return pause.Scope == resumed.Scope })
	text := "Nothing is paused now."
	if len(pauses) > 0 {
		text = fmt.Sprintf("Still paused: %s. To end the first, type: %s", card.ListScopes(scopesOf(pauses)), card.ResumeLine(pauses[0]))
	}
	if !paused {
		return Answer{Kind: Refused, Text: "There is no such pause. " + text}, store.Change{}
	}
	notice := store.Notice{Title: fmt.Sprintf("%s ended the pause of %s", resumed.By, resumed.Scope), Text: text}
	return Answer{Kind: Reply, Text: fmt.Sprintf("You have ended the pause of %s. %s", resumed.Scope, text)}, k.change(pauses, store.EventResumed, resumed, notice)
}

func (k killSwitch) change(pauses []store.Pause, event store.Event, about store.Pause, notice store.Notice) store.Change {
	change := k.announce(store.Entry{Event: event, Codes: []string{about.Scope.String()}}, notice, k.Policy.Channels(k.Policy.Pausers()...))
	change.Pauses = &pauses
	return change
}

// pause returns a pause that covers the proposal, or nil.
func (e *edit) pause() *store.Pause {
	pauses, err := e.view.Pauses()
	if err != nil {
		e.err = err
	}
	return covering(pauses, e.Proposal)
}

func covering(pauses []store.Pause, p store.Proposal) *store.Pause {
	i := slices.IndexFunc(pauses, func(pause store.Pause) bool { return pause.Scope.Covers(p.Agent, p.Action) })
	if i < 0 {
		return nil
	}
	return &pauses[i]
}
