package policy

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf16"

	"cel.dev/cel-go/common/types"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// maxChoices is the most that every platform's form offers in one list.
const maxChoices = 25

// Question is what a reviewer answers in order to approve.
type Question struct {
	// Choices are the answers on offer. Without any, the answer is free text.
	Choices []string `json:"choices,omitempty"`
}

// Accepts reports whether the text is an answer to the question.
func (q Question) Accepts(answer string) bool {
	return answer != "" && (len(q.Choices) == 0 || slices.Contains(q.Choices, answer))
}

// Scrubbed returns the question without the secrets that its choices quote.
func (q Question) Scrubbed(secrets Scrubber) Question {
	q.Choices = slices.Clone(q.Choices)
	for i, choice := range q.Choices {
		q.Choices[i] = secrets.Text(choice)
	}
	return q
}

// NeedsAnswer reports whether the action has `answer`. Nothing can stand in for the review of such an action, since
// only a person has the answer.
func (p *Policy) NeedsAnswer(name ActionName) bool {
	a := p.action(name)
	return a != nil && a.Answer != nil
}

// answerForm is an action's `answer`.
type answerForm struct {
	Choices yamlfile.Place `yaml:"choices"`
	At      yamlfile.Place

	choices *value // nil for free text
}

func (f *answerForm) DecodeYAML(at yamlfile.Place) {
	type keys answerForm
	f.At = at
	if !at.IsMap() {
		yamlfile.OneOf(at, new(string), "kind of answer", "text")
		return
	}
	at.Decode((*keys)(f))
	at.Require("choices")
}

func (a *action) defaultButton() string {
	switch {
	case a.Answer != nil:
		return "Answer"
	case a.Execute.none:
		return "Sign off"
	default:
		return "Approve and run"
	}
}

// checkSignOff refuses the keys that follow up on a call, in an action that makes none.
func (a *action) checkSignOff() {
	for _, key := range []string{"verify", "undo"} {
		if at := a.At.Key(key); a.Execute.none && at.Exists() {
			at.Faultf("follows a call, and an action with `execute: none` makes no call")
		}
	}
}

func (a *action) compileAnswer() {
	f := a.Answer
	if f == nil {
		return
	}
	if !a.Execute.none {
		f.At.Faultf("needs `execute: none`, since an answer runs nothing")
	}
	if a.Tier.people() != 1 {
		f.At.Faultf("comes from exactly one person, so the tier must be communicate or change")
	}
	if a.Batch != nil {
		a.Batch.At.Faultf("cannot go with `answer`, since each question needs a card of its own")
	}
	if a.Counterparty.Exists() {
		a.Counterparty.Faultf("cannot go with `answer`, since even a no would make the counterparty a known one")
	}

	if f.choices = compileValue(f.Choices, a.language.displayExpr); f.choices == nil {
		return
	}
	if !f.choices.mayBeList() {
		f.Choices.Faultf(`must give a list of text, such as '["Yes", "No"]'`)
	}
	a.checkNotVolatile("answer", f.choices.expressions())
}

func (v *value) mayBeList() bool {
	if v.leaf == nil {
		return v.fields == nil
	}
	kind := v.leaf.tree.OutputType().Kind()
	return kind == types.ListKind || kind == types.DynKind
}

// question renders the choices. It returns nil for an action without `answer`.
func (f *answerForm) question(in *scope) (*Question, error) {
	if f == nil {
		return nil, nil
	}
	if f.choices == nil {
		return &Question{}, nil
	}
	tree, _, err := f.choices.build(in.shown())
	if err != nil {
		return nil, err
	}
	items, isList := tree.([]any)
	if !isList {
		return nil, errors.New("they are not a list")
	}
	if len(items) == 0 || len(items) > maxChoices {
		return nil, fmt.Errorf("there are %d, and a form takes from 1 to %d", len(items), maxChoices)
	}

	var choices []string
	for i, item := range items {
		text, isText := item.(string)
		text = in.scrubber().Text(text)
		switch {
		case !isText:
			return nil, fmt.Errorf("choice %d is not text", i+1)
		case strings.TrimSpace(text) == "":
			return nil, fmt.Errorf("choice %d is empty", i+1)
		case len(utf16.Encode([]rune(text))) > MaxLabel:
			return nil, fmt.Errorf("choice %d is longer than the %d characters that a form shows", i+1, MaxLabel)
		case slices.Contains(choices, text):
			return nil, fmt.Errorf("choice %d is the same as an earlier one", i+1)
		}
		choices = append(choices, text)
	}
	return &Question{Choices: choices}, nil
}
