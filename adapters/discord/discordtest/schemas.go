package discordtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var errNotJSON = errors.New("the body must be JSON, and say so in Content-Type")

// operations locates each method that takes a body in Discord's OpenAPI description.
var operations = map[Method]struct{ verb, path string }{
	PostMessage:      {"post", "/channels/{channel_id}/messages"},
	UpdateMessage:    {"patch", "/channels/{channel_id}/messages/{message_id}"},
	UploadFile:       {"patch", "/channels/{channel_id}/messages/{message_id}"},
	OpenDirect:       {"post", "/users/@me/channels"},
	RegisterCommands: {"put", "/applications/{application_id}/guilds/{guild_id}/commands"},
	Callback:         {"post", "/interactions/{interaction_id}/{interaction_token}/callback"},
	FollowUp:         {"post", "/webhooks/{webhook_id}/{webhook_token}"},
	EditOriginal:     {"patch", "/webhooks/{webhook_id}/{webhook_token}/messages/@original"},
}

// schemas describes request bodies. It is empty without the OpenAPI description.
type schemas map[Method]*jsonschema.Schema

var compiled struct {
	once    sync.Once
	schemas schemas
	err     error
}

func loadSchemas(t testing.TB) schemas {
	t.Helper()
	compiled.once.Do(func() {
		data := os.Getenv("COUNTERSIGN_TEST_DATA")
		if data == "" {
			t.Log("discordtest: COUNTERSIGN_TEST_DATA is not set, " +
				"so bodies are not checked against discord/openapi.json")
			return
		}
		compiled.schemas, compiled.err = compileSchemas(filepath.Join(data, "discord", "openapi.json"))
	})
	if compiled.err != nil {
		t.Fatalf("discordtest: %v", compiled.err)
	}
	return compiled.schemas
}

func compileSchemas(file string) (schemas, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var description struct {
		Components struct{ Schemas json.RawMessage }
		Paths      map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal(text, &description); err != nil {
		return nil, fmt.Errorf("read %s: %w", file, err)
	}

	// Under $defs the compiler finds every schema in one pass, rather than one pass for each reference.
	bodies := object{}
	for m, at := range operations {
		var operation struct {
			RequestBody struct {
				Content map[string]struct{ Schema json.RawMessage }
			}
		}
		if err := json.Unmarshal(description.Paths[at.path][at.verb], &operation); err != nil {
			return nil, fmt.Errorf("read %s %s in %s: %w", at.verb, at.path, file, err)
		}
		bodies[string(m)] = operation.RequestBody.Content["application/json"].Schema
	}
	root := string(encode(object{"$defs": description.Components.Schemas, "properties": bodies}))
	withLocalRefs := strings.ReplaceAll(root, "#/components/schemas/", "#/$defs/")
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(withLocalRefs))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:discord", document); err != nil {
		return nil, err
	}
	all, err := compiler.Compile("urn:discord")
	if err != nil {
		return nil, err
	}
	found := schemas{}
	for m, schema := range all.Properties {
		found[Method(m)] = schema
	}
	return found, nil
}

func (all schemas) check(m Method, body []byte) error {
	if all[m] == nil {
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return errNotJSON
	}
	if m == RegisterCommands {
		permissionsAsNumbers(value)
	}
	return all[m].Validate(value)
}

// permissionsAsNumbers reconciles the documentation, which asks for a string, with the description.
func permissionsAsNumbers(body any) {
	commands, _ := body.([]any)
	for _, command := range commands {
		fields, _ := command.(map[string]any)
		if bits, isString := fields["default_member_permissions"].(string); isString && json.Valid([]byte(bits)) {
			fields["default_member_permissions"] = json.Number(bits)
		}
	}
}
