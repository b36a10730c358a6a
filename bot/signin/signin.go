// Package signin lets people into the console, by a link from chat, an issuer's word for their e-mail address, an
// invitation or a passkey. It keeps their sessions and their passkeys.
package signin

import (
	"context"
	"net/url"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/store"
)

// Service signs people in and out.
type Service struct {
	Policies *engine.Policies
	Store    *store.Store
	// ConsoleURL is the base of sign-in links.
	ConsoleURL *url.URL
	// RelyingParty is zero if the console's address allows no passkeys.
	RelyingParty passkey.RelyingParty
}

// StartSession makes a session known to every replica.
func (s *Service) StartSession(ctx context.Context, session bot.Session) error {
	listed := store.ConsoleSession{ID: session.ID, Person: session.Who, Browser: session.Browser, ExpiresAt: session.Expires}
	return s.Store.StartSession(ctx, listed, s.Policies.Current().Now())
}

// EndSession ends a session and all others of its browser, on every replica, and for every copy of their cookies.
func (s *Service) EndSession(ctx context.Context, session bot.Session) error {
	if err := s.Store.EndSession(ctx, session.ID); err != nil {
		return err
	}
	return s.Policies.Audit(ctx, store.Entry{Event: store.EventSignedOut, By: session.Who})
}

// HasSession reports whether the session was started, has not been ended, and has not lost its passkey.
func (s *Service) HasSession(ctx context.Context, session bot.Session) (bool, error) {
	listed, err := s.Store.HasSession(ctx, session.ID)
	if !listed || session.Proof.Passkey == "" {
		return listed, err
	}
	key, err := s.Store.Passkey(ctx, session.Proof.Passkey)
	return key.Active(), err
}
