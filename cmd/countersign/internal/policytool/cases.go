package policytool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

// Suite is a file of cases.
type Suite struct {
	// Policy is the path of the policy that the cases are written for.
	Policy string `yaml:"policy"`
	Cases  []Case `yaml:"cases"`
}

// Case is a proposal, the circumstances in which it is made, and what should come of it.
type Case struct {
	Name     string              `yaml:"name"`
	Proposal proposal            `yaml:"proposal"`
	Subject  policy.Subject      `yaml:"subject"`
	Facts    map[string]document `yaml:"facts"`
	History  history             `yaml:"history"`
	Time     moment              `yaml:"time"`
	Expect   *expectation        `yaml:"expect"`
	At       yamlfile.Place
}

// Load reads a file of cases. Faults in it come as a [*yamlfile.Error].
func Load(path string) (Suite, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Suite{}, fmt.Errorf("read the cases: %w", err)
	}
	file, err := yamlfile.Parse(path, data)
	if err != nil {
		return Suite{}, err
	}
	var suite Suite
	file.Root().Decode(&suite)
	if len(suite.Cases) == 0 {
		file.Root().Key("cases").Faultf("needs at least one case")
	}
	named := map[string]bool{}
	for _, c := range suite.Cases {
		c.At.Require("name", "proposal")
		if c.Name != "" && named[c.Name] {
			c.At.Key("name").Faultf("another case is already named %q", c.Name)
		}
		named[c.Name] = true
	}
	suite.Policy = cmp.Or(suite.Policy, "policy.yaml")
	if !filepath.IsAbs(suite.Policy) {
		suite.Policy = filepath.Join(filepath.Dir(path), suite.Policy)
	}
	return suite, file.Err()
}

// Find returns the case of that name. The only case of a file needs none.
func (s Suite) Find(name string) (Case, error) {
	var names []string
	for _, c := range s.Cases {
		if c.Name == name || (name == "" && len(s.Cases) == 1) {
			return c, nil
		}
		names = append(names, c.Name)
	}
	if name == "" {
		return Case{}, fmt.Errorf("name one of the file's %d cases, such as %q", len(names), names[0])
	}
	return Case{}, errors.New(yamlfile.Unknown("case", name, names))
}
