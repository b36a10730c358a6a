package settings_test

import (
	"bytes"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

var updateSchemas = flag.Bool("update", false, "rewrite manifests/schemas")

const repository = "../../../.."

// formats holds each format under the name of its file, less the extension.
var formats = map[string]yamlfile.Format{"countersign": settings.Format(), "policy": policy.Format()}

func schemaPath(name string) string {
	return filepath.Join(repository, "manifests", "schemas", name+".schema.json")
}

func TestSchemasAreCurrent(t *testing.T) {
	for name, format := range formats {
		want, err := format.Schema()
		if err == nil && *updateSchemas {
			err = os.WriteFile(schemaPath(name), want, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
		if got, err := os.ReadFile(schemaPath(name)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s.schema.json is stale or missing; run: go test ./cmd/countersign/internal/settings -run Schemas -update", name)
		}
	}
}

func TestSchemasAcceptOurOwnFiles(t *testing.T) {
	for name := range formats {
		for _, folders := range []string{"manifests/example", "manifests/recipes/*", "cmd/*/config", "cmd/countersign/internal/*/*"} {
			paths, _ := filepath.Glob(filepath.Join(repository, folders, name+".yaml")) // the patterns are sound
			if len(paths) == 0 && name == "policy" {
				t.Errorf("no policy is left in %s", folders)
			}
			for _, path := range paths {
				text, err := os.ReadFile(path)
				if err == nil {
					err = validate(t, name, text)
				}
				if err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
	}
}

func TestSchemasTellSlipsFromSoundValues(t *testing.T) {
	for _, c := range []struct{ name, sound, slip string }{
		{"policy", "defaults: {tier: change}", "defaults: {tier: chnage}"},
		{"policy", "actions: {a: {expires: 1d12h}}", "actions: {a: {expires: soon}}"},
		{"policy", "actions: {a: {execute: caller}}", "actions: {a: {execute: {exector: shop}}}"},
		{"policy", "actions: {a: {verify: {search: {path: /a}}}}", "actions: {a: {verify: {search: {pth: /a}}}}"},
		{"policy", "people: {ana: {discord: 1187654321098765433}}", "people: {ana: {discord: [1]}}"},
		{"policy", "owners: [{resource: a}, {resource: [b, c]}]", "owners: {resource: a}"},
		{"policy", "reason_codes: {approve: {ok: Fine}}", "reason_codes: {approve: [ok]}"},
		{"countersign", "agents: {a: {token: [abc, {file: t}]}}", "agents: {a: {token: {path: t}}}"},
		{"countersign", `agents: {a: {rate: "${RATE}"}}`, "agents: {a: {rate: 0}}"},
	} {
		if err := validate(t, c.name, []byte(c.sound)); err != nil {
			t.Errorf("%s is refused: %v", c.sound, err)
		}
		if validate(t, c.name, []byte(c.slip)) == nil {
			t.Errorf("%s is accepted", c.slip)
		}
	}
}

// validate checks YAML against the committed schema, as an editor would.
func validate(t *testing.T, name string, text []byte) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaPath(name))
	if err != nil {
		t.Fatal(err)
	}
	file, err := yamlfile.Parse(name, text)
	if err != nil {
		return err
	}
	return schema.Validate(file.Root().JSON())
}
