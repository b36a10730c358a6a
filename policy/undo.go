package policy

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// UndoAgent stands in for the agent of an undo, which a person asks for. No policy can give an agent that name.
const UndoAgent AgentName = "(undo)"

const defaultUndoWithin = 24 * time.Hour

// undo is an action's `undo`.
type undo struct {
	Action    ActionName     `yaml:"action"`
	Args      yamlfile.Place `yaml:"args"`
	Unchanged string         `yaml:"unchanged"`
	Within    time.Duration  `yaml:"within"`
	At        yamlfile.Place

	args      *value
	unchanged *expression
}

func (a *action) compileUndo(actions map[ActionName]*action) {
	u := a.Undo
	u.At.Require("action", "args", "unchanged")
	u.Within = cmp.Or(u.Within, defaultUndoWithin)
	target := actions[u.Action]
	switch {
	case a.Reversibility == Irreversible:
		u.At.Faultf("an irreversible action has no undo")
	case target == nil:
		u.At.Key("action").Faultf("%s", yamlfile.Unknown("action", u.Action, sortedKeys(actions)))
	case target.Tier == Prohibited || target.Execute.caller:
		u.At.Key("action").Faultf(
			"%s could never run as an undo: it is prohibited, or needs an agent to claim it", u.Action)
	case target.Execute.none:
		u.At.Key("action").Faultf("%s has `execute: none`, so it would undo nothing", u.Action)
	case len(a.Facts) == 0:
		u.At.Faultf("needs `facts`, to tell whether the target has changed since")
	}
	env := a.language.envAfterCall("result", "current")
	u.args = compileValue(u.Args, func(source string) (*expression, error) {
		return a.language.publicExpr(env, source)
	})
	u.unchanged = a.language.conditionAfterCall(env, u.At.Key("unchanged"), u.Unchanged)
	if u.unchanged != nil && !u.unchanged.reads("current") {
		u.At.Key("unchanged").Faultf("must read `current`, the facts as they are now")
	}
	if u.unchanged != nil && u.unchanged.readsSecret {
		u.At.Key("unchanged").Faultf(
			"compares a secret argument with a fact, and cards show facts; compare a version instead")
	}
	if target != nil && u.args != nil {
		u.checkSecrets(u.args, nil, target.Secret)
	}
}

// checkSecrets refuses to take a secret argument from a fact, which the cards of both proposals would show.
func (u *undo) checkSecrets(v *value, path Path, secrets Secrets) {
	for name, field := range v.fields {
		u.checkSecrets(field, append(slices.Clip(path), name), secrets)
	}
	for _, item := range v.items {
		u.checkSecrets(item, path, secrets)
	}
	if secret, found := secrets.overlap(path); found && (v.leaf.reads("facts") || v.leaf.reads("current")) {
		u.Args.Faultf("takes the secret argument %q from a fact, and cards show facts; "+
			"have the target restore it by its version", secret)
	}
}

// ErrTargetChanged means that an undo would overwrite what someone has done since.
var ErrTargetChanged = errors.New("the target has changed since the action ran")

// Undo returns the action and arguments that reverse the draft, given its result and its facts read afresh.
// Any error means that it must not be undone.
func (d *Draft) Undo(result Result, current jsontext.Value) (ActionName, jsontext.Value, error) {
	if d.denial != nil || d.action.Undo == nil {
		return "", nil, errors.New("the policy no longer has an undo for it")
	}
	u := d.action.Undo
	restored := result.restore()
	if !restored.isCompleteFor(append(u.args.expressions(), u.unchanged)...) {
		return "", nil, errors.New("it needs a value of the result that was lost, or masked as a secret")
	}
	in := d.scope.with("result", restored.json).with("current", current)
	unchanged, err := u.unchanged.holds(in)
	if err != nil {
		return "", nil, errors.New("there is no way to tell whether the target has changed since the action ran")
	}
	if !unchanged {
		return "", nil, ErrTargetChanged
	}
	args, err := u.args.json(in.masked())
	if err != nil {
		return "", nil, errors.New("its arguments cannot be worked out") // the cause may quote a secret
	}
	// A proposal whose masks were not recorded may have masks in its facts too.
	if result.Masks == nil && bytes.Contains(args, []byte(Mask)) {
		return "", nil, errors.New("a value that it would restore may have been masked as a secret")
	}
	secrets := slices.Concat(d.action.Secret, result.Secrets)
	shownArgs := d.policy.Secrets(u.Action).Mask(args)
	if secrets.leakedIn(shownArgs, d.Intent.Args) {
		return "", nil, errors.New("its arguments would show a secret")
	}
	return u.Action, args, nil
}

// leakedIn reports whether the text holds a secret argument. It ignores secrets that are short enough to be
// there by chance, and those that also appear among the arguments that are not secret.
func (s Secrets) leakedIn(text, args jsontext.Value) bool {
	open := map[string]bool{}
	rewriteJSON(s.Mask(args), func(token jsonToken) jsonToken {
		open[token.text] = true
		return token
	})
	secrets := slices.DeleteFunc(s.values(args), func(secret string) bool {
		return len(secret) < shortestEncoded || open[secret]
	})
	return NewScrubber(secrets...).Finds(text)
}
