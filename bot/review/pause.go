package review

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// A pause is in the database, so it holds on every replica and across restarts.

// ResumeAsOperator ends a pause for whoever runs the server, who needs no place in the policy. It returns the reply.
func ResumeAsOperator(ctx context.Context, snap *engine.Snapshot, scope policy.Scope) (string, error) {
	var operator engine.Person
	operator.Name = "countersign resume"
	records := snap.Records.UnderAnyPolicy() // the policy only says whom to tell
	answer, err := killSwitch{snap, records, howToResumeInShell}.set(ctx, operator, command.Resume, scope)
	if err != nil {
		return "", err
	}
	if answer.Kind == bot.Refused {
		return "", errors.New(answer.Text)
	}
	return answer.Text, records.ReleaseHolds(ctx)
}

func howToResumeInShell(pause store.Pause) string {
	return strings.TrimSpace("type: countersign resume " + string(pause.Scope))
}

// resume ends a pause, and the holds that came of it.
func (h *Handler) resume(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	answer, err := pauseOrResume(ctx, snap, cmd)
	if err != nil || answer.Kind != bot.Reply {
		return answer, err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second) // the answer cannot wait for a long backlog
	defer cancel()
	if snap.Records.ReleaseHolds(ctx) != nil {
		h.Policies.RequestReconcile()
	}
	return answer, nil
}

func pauseOrResume(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	who := sender(ctx, snap, cmd, snap.Access.PauseOrResumeGroups(cmd.Name)...)
	if refusal := snap.Access.CheckPauseOrResume(who, cmd.Name); refusal != nil {
		return snap.Records.Refuse(ctx, who, refusal)
	}
	scope := policy.Scope(arg(cmd, command.Scope))
	return killSwitch{snap, snap.Records, snap.Cards.HowToResume}.set(ctx, who, cmd.Name, scope)
}

// killSwitch pauses and resumes for someone who may.
type killSwitch struct {
	snap    *engine.Snapshot
	records engine.Records
	// howToResume says what to type to end a pause, in the place where the reply is read.
	howToResume func(store.Pause) string
}

func (k killSwitch) set(
	ctx context.Context, who engine.Person, name command.Name, scope policy.Scope,
) (bot.Answer, error) {
	var answer bot.Answer
	err := k.records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		pause := store.Pause{Scope: scope, By: card.Brief(who.Name), At: tx.Now}
		if name == command.Pause {
			answer = k.pause(tx, who, pause)
		} else {
			answer = k.resume(tx, who, pause)
		}
	})
	if err != nil {
		return bot.Answer{}, err
	}
	return answer, nil
}

func (k killSwitch) pause(tx *engine.Tx, who engine.Person, pause store.Pause) bot.Answer {
	scopes := k.snap.Policy.Scopes()
	var known bool
	pause.Scope, known = inAnyCase(pause.Scope, append(scopes, policy.Everything))
	if !known && !k.snap.Policy.IsUnderGlob(pause.Scope) {
		unknown := yamlfile.Unknown("agent or action", policy.Scope(card.Brief(string(pause.Scope))), scopes)
		return slip("Nothing was paused: %s. To pause everything, type: %s",
			strings.TrimSuffix(unknown, "?"), command.Line(command.Pause))
	}

	text := "New proposals are denied, and approved ones are held until they expire. " +
		"Calls that have already left are not stopped. To end it, " + k.howToResume(pause)
	pauses := tx.Pauses()
	if slices.Contains(engine.ScopesOf(pauses), pause.Scope) {
		return reply("That is already paused. %s", text)
	}
	notice := store.Notice{Title: fmt.Sprintf("%s paused %s", pause.By, pause.Scope), Text: text}
	k.announce(tx, who, store.EventPaused, pause.Scope, notice)
	tx.Change.Pauses = new(append(pauses, pause))
	return reply("You have paused %s. %s", pause.Scope, text)
}

// resume ends exactly one pause. Ending the pause of everything leaves the narrower ones in force.
func (k killSwitch) resume(tx *engine.Tx, who engine.Person, resumed store.Pause) bot.Answer {
	pauses := tx.Pauses()
	scope, paused := inAnyCase(resumed.Scope, engine.ScopesOf(pauses))
	pauses = slices.DeleteFunc(pauses, func(pause store.Pause) bool { return pause.Scope == scope })

	text := stillPaused(pauses, k.howToResume)
	if !paused {
		return slip("There is no such pause. %s", text)
	}
	notice := store.Notice{
		Title: fmt.Sprintf("%s ended the pause of %s", resumed.By, scope),
		Text:  stillPaused(pauses, k.snap.Cards.HowToResume),
	}
	k.announce(tx, who, store.EventResumed, scope, notice)
	tx.Change.Pauses = &pauses
	return reply("You have ended the pause of %s. %s", scope, text)
}

func stillPaused(pauses []store.Pause, howToResume func(store.Pause) string) string {
	if len(pauses) == 0 {
		return "Nothing is paused now."
	}
	which := "that pause"
	if len(pauses) > 1 {
		which = "the pause of " + pauses[0].Scope.String()
	}
	scopes := card.ListScopes(engine.ScopesOf(pauses))
	return fmt.Sprintf("Still paused: %s. To end %s, %s", scopes, which, howToResume(pauses[0]))
}

func (k killSwitch) announce(tx *engine.Tx, who engine.Person, event store.Event, scope policy.Scope, n store.Notice) {
	entry := store.Entry{
		Event: event, Codes: []string{scope.String()}, By: who.Who, Account: who.Account, Groups: who.Groups,
	}
	tx.Add(k.snap.Alerts.Announce(entry, n, k.snap.Policy.Destinations(k.snap.Policy.Resumers()...)))
}

// inAnyCase returns the one of the scopes that was meant, since phones capitalise.
func inAnyCase(typed policy.Scope, scopes []policy.Scope) (policy.Scope, bool) {
	if slices.Contains(scopes, typed) {
		return typed, true
	}
	for _, scope := range scopes {
		if strings.EqualFold(scope.String(), string(typed)) {
			return scope, true
		}
	}
	return typed, false
}
