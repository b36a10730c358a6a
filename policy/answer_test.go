package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func asking(answer string) string {
	return withAction("change", anything, "execute: none", "answer: "+answer)
}

func TestASignOffOrAnswerThatMakesNoSenseDoesNotLoad(t *testing.T) {
	const none = "execute: none"
	for cause, text := range map[string]string{
		"needs `execute: none`":               withAction("change", anything, "answer: text"),
		"answer: comes from exactly one":      withAction("commit", anything, none, "answer: text"),
		"must be communicate or change":       withAction("prepare", anything, none, "answer: text"),
		"each question needs a card":          withAction("change", anything, none, "answer: text", "batch: {vary: [v]}"),
		"counterparty: cannot go with":        withAction("change", anything, none, "answer: text", "counterparty: args.v"),
		"verify: follows a call":              withAction("change", anything, none, "verify: {path: /a, matches: 'true'}"),
		"undo: follows a call":                withAction("change", anything, none, "undo: {action: act}"),
		"would undo nothing":                  withAction("change", anything, none, "undo: {action: act}"),
		`unknown kind of answer "txt"`:        asking("txt"),
		"choices":                             asking("{}"),
		"must give a list of text":            asking(`{choices: '"Yes"'}`),
		"values here are CEL":                 asking("{choices: [red, green]}"),
		`would show the secret argument "v"`:  withAction("change", anything, none, "secret: [v]", "answer: {choices: args.v}"),
		`reads the volatile fact "inventory"`: withAction("change", anything, none, "answer: {choices: facts.inventory.sizes}", "facts: {inventory: {executor: shop, path: /a, keep: [sizes], volatile: true}}"),
	} {
		if _, err := policy.Parse("policy.yaml", []byte(text), nil); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}

func TestChoicesThatNoFormTakesAreDenied(t *testing.T) {
	p := parse(t, asking("{choices: args.v}"))
	for choices, cause := range map[string]string{
		`[]`:                                  "there are 0",
		listOf(`"a"`, 26):                     "there are 26",
		`"a"`:                                 "not a list",
		`["a", 2]`:                            "choice 2 is not text",
		`[" "]`:                               "choice 1 is empty",
		`["a", "a"]`:                          "choice 2 is the same",
		`["` + strings.Repeat("😀", 38) + `"]`: "choice 1 is longer",
	} {
		if v := judge(t, p, `{"v":`+choices+`}`); v.Outcome != policy.Deny || !strings.Contains(v.Explain(), cause) {
			t.Errorf("%s: got %s: %s", choices, v.Outcome, v.Explain())
		}
	}
}

func TestChoicesAreFrozenWithoutSecrets(t *testing.T) {
	p := parse(t, withAction("change", anything, "execute: none", "secret: [w]", "answer: {choices: args.v}"))
	question := draft(t, p, request(`{"v": ["Keep it", "Use open-sesame"], "w": "open-sesame"}`)).Intent.Question
	if want := []string{"Keep it", "Use " + policy.Mask}; question == nil || !slices.Equal(question.Choices, want) {
		t.Errorf("got %v, want %q", question, want)
	}
}

func TestAQuestionWithTwoSeatsIsDenied(t *testing.T) {
	p := parse(t, asking("text")+withRules("{name: two, actions: [act], when: 'true', then: review, tier: commit}"))
	if v := judge(t, p, `{}`); v.Outcome != policy.Deny || !strings.Contains(v.Explain(), "comes from one person") {
		t.Errorf("got %s: %s", v.Outcome, v.Explain())
	}
}

func TestOtherChoicesAreAnotherPolicyVersion(t *testing.T) {
	version := func(answer string) string { return draft(t, parse(t, asking(answer)), request(`{}`)).Intent.Version }
	if version(`{choices: '["a"]'}`) == version(`{choices: '["b"]'}`) {
		t.Error("the version is the same")
	}
}
