package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

func withShellRule(condition string) string {
	return withAction("observe", "properties: {command: {}}") +
		withRules(fmt.Sprintf("{name: risky, then: review, when: %q}", condition))
}

const notOnlyReads = "shell(args.command, '/app').exists(c, c.effect != 'read')"

func TestExpressionsJudgeCommands(t *testing.T) {
	for _, c := range []struct {
		condition, command string
		want               policy.Outcome
	}{
		{notOnlyReads, `"ls | wc -l"`, policy.Allow},
		{notOnlyReads, `"ls; git push"`, policy.Review},
		{notOnlyReads, `["echo", "; git push"]`, policy.Allow},
		{notOnlyReads, `["git", "push"]`, policy.Review},
		{notOnlyReads, `["git", 1]`, policy.Deny},
		{notOnlyReads, `1`, policy.Deny},
		{"shell(args.command, '/app')[1].argv == ['git', 'push']", `"env git 'push'"`, policy.Review},
		{"shell(args.command, '/app').exists(c, c.reads.mayReach(['~/.ssh']))", `"grep -r x ~"`, policy.Review},
		{"shell(args.command, '/app', '/app', '/ana').exists(c, c.reads.mayReach(['/ana/.ssh']))", `"cat ~/.ssh/id"`, policy.Review},
		{"!shell(args.command, '/app').all(c, c.writes.staysIn(['/app']))", `"touch a; ls /"`, policy.Allow},
		{"!shell(args.command, '/app').all(c, c.writes.staysIn(['/app']))", `"touch ../a"`, policy.Review},
	} {
		if got := judge(t, parse(t, withShellRule(c.condition)), `{"command": `+c.command+`}`); got.Outcome != c.want {
			t.Errorf("%s for %s gives %s: %s", c.condition, c.command, got.Outcome, got.Explain())
		}
	}
}

func TestProgramsExtendTheTableAndTheVersion(t *testing.T) {
	const programs = `programs:
  kubectl get: {effect: read, flags: -n=, args: text...}
  git log: {flags: --mailmap}
  cat: {effect: unknown}
`
	plain, extended := parse(t, withShellRule(notOnlyReads)), parse(t, withShellRule(notOnlyReads)+programs)
	for command, want := range map[string][2]policy.Outcome{
		"kubectl get pods -n a":       {policy.Review, policy.Allow},
		"kubectl get pods --raw":      {policy.Review, policy.Review},
		"kubectl delete pods":         {policy.Review, policy.Review},
		"git log --mailmap --oneline": {policy.Review, policy.Allow},
		"cat f":                       {policy.Allow, policy.Review},
	} {
		args := fmt.Sprintf(`{"command": %q}`, command)
		if got := [2]policy.Outcome{judge(t, plain, args).Outcome, judge(t, extended, args).Outcome}; got != want {
			t.Errorf("%s gives %s without and with the programs, want %s", command, got, want)
		}
	}

	version := func(text string) string { return draft(t, parse(t, text), request(`{}`)).Intent.Version }
	if version(withShellRule(notOnlyReads)) == version(withShellRule(notOnlyReads)+programs) {
		t.Error("the programs leave the version of an action that uses them as it was")
	}
	if version(withShellRule("true")) != version(withShellRule("true")+programs) {
		t.Error("the programs change the version of an action that does not use them")
	}
}

func TestAFaultInProgramsOrShellIsNamed(t *testing.T) {
	valid := withShellRule(notOnlyReads)
	for text, want := range map[string]string{
		valid + "programs: {x: {effect: raed}}":                      `"read"`,
		valid + "programs: {x: {args: reed...}}":                     `"read"`,
		valid + "programs: {x: {flags: '-o=(a'}}":                    "missing closing )",
		valid + "programs: {x: {flags: n=}}":                         "not a flag",
		valid + "programs: {x *: {effect: run}}":                     "cannot be a glob",
		valid + "programs: {./x: {effect: read}}":                    "without a folder",
		withShellRule("size(shell(args.command)) > 0"):               "shell(command, dir)",
		withShellRule("shell(args.command, '/')[0].efect == 'read'"): `"effect"`,
	} {
		_, err := policy.Parse("policy.yaml", []byte(text), nil)
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "policy.yaml:") {
			t.Errorf("got %v, want a fault with its line and %s", err, want)
		}
	}
}

func TestATaughtTaskOrScriptCountsHoweverItIsStarted(t *testing.T) {
	const programs = "programs: {make: {tasks: seed}, probe.sh: {effect: remote}}"
	p := parse(t, withShellRule("shell(args.command, '/app').exists(c, c.effect != 'run')")+programs)
	for command, want := range map[string]policy.Outcome{
		"make build seed -j4":   policy.Allow,
		"just seed":             policy.Review,
		"bash scripts/other.sh": policy.Allow,
		"bash scripts/probe.sh": policy.Review,
		"./probe.sh":            policy.Review,
	} {
		if got := judge(t, p, fmt.Sprintf(`{"command": %q}`, command)); got.Outcome != want {
			t.Errorf("%s gives %s", command, got.Outcome)
		}
	}
}
