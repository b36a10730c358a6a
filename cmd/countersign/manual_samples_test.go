//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/base64"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
)

var (
	// A sample's first line tells the reader, and this test, where it belongs.
	sampleHeading  = regexp.MustCompile(`^# (countersign|policy|cases)\.yaml(?:, in the action (\S+))?\n`)
	sampleVariable = regexp.MustCompile(`\$\{(\w+)\}`)
	sampleFile     = regexp.MustCompile(`(?m)^ +file: (.+)`)
)

// sampleSecret will do for a token too.
func sampleSecret(name string) string {
	key := sha256.Sum256([]byte(name))
	return "whsec_" + base64.StdEncoding.EncodeToString(key[:])
}

type yamlMap = map[string]any

func TestTheManualsSamplesLoad(t *testing.T) {
	for _, p := range readManual(t) {
		if p.path == tutorialPath {
			continue // its samples complete what init writes, and its own test runs them
		}
		for _, block := range p.blocks {
			if block.language == "yaml" {
				t.Run(p.path, func(t *testing.T) { loadSample(t, block.text) })
			}
		}
	}
}

func loadSample(t *testing.T, sample string) {
	heading := sampleHeading.FindStringSubmatch(sample)
	if heading == nil {
		t.Fatalf("the first line does not match %s:\n%s", sampleHeading, sample)
	}
	a := agentSide{TB: t, folder: t.TempDir()}
	a.must(os.CopyFS(a.folder, os.DirFS(filepath.Join("testdata", "manual"))))
	kind, action := heading[1], heading[2]
	path := filepath.Join(a.folder, kind+".yaml")
	if kind != "cases" {
		sample = a.complete(sample, a.read(path), action)
	}
	a.must(os.WriteFile(path, []byte(sample), 0o600))

	switch kind {
	case "cases":
		a.start("", "policy", "test", path).exits(0)
	case "policy":
		rules, err := settings.ReadPolicy(path, nil)
		a.must(err)
		a.must(rules.CheckWorkable())
	default:
		for _, variable := range sampleVariable.FindAllStringSubmatch(sample, -1) {
			t.Setenv(variable[1], sampleSecret(variable[1]))
		}
		for _, file := range sampleFile.FindAllStringSubmatch(sample, -1) {
			secret := filepath.Join(a.folder, file[1])
			a.must(os.MkdirAll(filepath.Dir(secret), 0o700))
			a.must(os.WriteFile(secret, []byte(sampleSecret(file[1])), 0o600))
		}
		_, err := settings.Load(path)
		a.must(err)
	}
}

// complete lays a fragment over the base, or over one of its actions. Its entries replace the base's whole, so the
// base cannot supply a key that a sample's action or executor lacks. A whole policy stands alone.
func (a agentSide) complete(fragment, base, action string) string {
	var sample, whole yamlMap
	a.must(yaml.Unmarshal([]byte(fragment), &sample))
	a.must(yaml.Unmarshal([]byte(base), &whole))
	switch {
	case sample["agents"] != nil && sample["actions"] != nil:
		return fragment
	case action != "":
		maps.Copy(whole["actions"].(yamlMap)[action].(yamlMap), sample)
	default:
		for key, value := range sample {
			if section, named := whole[key].(yamlMap); named {
				maps.Copy(section, value.(yamlMap))
			} else {
				whole[key] = value
			}
		}
	}
	text, err := yaml.Marshal(whole)
	a.must(err)
	return string(text)
}
