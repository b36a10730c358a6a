package bot

import (
	"context"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Caller is who presented a token: an agent, or one session of an agent.
type Caller struct {
	Agent   policy.AgentName
	Session policy.SessionID // empty for the agent's own token
}

// Owns reports whether the caller may see the proposal. An agent's own token sees those of all its sessions.
func (c Caller) Owns(p store.Proposal) bool {
	return p.Agent == c.Agent && (c.Session == "" || p.SessionID == c.Session)
}

// Sessions is the hosts' side of the gate. A host is the program around an agent whose policy requires sessions,
// and holds that agent's own token. Any other caller gets a [*ForbiddenError].
type Sessions interface {
	// OpenSession fixes whom a conversation is for, and what it is about. A request that the host can fix is
	// a [*policy.InvalidError].
	OpenSession(ctx context.Context, host Caller, request SessionRequest) (OpenedSession, error)
	// EndSession stops the session's secret from working, and leaves its proposals as they are. Ending it twice is
	// no error. One that is another agent's, unknown or expired is [ErrNoSuchSession].
	EndSession(ctx context.Context, host Caller, id policy.SessionID) error
	// Authenticate returns the caller for a session's secret, or [ErrSessionOver].
	Authenticate(ctx context.Context, secret string) (Caller, error)
}

// The lifetimes of a session.
const (
	DefaultSessionLife = time.Hour
	LongestSessionLife = 24 * time.Hour
)

// SessionRequest is what a host asks for.
type SessionRequest struct {
	OnBehalfOf string
	Subject    policy.Subject
	Lifetime   time.Duration
}

// OpenedSession is a new session. Its secret is not stored, and cannot be had again.
type OpenedSession struct {
	ID        policy.SessionID
	Secret    string
	ExpiresAt time.Time
}

var (
	// ErrSessionOver means that a session's secret does not work, or no longer does.
	ErrSessionOver = errors.New("the session has ended or expired")
	// ErrNoSuchSession stands for a session that does not exist, and for another agent's.
	ErrNoSuchSession = errors.New("this agent has no such session")
)

// ForbiddenError means that the caller's kind of token cannot make the call.
type ForbiddenError struct{ Why string }

func (e *ForbiddenError) Error() string { return e.Why }
