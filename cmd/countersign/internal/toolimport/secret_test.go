package toolimport_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

// importOne imports a tool as up.t. Its schema is an object with the given keywords.
func importOne(t *testing.T, before, keywords string) (rules *policy.Policy, report string) {
	t.Helper()
	job := newJob(t, before)
	job.Tools = nil
	must(t, json.Unmarshal([]byte(`[{"name": "t", "schema": {"type": "object", `+keywords+`}}]`), &job.Tools))
	var out strings.Builder
	must(t, job.Run(&out))
	rules, err := job.Settings.LoadPolicy()
	must(t, err)
	return rules, out.String()
}

func TestPasswordsAreImportedAsSecrets(t *testing.T) {
	const definitions = `"$defs": {
		"pw": {"type": "string", "format": "password", "default": "canary"},
		"login": {"type": "object", "properties": {"user": {"type": "string"}, "pw": {"$ref": "#/$defs/pw"}}},
		"hop": {"type": "object", "properties": {"pw": {"$ref": "#/$defs/pw"}, "via": {"$ref": "#/$defs/hop"}}}}`
	for name, c := range map[string]struct{ schema, value, want string }{
		"password":   {`{"type": "string", "format": "password"}`, `"canary"`, "a"},
		"write-only": {`{"type": "string", "writeOnly": true}`, `"canary"`, "a"},
		"optional":   {`{"anyOf": [{"$ref": "#/$defs/pw"}, {"type": "null"}]}`, `"canary"`, "a"},
		"nested":     {`{"$ref": "#/$defs/login"}`, `{"user": "u", "pw": "canary"}`, "a.pw"},
		"list":       {`{"type": "array", "items": {"$ref": "#/$defs/pw"}}`, `["canary"]`, "a"},
		"in a list":  {`{"type": "array", "items": {"$ref": "#/$defs/login"}}`, `[{"pw": "canary"}]`, "a.pw"},
		"old tuple":  {`{"type": "array", "items": [{"$ref": "#/$defs/login"}]}`, `[{"pw": "canary"}]`, "a.pw"},
		"map":        {`{"type": "object", "additionalProperties": {"$ref": "#/$defs/login"}}`, `{"k": {"pw": "canary"}}`, "a"},
		"dotted":     {`{"type": "object", "properties": {"db.pw": {"$ref": "#/$defs/pw"}}}`, `{"db.pw": "canary"}`, "a"},
		"recursive":  {`{"$ref": "#/$defs/hop"}`, `{"via": {"via": {"via": {"pw": "canary"}}}}`, "a.pw a.via.pw a.via.via"},
	} {
		t.Run(name, func(t *testing.T) {
			rules, report := importOne(t, handwritten, definitions+`, "properties": {"host": {"type": "string"}, "a": `+c.schema+`}`)
			draft, err := rules.Draft(t.Context(), policy.Request{Agent: "bot", Action: "up.t", Args: []byte(`{"a": ` + c.value + `}`)})
			must(t, err)
			secrets := rules.Secrets("up.t")
			if !slices.Equal(secrets, strings.Fields(c.want)) {
				t.Errorf("the secrets are %q, want %s:\n%s", secrets, c.want, report)
			}
			if shown := string(secrets.Mask(draft.Intent.Args)) + string(rules.Source); strings.Contains(shown, "canary") {
				t.Errorf("the secret is in:\n%s", shown)
			}
		})
	}
}

func TestAToolWhoseSecretCannotBeNamedIsLeftOut(t *testing.T) {
	rules, report := importOne(t, handwritten, `"additionalProperties": {"type": "string", "format": "password"}`)
	if string(rules.Source) != handwritten || !strings.Contains(report, "cannot list") {
		t.Errorf("the report is:\n%s", report)
	}
}

func TestAnImportPointsOutAnExistingActionThatShowsAPassword(t *testing.T) {
	const keywords = `"properties": {"pw": {"type": "string", "format": "password"}}`
	rules, _ := importOne(t, handwritten, keywords)
	if _, report := importOne(t, string(rules.Source), keywords); strings.Contains(report, "secret") {
		t.Errorf("the report is:\n%s", report)
	}
	unmasked := strings.Replace(string(rules.Source), "secret: [pw]", "", 1)
	if _, report := importOne(t, unmasked, keywords); !strings.Contains(report, "Add pw to the `secret` of up.t") {
		t.Errorf("the report is:\n%s", report)
	}
}

func TestAnImportedToolGetsWhatTheAgentSent(t *testing.T) {
	rules, _ := importOne(t, handwritten, `"$defs": {"row": {"type": "object", "properties": {"n": {"default": 1}}}}, "properties": {
		"deleted": {"type": "boolean", "default": true, "description": "Removes it."},
		"default": {"type": "string"},
		"options": {"type": "object", "default": {}, "properties": {"force": {"default": true}}},
		"rows": {"type": "array", "items": {"$ref": "#/$defs/row"}}}`)
	for _, args := range []string{`{}`, `{"default":"x","options":{},"rows":[{}]}`} {
		draft, err := rules.Draft(t.Context(), policy.Request{Agent: "bot", Action: "up.t", Args: []byte(args)})
		must(t, err)
		if got := string(draft.Intent.Args); got != args {
			t.Errorf("%s became %s", args, got)
		}
	}
	if !strings.Contains(string(rules.Source), "Removes it. The default is true.") {
		t.Errorf("the model is not told the default:\n%s", rules.Source)
	}
}
