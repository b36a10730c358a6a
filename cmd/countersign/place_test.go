//go:build unix

package main

import (
	"context"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

const placeActions = `
actions:
  placed:
    tier: prepare
    schema: &placed
      type: object
      required: [project, home]
      additionalProperties: true
      properties: {project: {type: string}, home: {type: string}}
    resource: "shell:{{ id }}"
  placed.*: {tier: prepare, schema: *placed, resource: "shell:{{ id }}"}
  reviewed: {schema: *placed, resource: shell:reviewed, editable: [project]}
  optional:
    tier: prepare
    schema: {type: object, properties: {project: {type: string}, home: {type: string}}}
    resource: "shell:{{ id }}"
  tracker: {tier: prepare, schema: {type: object, properties: {project: {type: string}}}, resource: "shell:{{ id }}"}
  open: {tier: prepare, schema: {type: object, additionalProperties: true}, resource: "shell:{{ id }}"}
`

func startGateWithPlaces(t *testing.T) *liveGate {
	return startGateWith(t, []string{"\nactions:\n", placeActions})
}

func TestThePlaceGoesOnlyWhereTheSchemaDeclaresIt(t *testing.T) {
	t.Parallel()
	g := startGateWithPlaces(t)
	known, homeless := ask.Place{Project: "/app", Home: "/home/me"}, ask.Place{Project: "/app"}
	for _, c := range []struct {
		name, action, input string
		place               ask.Place
		proposed, refusal   string
	}{
		{"declared", "placed", `{"n":1}`, known, `{"home":"/home/me","n":1,"project":"/app"}`, ""},
		{"under a glob", "placed.tool", `{}`, known, `{"home":"/home/me","project":"/app"}`, ""},
		{"optional and unknown", "optional", `{}`, homeless, `{"project":"/app"}`, ""},
		{"a tool's own, declared", "tracker", `{"project":"ENG"}`, known, `{"project":"ENG"}`, ""},
		{"a tool's own, left out", "tracker", `{}`, known, `{}`, ""},
		{"a tool's own, in an open schema", "open", `{"home":1,"project":2}`, known, `{"home":1,"project":2}`, ""},
		{"posing as the project", "placed", `{"project":"/"}`, known, "", "a project of its own"},
		{"posing as an unknown home", "optional", `{"home":null}`, homeless, "", "a home of its own"},
		{"required and unknown", "placed", `{}`, homeless, "", "the home folder is not known"},
		{"not UTF-8", "placed", `{}`, ask.Place{Project: "/\xff", Home: "/"}, "", "valid UTF-8"},
	} {
		grant, err := g.claimIn(t.Context(), c.place, c.name, c.action, c.input)
		if c.refusal != "" {
			if err == nil || !strings.Contains(err.Error(), c.refusal) {
				t.Errorf("%s: the error is %v", c.name, err)
			}
			g.wantNoProposal(c.name)
			continue
		}
		g.must(err)
		p, err := g.api.Get(t.Context(), grant.ID)
		g.must(err)
		if string(p.Args) != c.proposed || grant.Approved != c.input {
			t.Errorf("%s: the gate saw %s, and the caller %s", c.name, p.Args, grant.Approved)
		}
	}
}

func (g *liveGate) claimIn(ctx context.Context, place ask.Place, key, action, input string) (ask.Grant[string], error) {
	q := ask.Question{
		Gate: g.api, Request: client.Request{Action: action, Args: []byte(input)},
		Key: key, Place: place, Wait: time.Minute, Progress: io.Discard,
	}
	return ask.Claim(ctx, q, func(args jsontext.Value) (string, error) { return string(args), nil })
}

func TestRunSendsItsFolderAndTheRealHome(t *testing.T) {
	t.Parallel()
	g := startGateWithPlaces(t)
	project := g.linkedProject()
	g.startProgram("sh", "", "-c", `cd "$0" && HOME="$0/link" countersign run --action placed --key k true`, project).exits(0)
	p, err := g.api.Find(t.Context(), "k")
	g.must(err)
	g.wantText(string(p.Args), `"project":"`+project+`"`, `"home":"`+filepath.Join(project, "real")+`"`)

	g.startProgram("env", "", "HOME=", "countersign", "run", "--action", "placed", "true").exits(125, "home folder is not known")
}

func TestAnEditCannotChangeTheProject(t *testing.T) {
	t.Parallel()
	g := startGateWithPlaces(t)
	p := g.startProgram("env", "", "HOME=/", "countersign", "run", "--action", "reviewed", "touch", "asked")
	g.fillIn("asked", "Edit", map[string]string{"arg_0": "/elsewhere"})
	g.approve("/elsewhere", "What reviewers changed")
	p.exits(125, "another project folder", "was withdrawn")
	g.wantUntouched()
}

func TestTheShellGuidesPolicyAsksOnlyAboutMoreThanReading(t *testing.T) {
	t.Parallel()
	guide, err := fs.ReadFile(checkout, "docs/guides/shell.md")
	if err != nil {
		t.Fatal(err)
	}
	sample := regexp.MustCompile("(?s)(\nactions:\n  shell.run:.*?)(\nrules:\n.*?)```").FindStringSubmatch(string(guide))
	if sample == nil {
		t.Fatal("the guide has no sample for shell.run")
	}
	g := startGateWith(t, []string{"\nactions:\n", sample[1] + "\n", "\nrules:\n", sample[2]})
	project := g.linkedProject()
	run := func(home string, argv ...string) *process {
		script := `cd "$0" && exec countersign run --action shell.run --wait 0 --key "$*" -- "$@"`
		return g.startProgram("env", "", append([]string{"HOME=" + home, "sh", "-c", script, project}, argv...)...)
	}
	home := t.TempDir()

	run(home, "grep", "-r", "missing", "real").exits(1)
	g.wantText(run(home, "sh", "-c", "ls | head -20").exits(0), "real")
	run(home, "sh", "-c", "ls && touch new").exits(125, "is pending")
	run(home, "sh", "-c", "cat ~/notes").exits(125, "is pending")
	run(home, "find", ".", "-delete").exits(125, "is pending")
	run(project, "ls").exits(125, "is pending")
}
