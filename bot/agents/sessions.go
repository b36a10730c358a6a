package agents

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// OpenSession implements [bot.Sessions].
func (s *Service) OpenSession(
	ctx context.Context, host bot.Caller, request bot.SessionRequest,
) (bot.OpenedSession, error) {
	if err := checkHost(s.policies.Current().Policy, host); err != nil {
		return bot.OpenedSession{}, err
	}
	if err := s.checkRate(host.Agent); err != nil {
		return bot.OpenedSession{}, err
	}
	opened, err := engine.Under(s.policies, func(snap *engine.Snapshot) (bot.OpenedSession, error) {
		return openSession(ctx, snap, host, request)
	})
	if _, invalid := errors.AsType[*policy.InvalidError](err); invalid {
		err = cmp.Or(s.policies.Audit(ctx, store.Entry{Event: store.EventInvalid, Agent: host.Agent}), err)
	}
	return opened, err
}

func openSession(
	ctx context.Context, snap *engine.Snapshot, host bot.Caller, request bot.SessionRequest,
) (bot.OpenedSession, error) {
	err := cmp.Or(checkHost(snap.Policy, host), checkLifetime(request.Lifetime), request.Subject.Check())
	if err != nil {
		return bot.OpenedSession{}, err
	}
	requester, err := snap.Directory.Requester(ctx, host.Agent, request.OnBehalfOf)
	if err != nil {
		return bot.OpenedSession{}, err
	}

	opened := bot.OpenedSession{
		ID:        policy.NewSessionID(),
		Secret:    rand.Text() + rand.Text(),
		ExpiresAt: snap.Now().Add(request.Lifetime).Truncate(time.Millisecond),
	}
	session := store.AgentSession{
		ID: opened.ID, TokenHash: policy.DigestOf([]byte(opened.Secret)), Agent: host.Agent,
		OnBehalfOf: requester, Subject: request.Subject, ExpiresAt: opened.ExpiresAt,
	}
	err = snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		entry := store.Entry{At: tx.Now, Event: store.EventSessionOpened, Agent: session.Agent, Session: session.ID}
		tx.Add(store.Change{Sessions: []store.AgentSession{session}, Entries: []store.Entry{entry}})
	})
	if err != nil {
		return bot.OpenedSession{}, err
	}
	return opened, nil
}

func checkLifetime(lifetime time.Duration) error {
	if lifetime <= 0 || lifetime > bot.LongestSessionLife {
		return policy.Invalid("expires", "must be a length of time such as 30m, and at most 24h")
	}
	return nil
}

// EndSession implements [bot.Sessions].
func (s *Service) EndSession(ctx context.Context, host bot.Caller, id policy.SessionID) error {
	if err := checkHost(s.policies.Current().Policy, host); err != nil {
		return err
	}
	// A session that uses up its agent's rate must not keep its host from ending it. So ending a live session is
	// counted, and never refused.
	overRate := s.checkRate(host.Agent)
	needs := store.Needs{Sessions: []policy.SessionID{id}}
	return s.policies.Current().Records.UnderAnyPolicy().Transact(ctx, needs, func(tx *engine.Tx) {
		session, err := tx.View.AgentSession(id)
		switch {
		case err != nil:
			tx.Fail(err)
		case session.Agent != host.Agent || !tx.Now.Before(session.ExpiresAt):
			tx.Fail(cmp.Or(overRate, bot.ErrNoSuchSession))
		case session.Ended:
			tx.Fail(overRate)
		default:
			tx.Add(session.End(tx.Now))
		}
	})
}

// Authenticate implements [bot.Sessions]. It keeps no cache, so a session ends on all replicas at once.
func (s *Service) Authenticate(ctx context.Context, secret string) (bot.Caller, error) {
	session, err := s.store.AgentSessionByToken(ctx, policy.DigestOf([]byte(secret)))
	if session.LiveAt(s.clock.Now()) && !s.policies.Current().Policy.RequiresSessions(session.Agent) {
		err = s.policies.CatchUp(ctx) // another replica may have opened it under a newer policy
	}
	if err := cmp.Or(err, checkLive(s.policies.Current().Policy, session, s.clock.Now())); err != nil {
		return bot.Caller{}, err
	}
	return bot.Caller{Agent: session.Agent, Session: session.ID}, nil
}
