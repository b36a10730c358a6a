// Package signin lets people into the console, by a link from chat or by an issuer's word for their e-mail
// address, and keeps their sessions.
package signin

import (
	"context"
	"net/url"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

// Service signs people in and out.
type Service struct {
	Policies *engine.Policies
	Store    *store.Store
	// ConsoleURL is the base of sign-in links.
	ConsoleURL *url.URL
}

// StartSession makes a session known to every replica.
func (s *Service) StartSession(ctx context.Context, session bot.Session) error {
	listed := store.ConsoleSession{ID: session.ID, Person: session.Who, Browser: session.Browser, ExpiresAt: session.Expires}
	return s.Store.StartSession(ctx, listed, s.Policies.Current().Now())
}

// EndSession ends a session on every replica, and for every copy of its cookie.
func (s *Service) EndSession(ctx context.Context, session bot.Session) error {
	if err := s.Store.EndSession(ctx, session.ID); err != nil {
		return err
	}
	return s.Policies.Audit(ctx, store.Entry{Event: store.EventSignedOut, By: session.Who})
}

// HasSession reports whether the session was started, and has not been ended.
func (s *Service) HasSession(ctx context.Context, session bot.Session) (bool, error) {
	return s.Store.HasSession(ctx, session.ID)
}
