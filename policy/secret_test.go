package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

func TestMasking(t *testing.T) {
	secrets := policy.Secrets{"password", "headers.authorization", "users.pin"}
	for args, want := range map[string]string{
		`{"password":"x","n":9007199254740993}`:          `{"n":9007199254740993,"password":"[secret]"}`,
		`{"password":{"old":["x"]}}`:                     `{"password":"[secret]"}`,
		`{"headers":{"Authorization":"x","accept":"y"}}`: `{"headers":{"Authorization":"[secret]","accept":"y"}}`,
		`{"headers.authorization":"x"}`:                  `{"headers.authorization":"[secret]"}`,
		`{"users":[{"pin":1},[{"pin":2}]]}`:              `{"users":[{"pin":"[secret]"},[{"pin":"[secret]"}]]}`,
		`{"other":{"password":"y"},"users":"z"}`:         `{"other":{"password":"y"},"users":"z"}`,
	} {
		if got := secrets.Mask(jsontext.Value(args)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for path, want := range map[string]bool{"headers/AUTHORIZATION": true, "headers": false, "other/password": false} {
		if got := secrets.Covers(strings.Split(path, "/")); got != want {
			t.Errorf("%s is covered: %t", path, got)
		}
	}
}

func TestScrubbingFindsEchoes(t *testing.T) {
	scrubber := policy.Secrets{"a"}.Scrubber(jsontext.Value(`{"a":["Bearer canary","p\"w d/ 1",5521,"5521-long",""],"b":"public"}`))
	for text, want := range map[string]string{
		"sent Bearer canary, public":  "sent [secret], public",
		"bad token canary":            "bad token [secret]",
		`p\"w d/ 1 and p%22w+d%2F+1`:  "[secret] and [secret]",
		"/p%22w%20d%2F%201/5521-long": "/[secret]/[secret]",
	} {
		if got := scrubber.Text(text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	for text, want := range map[string]string{
		`{"canary":["\u0063anary!",5521,9007199254740993]}`: `{"[secret]":["[secret]!","[secret]",9007199254740993]}`,
		`{"b": 1.0, "a": "public"}`:                         `{"b": 1.0, "a": "public"}`,
		`{"a":1,"a":"canary"}`:                              `"{\"a\":1,\"a\":\"[secret]\"}"`,
	} {
		if got := scrubber.JSON(jsontext.Value(text)); string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	if got := (policy.Scrubber{}).Text("canary"); got != "canary" {
		t.Errorf("the zero scrubber gives %q", got)
	}
}

func TestSecretReachesOnlyRulesAndTheIntent(t *testing.T) {
	text := withAction("observe", anything, "secret: [s]", "summary: Use {{ args.o.k }}")
	for when, want := range map[string]policy.Cause{
		"args.s.size() == 6":                    policy.RuleFired,
		"{'a': true}[args.s]":                   policy.ExpressionFailed,
		"{'a': true}[args.s.upperAscii()]":      policy.ExpressionFailed,
		"now.getHours(args.s.substring(1)) > 1": policy.ExpressionFailed,
	} {
		d := draft(t, parse(t, text+withRules(fmt.Sprintf("{name: r, when: %q, then: deny}", when))), request(`{"s":"canary","o":{"k":"x"}}`))
		verdict := d.Judge(policy.Situation{})
		if shown := fmt.Sprint(verdict, d.Wording); verdict.Reasons[0].Cause != want || strings.Contains(strings.ToLower(shown), "anary") {
			t.Errorf("%s: got %s", when, shown)
		}
		if !strings.Contains(string(d.Intent.Args), "canary") {
			t.Errorf("the executor would get %s", d.Intent.Args)
		}
	}
}

func TestDeniedRequestIsStillMasked(t *testing.T) {
	d := draft(t, parse(t, office+"actions: {act: {tier: prohibited, secret: [s]}}"), request(`{"s":"canary"}`))
	if got := d.Wording.Secrets.Mask(d.Intent.Args); string(got) != `{"s":"[secret]"}` {
		t.Errorf("got %s", got)
	}
}

func TestScrubbingLeavesOtherNumbersAsTheyWere(t *testing.T) {
	got := policy.NewScrubber("canary").JSON([]byte(`{"a":"canary","b":0.12345678901234567890123,"c":1e999}`))
	if want := `{"a":"[secret]","b":0.12345678901234567890123,"c":1e999}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
