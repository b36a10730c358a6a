package webhook

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	// maxSessionLookups bounds the reads that requests can cause before they count against any agent's share.
	maxSessionLookups    = 4
	sessionLookupTimeout = 10 * time.Second
)

var (
	errNoToken = &refusal{
		status: http.StatusUnauthorized,
		detail: "Send an agent's token as Authorization: Bearer TOKEN.",
	}
	errSessionOver = &refusal{
		status: http.StatusUnauthorized,
		detail: "This session has ended or expired. Stop, and tell the user; only the agent's host can open another.",
	}
	errSessionUnchecked = &refusal{
		status: http.StatusServiceUnavailable, detail: databaseAway, retryAfter: time.Second,
	}
)

func callerOf(ctx context.Context) bot.Caller { return callOf(ctx).caller }

// authenticate asks the database only about a token that looks like a session's.
func (a *API) authenticate(r *http.Request) (bot.Caller, *refusal) {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return bot.Caller{}, errNoToken
	}
	token = strings.TrimSpace(token)
	if agent, known := a.identify(token); known {
		return bot.Caller{Agent: agent}, nil
	}
	if secret, found := strings.CutPrefix(token, client.SessionTokenPrefix); found {
		return a.authenticateSession(r.Context(), secret)
	}
	return bot.Caller{}, errNoToken
}

func (a *API) authenticateSession(ctx context.Context, secret string) (bot.Caller, *refusal) {
	ctx, cancel := context.WithTimeout(ctx, sessionLookupTimeout)
	defer cancel()
	if a.lookups.Acquire(ctx, 1) != nil {
		return bot.Caller{}, errSessionUnchecked
	}
	defer a.lookups.Release(1)

	caller, err := a.Sessions.Authenticate(ctx, secret)
	switch {
	case errors.Is(err, bot.ErrSessionOver):
		return bot.Caller{}, errSessionOver
	case err != nil:
		if !errors.Is(ctx.Err(), context.Canceled) {
			a.Log.Error("a session's token could not be checked", "error", err)
		}
		return bot.Caller{}, errSessionUnchecked
	case a.shares[caller.Agent] == nil: // the settings no longer have its agent
		return bot.Caller{}, errSessionOver
	default:
		return caller, nil
	}
}

// identify returns the agent whose token this is. A token that two agents share identifies neither.
func (a *API) identify(presented string) (policy.AgentName, bool) {
	var found policy.AgentName
	for agent, tokens := range a.Tokens {
		for _, token := range tokens() {
			if subtle.ConstantTimeCompare([]byte(token), []byte(presented)) == 0 {
				continue
			}
			if found != "" && found != agent {
				return "", false
			}
			found = agent
		}
	}
	return found, found != ""
}
