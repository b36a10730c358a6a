package policy

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// schema is an action's JSON Schema, compiled.
type schema struct {
	document  jsontext.Value
	validator *jsonschema.Schema
	shape     *shape
	order     []string // the top-level properties, as written
	// validations holds idle [*validation]s, since each has its own copy of the schema.
	validations sync.Pool
}

const schemaURL = "countersign:args"

// compileSchema returns nil if the schema is missing or has faults.
func compileSchema(at yamlfile.Place) *schema {
	if !at.Exists() {
		return nil
	}
	document, ok := at.JSON().(map[string]any)
	if !ok || at.Key("type").JSON() != "object" {
		at.Faultf("must have `type: object`, since arguments are named")
		return nil
	}
	text, _ := json.Marshal(document, exactNumbers) // what YAML gave is valid JSON
	if path, found := findInexactNumber(text); found {
		at.Follow(path).Faultf("is a number that cannot be kept exactly; write it with fewer digits")
		return nil
	}
	makeStrict(at, document, true, true)

	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // a policy reads no other file
	compiler.AssertFormat()
	compiler.AssertContent()
	compiler.RegisterFormat(&jsonschema.Format{Name: "email", Validate: validateEmail})
	compiler.RegisterContentMediaType(embeddedJSON)
	_ = compiler.AddResource(schemaURL, document) // fails only for a bad or repeated URL
	validator, err := compiler.Compile(schemaURL)
	if err != nil {
		reportSchemaError(at, err)
		return nil
	}

	all := shapes{}
	s := &schema{document: mustCanonical(document), validator: validator, shape: all.of(validator)}
	s.validations.New = func() any { return newValidation(validator) }
	for _, property := range at.Key("properties").Entries() {
		s.order = append(s.order, property.Key)
	}
	compileDefaults(at, validator, all)
	return s
}

func reportSchemaError(at yamlfile.Place, err error) {
	var violation *jsonschema.ValidationError
	invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err)
	if !ok || !errors.As(invalid.Err, &violation) {
		at.Faultf("%s", strings.ReplaceAll(err.Error(), schemaURL, ""))
		return
	}
	for len(violation.Causes) > 0 {
		violation = violation.Causes[0]
	}
	at.Follow(violation.InstanceLocation).Faultf("%s", violation.ErrorKind.LocalizedString(english))
}

// normalize checks the arguments and fills in their defaults. It returns them canonical, and as a tree.
func (s *schema) normalize(ctx context.Context, args jsontext.Value) (jsontext.Value, any, error) {
	tree, err := decodeTree(args)
	if err != nil {
		return nil, nil, err
	}
	filled, err := s.shape.fillDefaults(tree)
	if err != nil {
		return nil, nil, err
	}
	if filled {
		args = mustCanonical(tree)
		if err := checkContainerCount(args); err != nil { // or the stored intent could not be drafted again
			return nil, nil, err
		}
	}
	v := s.validations.Get().(*validation)
	defer s.validations.Put(v)
	return args, tree, v.run(ctx, tree, len(args))
}

// binaryPaths returns where the arguments hold base64.
func (s *schema) binaryPaths(args any) []Path {
	if !bytes.Contains(s.document, []byte(`"contentEncoding"`)) {
		return nil
	}
	var paths []Path
	known := map[string]bool{}
	var walk func(*shape, any, Path)
	walk = func(s *shape, value any, path Path) {
		if s == nil {
			return
		}
		if s.binary() {
			if key := fmt.Sprintf("%q", path); !known[key] {
				known[key] = true
				paths = append(paths, slices.Clone(path))
			}
		}
		switch value := value.(type) {
		case map[string]any:
			for _, name := range sortedKeys(value) {
				walk(s.field(name), value[name], append(path, name))
			}
		case []any:
			for _, item := range value {
				walk(s.item(), item, path)
			}
		}
	}
	walk(s.shape, args, nil)
	return paths
}
