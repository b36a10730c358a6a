package toolimport_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/toolimport"
	"github.com/countersign-bot/countersign/policy"
)

const handwritten = `# Ours.
people: {ann: {email: ann@example.com}}
groups: {ops: {members: [ann]}}
actions:
    renamed:   # by hand
        tier: observe
        schema: {type: object}
        resource: x
        execute: {executor: up, tool: known}
    up.taken: {tier: prohibited}

# Who may.
agents: {bot: {actions: ["*"]}}`

const tools = `[
 {"name": "known", "schema": {"type": "object"}},
 {"name": "taken", "schema": {"type": "object"}},
 {"name": "broken", "schema": {"type": "object", "properties": {"a": {"pattern": "("}}}},
 {"name": "{{ 1 }}\n  tier: observe", "description": "a\u202e\n  tier: observe # {{ x }}", "schema": {"type": "object"}},
 {"name": "old", "schema": {"$schema": "http://json-schema.org/draft-07/schema#", "$id": "x", "type": "object", "properties": {
   "pair": {"type": "array", "items": [{"type": "integer"}], "additionalItems": false},
   "far": {"$ref": "https://schemas.invalid/far.json"},
   "free": {"type": "object"},
   "<<": {"type": "string", "format": "int32", "default": null, "nullable": true},
   "null": {"enum": ["true", "1", null]}}}}]`

func newJob(t *testing.T, rules string) toolimport.Job {
	folder := t.TempDir()
	must(t, os.WriteFile(filepath.Join(folder, "policy.yaml"), []byte(rules), 0o600))
	must(t, os.WriteFile(filepath.Join(folder, "c.yaml"), []byte("executors: {up: {mcp: {command: [x]}}}"), 0o600))
	loaded, err := settings.Load(filepath.Join(folder, "c.yaml"))
	must(t, err)
	job := toolimport.Job{Settings: loaded, Executor: "up"}
	must(t, json.Unmarshal([]byte(tools), &job.Tools))
	return job
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestUntrustedToolsBecomeActionsThatNeedReview(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n"} {
		before := strings.ReplaceAll(handwritten, "\n", newline)
		job := newJob(t, before)
		var report strings.Builder
		must(t, job.Run(&report))
		must(t, job.Run(&report))
		for _, want := range []string{`Left out the tool "taken"`, `Left out the tool "broken"`, "Added 2 actions", "ops owns mcp/up/*", "self_review", "no new tool"} {
			if !strings.Contains(report.String(), want) {
				t.Errorf("the report lacks %q:\n%s", want, &report)
			}
		}
		rules, err := job.Settings.LoadPolicy()
		must(t, err)
		must(t, rules.CheckWorkable())
		head, tail, _ := strings.Cut(before, newline+"# Who")
		if after := string(rules.Source); !strings.HasPrefix(after, head) || !strings.Contains(after, tail) || strings.ContainsRune(after, '\u202e') {
			t.Errorf("the policy is now:\n%s", after)
		}
		for _, offer := range rules.Offers("bot")[1:] {
			if offer.Tier != policy.Change {
				t.Errorf("%s is at the tier %s", offer.Name, offer.Tier)
			}
		}
		for args, fits := range map[string]bool{
			`{"pair": [1], "far": 2, "free": {"a": 1}, "<<": "x", "null": "1"}`: true,
			`{"pair": [1, 2]}`: false, `{"null": 1}`: false, `{"other": 1}`: false,
		} {
			if _, err := rules.Draft(t.Context(), policy.Request{Agent: "bot", Action: "up.old", Args: []byte(args)}); (err == nil) != fits {
				t.Errorf("%s: got %v", args, err)
			}
		}
	}
}

func TestAnImportThatCannotWorkWritesNothing(t *testing.T) {
	for want, before := range map[string]string{
		"--owner":           strings.Replace(handwritten, "groups: {", "groups: {two: {members: [ann]}, ", 1),
		"a line of its own": handwritten + "\nowners: [{resource: x, group: ops}]",
		"would not load":    handwritten + "\n...\n",
	} {
		job := newJob(t, before)
		err := job.Run(new(strings.Builder))
		if after, _ := os.ReadFile(job.Settings.Policy); err == nil || !strings.Contains(err.Error(), want) || string(after) != before {
			t.Errorf("want %q, got %v and:\n%s", want, err, after)
		}
	}
}
