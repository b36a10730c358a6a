// Package settings reads countersign.yaml.
package settings

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

// Settings is the file, checked and with its defaults filled in.
type Settings struct {
	Listen        string                            `yaml:"listen"`
	PublicURL     *URL                              `yaml:"public_url"`
	Database      string                            `yaml:"database"`
	DataKey       yamlfile.OneOrMany[*Credential]   `yaml:"data_key"`
	Policy        string                            `yaml:"policy"`
	Sweep         Schedule                          `yaml:"sweep"`
	MaxBody       Size                              `yaml:"max_body"`
	MetricsListen string                            `yaml:"metrics_listen"`
	Retention     time.Duration                     `yaml:"retention"`
	OIDC          *OIDC                             `yaml:"oidc"`
	Slack         *Slack                            `yaml:"slack"`
	Discord       *Discord                          `yaml:"discord"`
	SMTP          *SMTP                             `yaml:"smtp"`
	Notifiers     map[policy.NotifierName]*Notifier `yaml:"notifiers"`
	Agents        map[policy.AgentName]*Agent       `yaml:"agents"`
	Executors     map[policy.ExecutorName]*Executor `yaml:"executors"`
	At            yamlfile.Place

	dataKeys []store.DataKey
}

// OIDC is the section `oidc`.
type OIDC struct {
	Issuer       *URL        `yaml:"issuer"`
	ClientID     string      `yaml:"client_id"`
	ClientSecret *Credential `yaml:"client_secret"`
	At           yamlfile.Place
}

// Agent is an entry of `agents`.
type Agent struct {
	Token    yamlfile.OneOrMany[*Credential] `yaml:"token"`
	Rate     int                             `yaml:"rate"`
	Callback *Callback                       `yaml:"callback"`
	At       yamlfile.Place
}

// Callback is where an agent hears that a proposal is done.
type Callback struct {
	URL    *URL        `yaml:"url"`
	Secret *Credential `yaml:"secret"`
	At     yamlfile.Place
}

// Executor is an entry of `executors`.
type Executor struct {
	URL         *URL                   `yaml:"url"`
	Secret      *Credential            `yaml:"secret"`
	Headers     map[string]*Credential `yaml:"headers"`
	MCP         *MCP                   `yaml:"mcp"`
	Credential  string                 `yaml:"credential"`
	Timeout     time.Duration          `yaml:"timeout"`
	Concurrency int                    `yaml:"concurrency"`
	At          yamlfile.Place
}

// defaultReads lets all the items of the longest fact be read at once.
const defaultReads = 64

// Reads is how many reads the executor may get at once. A `concurrency` that is written out bounds them too.
func (e *Executor) Reads() int {
	if e.At.Key("concurrency").Exists() {
		return e.Concurrency
	}
	return defaultReads
}

// MCP is an executor's upstream server: a command to start, or a URL.
type MCP struct {
	Command []string               `yaml:"command"`
	Env     map[string]*Credential `yaml:"env"`
	URL     *URL                   `yaml:"url"`
	Headers map[string]*Credential `yaml:"headers"`
	At      yamlfile.Place
}

// Folder is where the command runs: beside the settings.
func (m *MCP) Folder() string { return filepath.Dir(m.At.FileName()) }

// Load reads a settings file. Faults in it come back as a [*yamlfile.Error].
func Load(path string) (*Settings, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the settings: %w", err)
	}
	file, err := yamlfile.Parse(path, data)
	if err != nil {
		return nil, err
	}
	file.Expand = expandEnvironment

	s := &Settings{Listen: "127.0.0.1:8080", Database: "countersign.db", Policy: "policy.yaml", MaxBody: 1 << 20}
	if err := s.Sweep.UnmarshalText([]byte("@every 10s")); err != nil {
		return nil, err
	}
	file.Root().Decode(s)
	if file.Err() != nil {
		return nil, file.Err()
	}
	s.Policy = beside(path, s.Policy)
	s.Database = strings.TrimSpace(s.Database) // a URL from a secret's file often ends in a line break
	s.check()
	s.loadDataKeys()
	if !store.IsURL(s.Database) {
		s.Database = beside(path, s.Database)
	}
	for name, executor := range s.Executors {
		executor.Credential = cmp.Or(executor.Credential, string(name))
		executor.Timeout = cmp.Or(executor.Timeout, 30*time.Second)
		executor.Concurrency = cmp.Or(executor.Concurrency, 8)
	}
	for _, agent := range s.Agents {
		agent.Rate = cmp.Or(agent.Rate, 100)
	}
	if err := file.Err(); err != nil {
		return nil, err
	}
	return s, nil
}

// LoadPolicy reads the policy that the settings name, and checks it against them.
func (s *Settings) LoadPolicy() (*policy.Policy, error) { return ReadPolicy(s.Policy, s.deployment()) }

// ParsePolicy is LoadPolicy for a file that has already been read.
func (s *Settings) ParsePolicy(source []byte) (*policy.Policy, error) {
	return policy.Parse(s.Policy, source, s.deployment())
}

func (s *Settings) deployment() *policy.Deployment {
	deployment := &policy.Deployment{Platforms: s.Platforms(), NoDataKey: s.lacksDataKey()}
	deployment.Notifiers = s.notifierNames()
	for name, executor := range s.Executors {
		deployment.AddExecutor(name, executor.MCP != nil)
	}
	return deployment
}

// ReadPolicy reads a policy file. The deployment may be nil.
func ReadPolicy(path string, deployment *policy.Deployment) (*policy.Policy, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the policy: %w", err)
	}
	return policy.Parse(path, data, deployment)
}

// Public returns public_url, or nil.
func (s *Settings) Public() *url.URL {
	if s.PublicURL == nil {
		return nil
	}
	return &s.PublicURL.URL
}

// Console returns the address at which people reach the console: public_url, or else where the server listens.
func (s *Settings) Console() *url.URL {
	host, port, _ := net.SplitHostPort(s.Listen) // Load has checked it
	if ip := net.ParseIP(host); host == "" || ip.IsUnspecified() {
		host = "localhost"
	}
	return cmp.Or(s.Public(), &url.URL{Scheme: "http", Host: net.JoinHostPort(host, port)})
}

// beside resolves a path against the folder of the file that names it.
func beside(file, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(file), path)
}
