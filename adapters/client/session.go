package client

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// SessionTokenPrefix starts the token of every session.
const SessionTokenPrefix = "cs_session_"

// SessionRequest is the body of POST /v1/sessions.
//
//nolint:lll // a struct tag cannot be wrapped
type SessionRequest struct {
	OnBehalfOf string            `json:"on_behalf_of,omitempty" doc:"The person who is signed in, named as in a proposal."`
	Subject    map[string]string `json:"subject,omitempty" doc:"What the session is about, such as a customer's id. Up to 20 keys and 4 KiB."`
	Expires    string            `json:"expires,omitempty" example:"30m" doc:"How long the token works: 1h by default, and at most 24h."`
}

// Session is one conversation of an agent, for which its host has fixed the person and the subject.
type Session struct {
	ID        string    `json:"id"`
	Token     string    `json:"token" doc:"Works wherever the agent's token does. It is shown only once."`
	ExpiresAt time.Time `json:"expires_at"`
}

// OpenSession needs the token of an agent whose policy says `sessions: required`. Give the model the session's
// token, or [Client.WithSession], and never the agent's own.
func (c *Client) OpenSession(ctx context.Context, request SessionRequest) (Session, error) {
	// A session whose answer was lost is harmless, since nobody has its token.
	open := call{method: http.MethodPost, path: "sessions", body: request, repeatable: true}
	session, err := do[Session](ctx, c, open)
	if err == nil && (session.ID == "" || !strings.HasPrefix(session.Token, SessionTokenPrefix)) {
		return Session{}, fmt.Errorf("%w: it is not a session", ErrBadReply)
	}
	return session, err
}

// EndSession stops a session's token from working. Its proposals that are waiting go on waiting.
func (c *Client) EndSession(ctx context.Context, id string) error {
	end := call{method: http.MethodDelete, path: "sessions/" + url.PathEscape(id), repeatable: true}
	_, err := do[struct{}](ctx, c, end)
	return err
}

// WithSession returns a client that makes its calls in the session.
func (c *Client) WithSession(session Session) *Client {
	bound := *c
	bound.token = session.Token
	return &bound
}

// InSession reports whether the client has a session's token, which fixes a request's Session and OnBehalfOf.
func (c *Client) InSession() bool { return strings.HasPrefix(c.token, SessionTokenPrefix) }
