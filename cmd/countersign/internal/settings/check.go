package settings

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
	"github.com/countersign-bot/countersign/store"
)

const shortestToken = 24

// check records what is wrong beyond the form of each value.
func (s *Settings) check() {
	if !isAddress(s.Listen) {
		s.At.Key("listen").Faultf("must be host:port, such as 127.0.0.1:8080")
	}
	if at := s.At.Key("metrics_listen"); at.Exists() {
		clashes := s.MetricsListen == s.Listen && !strings.HasSuffix(s.Listen, ":0")
		if clashes || !isAddress(s.MetricsListen) {
			at.Faultf("must be host:port, such as 127.0.0.1:9090, and differ from listen")
		}
	}
	if s.OIDC != nil {
		s.OIDC.At.Require("issuer", "client_id", "client_secret")
	}
	if s.PublicURL != nil && strings.Trim(s.PublicURL.Path, "/")+s.PublicURL.RawQuery+s.PublicURL.Fragment != "" {
		s.At.Key("public_url").Faultf("must have no path or query; give Countersign a host name of its own")
	}
	if !store.IsURL(s.Database) && (strings.Contains(s.Database, "://") || strings.Contains(s.Database, "host=")) {
		s.At.Key("database").Faultf("must be a file path or a postgres:// URL")
	}
	for _, section := range s.chatSections() {
		section.check()
	}
	s.checkNotices()
	s.checkAgents()
	for _, e := range s.Executors {
		e.check()
	}
}

func (s *Settings) checkAgents() {
	owners := map[string]policy.AgentName{}
	for _, name := range slices.Sorted(maps.Keys(s.Agents)) {
		agent := s.Agents[name]
		if len(agent.Token) == 0 {
			agent.At.Faultf(`"token" is missing`)
		}
		if callback := agent.Callback; callback != nil {
			callback.At.Require("url", "secret")
			if callback.Secret != nil {
				callback.Secret.require(checkSecret)
			}
		}
		for _, token := range agent.Token {
			token.require(func(value string) error {
				if other, taken := owners[value]; taken && other != name {
					return fmt.Errorf("is also the token of %s", other)
				}
				owners[value] = name
				return checkToken(value)
			})
		}
	}
}

func isAddress(text string) bool {
	_, port, splitErr := net.SplitHostPort(text)
	_, portErr := strconv.ParseUint(port, 10, 16)
	return splitErr == nil && portErr == nil
}

func checkToken(token string) error {
	if len(token) < shortestToken {
		return fmt.Errorf("must have at least %d characters; make one with: openssl rand -hex 24", shortestToken)
	}
	return nil
}

func checkSecret(secret string) error {
	_, err := client.ParseSecret(secret)
	return err
}

// Tokens returns the agent's current tokens. It leaves out any that cannot be read or is too short.
func (a *Agent) Tokens() []string {
	tokens := make([]string, 0, len(a.Token))
	for _, credential := range a.Token {
		if token, err := credential.Read(); err == nil && checkToken(token) == nil {
			tokens = append(tokens, token)
		}
	}
	return tokens
}

func (e *Executor) check() {
	if e.MCP != nil {
		const why = "does not go with `mcp`, which has its own settings for reaching the server"
		refuseKeys(e.At, why, "url", "secret", "headers")
		e.MCP.check()
		return
	}
	e.At.Require("url")
	if e.Secret == nil && len(e.Headers) == 0 {
		e.At.Faultf("needs a secret or headers, so that it can tell Countersign's calls from an agent's")
	}
	if e.Secret != nil {
		e.Secret.require(checkSecret)
	}
	checkHeaders(e.Headers)
}

func (m *MCP) check() {
	switch {
	case (len(m.Command) == 0) == (m.URL == nil):
		m.At.Faultf("needs either command (a program and its arguments) or url, and not both")
	case m.URL == nil:
		refuseKeys(m.At, "goes with `url`; a command takes `env`", "headers")
	default:
		refuseKeys(m.At, "goes with `command`; a url takes `headers`", "env")
	}
	checkHeaders(m.Headers)
	for name, value := range m.Env {
		value.require(func(value string) error {
			if name == "" || strings.Contains(name, "=") || strings.ContainsRune(name+value, 0) {
				return errors.New("is not a valid environment variable")
			}
			return nil
		})
	}
}

func refuseKeys(parent yamlfile.Place, why string, keys ...string) {
	for _, key := range keys {
		if at := parent.Key(key); at.Exists() {
			at.Faultf("%s", why)
		}
	}
}

func checkHeaders(headers map[string]*Credential) {
	seen := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		headers[name].require(func(value string) error {
			if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value) {
				return errors.New("is not a valid header")
			}
			if seen[strings.ToLower(name)] {
				return errors.New("is set twice; header names ignore letter case")
			}
			seen[strings.ToLower(name)] = true
			return nil
		})
	}
}
