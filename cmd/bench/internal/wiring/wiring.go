// Package wiring holds what the driver and a target must agree on. It reaches
// every target the same way, through the environment.
package wiring

import (
	"crypto/rand"
	"encoding/base64"
	"os"
)

// The Slack identities, as config/policy.yaml names them.
const (
	Team     = "T1"
	Channel  = "C0ACCOUNTS"
	Reviewer = "U0REVIEWER"
)

// Settings are the addresses and credentials of one run.
type Settings struct {
	Listen      string
	Database    string
	SlackURL    string
	ExecutorURL string

	AgentToken     string
	BotToken       string
	SigningSecret  string
	ExecutorSecret string
}

// New returns the settings of a target, with fresh credentials.
func New(listen, database, slackURL, executorURL string) Settings {
	key := make([]byte, 32)
	rand.Read(key)
	return Settings{
		Listen:         listen,
		Database:       database,
		SlackURL:       slackURL,
		ExecutorURL:    executorURL,
		AgentToken:     rand.Text(),
		BotToken:       "xoxb-" + rand.Text(),
		SigningSecret:  rand.Text(),
		ExecutorSecret: "whsec_" + base64.StdEncoding.EncodeToString(key),
	}
}

// FromEnv reads what [Settings.Environ] wrote.
func FromEnv() Settings {
	var s Settings
	for name, field := range s.variables() {
		*field = os.Getenv(name)
	}
	return s
}

// Environ returns the settings as NAME=value pairs.
func (s *Settings) Environ() []string {
	var env []string
	for name, field := range s.variables() {
		env = append(env, name+"="+*field)
	}
	return env
}

func (s *Settings) variables() map[string]*string {
	return map[string]*string{
		"BENCH_LISTEN":          &s.Listen,
		"BENCH_DATABASE":        &s.Database,
		"BENCH_SLACK_URL":       &s.SlackURL,
		"BENCH_EXECUTOR_URL":    &s.ExecutorURL,
		"BENCH_AGENT_TOKEN":     &s.AgentToken,
		"BENCH_BOT_TOKEN":       &s.BotToken,
		"BENCH_SIGNING_SECRET":  &s.SigningSecret,
		"BENCH_EXECUTOR_SECRET": &s.ExecutorSecret,
	}
}
