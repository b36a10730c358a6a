package policy

import (
	"fmt"
	"strings"
	"unicode/utf8"

	nanoid "github.com/matoous/go-nanoid/v2"

	"github.com/countersign-bot/countersign/policy/yamlfile"
)

const (
	subjectVariable = "subject"

	maxSubjectKeys = 20
	maxSubjectSize = 4 << 10 // bytes, of keys and values together

	sessionIDPrefix = "ses_"
	sessionIDLength = 20
)

// SessionID names a session that an agent's host opened. Unlike the `session` that an agent claims, only
// Countersign chooses it.
type SessionID string

// NewSessionID draws a random id.
func NewSessionID() SessionID {
	return SessionID(sessionIDPrefix + nanoid.MustGenerate(idAlphabet, sessionIDLength))
}

// ParseSessionID reads an id that a caller sent.
func ParseSessionID(text string) (SessionID, bool) {
	letters, found := strings.CutPrefix(text, sessionIDPrefix)
	if !found || len(letters) != sessionIDLength || strings.Trim(letters, idAlphabet) != "" {
		return "", false
	}
	return SessionID(text), true
}

// Subject is what a host says that a session is about, such as the customer who is signed in.
type Subject map[string]string

// Check refuses a subject that is too large, or has a key that is not a name. The error is an [*InvalidError].
func (s Subject) Check() error {
	if len(s) > maxSubjectKeys {
		return Invalid("subject", fmt.Sprintf("may have at most %d keys", maxSubjectKeys))
	}
	size := 0
	for key, value := range s {
		if !validName().MatchString(key) {
			return Invalid("subject",
				"has a key that is not a name: use up to 100 letters, digits, dots, dashes and underscores")
		}
		if !utf8.ValidString(value) {
			return Invalid("subject."+key, "must be text in UTF-8")
		}
		size += len(key) + len(value)
	}
	if size > maxSubjectSize {
		return Invalid("subject", fmt.Sprintf("may hold at most %d bytes, counting its keys", maxSubjectSize))
	}
	return nil
}

// Scrubbed returns a copy in which secrets are masked.
func (s Subject) Scrubbed(secrets Scrubber) Subject {
	scrubbed := make(Subject, len(s))
	for key, value := range s {
		scrubbed[key] = secrets.Text(value)
	}
	return scrubbed
}

// Binding is what a host has fixed for a proposal. It is zero for a proposal that was made without a session.
// An undo has only the subject.
type Binding struct {
	SessionID SessionID `json:"session,omitzero"`
	Subject   Subject   `json:"subject,omitempty"`
}

// sessionMode is an agent's `sessions`.
type sessionMode string

const sessionsRequired sessionMode = "required"

func (m *sessionMode) DecodeYAML(at yamlfile.Place) { yamlfile.OneOf(at, m, "value", sessionsRequired) }

// RequiresSessions reports whether the agent proposes only in sessions. Its own token then belongs to its host.
func (p *Policy) RequiresSessions(agent AgentName) bool {
	return p.agents[agent].Sessions == sessionsRequired
}
