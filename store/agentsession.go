package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// The events of an agent's session.
const (
	EventSessionOpened Event = "session_opened"
	EventSessionEnded  Event = "session_ended"
)

// AgentSession is what a host has fixed for one conversation of its agent.
type AgentSession struct {
	ID policy.SessionID
	// TokenHash is all that is kept of the token, so that reading the database lets nobody in.
	TokenHash  policy.Digest
	Agent      policy.AgentName
	OnBehalfOf policy.Principal
	Subject    policy.Subject
	ExpiresAt  time.Time
	Ended      bool
}

// LiveAt reports whether the session has neither been ended nor expired. The zero session is never live.
func (s AgentSession) LiveAt(now time.Time) bool { return !s.Ended && now.Before(s.ExpiresAt) }

// End returns the change that ends the session and forgets its subject.
func (s AgentSession) End(now time.Time) Change {
	s.Ended = true
	s.Subject = nil
	entry := Entry{At: now, Event: EventSessionEnded, Agent: s.Agent, Session: s.ID}
	return Change{Sessions: []AgentSession{s}, Entries: []Entry{entry}}
}

type agentSessionRow struct {
	ID         policy.SessionID
	TokenHash  policy.Digest
	Agent      policy.AgentName
	OnBehalfOf policy.Principal
	Subject    string
	ExpiresAt  int64
	Ended      bool
}

func (agentSessionRow) TableName() string { return "agent_sessions" }

func newAgentSessionRow(s AgentSession) (agentSessionRow, error) {
	subject, err := json.Marshal(s.Subject)
	return agentSessionRow{
		ID: s.ID, TokenHash: s.TokenHash, Agent: s.Agent, OnBehalfOf: s.OnBehalfOf,
		Subject: string(subject), ExpiresAt: s.ExpiresAt.UnixMicro(), Ended: s.Ended,
	}, err
}

func (r agentSessionRow) session() (AgentSession, error) {
	if r.ID == "" {
		return AgentSession{}, nil
	}
	s := r.withoutSubject()
	if err := json.Unmarshal([]byte(r.Subject), &s.Subject); err != nil {
		return AgentSession{}, fmt.Errorf("session %s %w", r.ID, ErrDamaged)
	}
	return s, nil
}

func (r agentSessionRow) withoutSubject() AgentSession {
	return AgentSession{
		ID: r.ID, TokenHash: r.TokenHash, Agent: r.Agent, OnBehalfOf: r.OnBehalfOf,
		ExpiresAt: time.UnixMicro(r.ExpiresAt).UTC(), Ended: r.Ended,
	}
}

// AgentSession returns a session, or the zero one.
func (s *Store) AgentSession(ctx context.Context, id policy.SessionID) (AgentSession, error) {
	return findAgentSession(s.read(ctx).Where("id = ?", id))
}

// AgentSessionByToken returns the session whose token has that hash, or the zero one.
func (s *Store) AgentSessionByToken(ctx context.Context, hash policy.Digest) (AgentSession, error) {
	return findAgentSession(s.read(ctx).Where("token_hash = ?", hash))
}

func findAgentSession(query *gorm.DB) (AgentSession, error) {
	var row agentSessionRow
	if err := query.Find(&row).Error; err != nil {
		return AgentSession{}, unavailable(err)
	}
	return row.session()
}

// AgentSession returns a session, or the zero one.
func (v *View) AgentSession(id policy.SessionID) (AgentSession, error) {
	if err := v.load(Needs{Sessions: []policy.SessionID{id}}); err != nil {
		return AgentSession{}, err
	}
	return v.sessions[id].session()
}

func (v *View) selectSessions(ids []string) statement {
	var r agentSessionRow
	const columns = "id, token_hash, agent, on_behalf_of, subject, expires_at, ended FROM agent_sessions"
	into := []any{&r.ID, &r.TokenHash, &r.Agent, &r.OnBehalfOf, &r.Subject, &r.ExpiresAt, &r.Ended}
	return v.selectByID(columns, ids, into, func() { v.sessions[r.ID] = r })
}

func (b *group) stageSessions(sessions []AgentSession) error {
	for _, session := range sessions {
		row, err := newAgentSessionRow(session)
		if err != nil {
			return err
		}
		b.view.sessions[row.ID] = row
		b.sessions[row.ID] = row
	}
	return nil
}

// EndAgentSessions returns the change that ends the live sessions of every agent that may not keep them.
func (v *View) EndAgentSessions(now time.Time, mayKeep func(policy.AgentName) bool) (Change, error) {
	var row agentSessionRow
	var ids []policy.SessionID
	open := statement{
		sql:  "SELECT id, agent FROM agent_sessions WHERE NOT ended",
		into: []any{&row.ID, &row.Agent},
		each: func() {
			if !mayKeep(row.Agent) {
				ids = append(ids, row.ID)
			}
		},
	}
	if v.failure == nil {
		v.failure = unavailable(v.tx.send(open))
	}
	if err := v.load(Needs{Sessions: ids}); err != nil {
		return Change{}, err
	}

	var change Change
	for _, id := range slices.Sorted(maps.Keys(v.sessions)) { // these include any that this group has opened
		if session := v.sessions[id].withoutSubject(); session.LiveAt(now) && !mayKeep(session.Agent) {
			ending := session.End(now)
			change.Sessions = append(change.Sessions, ending.Sessions...)
			change.Entries = append(change.Entries, ending.Entries...)
		}
	}
	return change, nil
}

// SessionsOver returns those of the sessions that have been ended, have expired or are gone.
func (s *Store) SessionsOver(ctx context.Context, ids []policy.SessionID, now time.Time) ([]policy.SessionID, error) {
	var over []policy.SessionID
	for some := range slices.Chunk(ids, pageSize) {
		var live []policy.SessionID
		query := s.read(ctx).Where("id IN ? AND NOT ended AND expires_at > ?", some, now.UnixMicro())
		if err := query.Model(&agentSessionRow{}).Pluck("id", &live).Error; err != nil {
			return nil, unavailable(err)
		}
		for _, id := range some {
			if !slices.Contains(live, id) {
				over = append(over, id)
			}
		}
	}
	return over, nil
}

// PruneAgentSessions deletes the sessions that have expired. It takes the writer's lock only if there are any.
func (s *Store) PruneAgentSessions(ctx context.Context, now time.Time) error {
	for {
		var ids []policy.SessionID
		expired := s.read(ctx).Model(&agentSessionRow{}).Where("expires_at <= ?", now.UnixMicro())
		if err := expired.Limit(pageSize).Pluck("id", &ids).Error; err != nil || len(ids) == 0 {
			return unavailable(err)
		}
		err := s.exclusively(ctx, func(tx *gorm.DB) error {
			return tx.Exec("DELETE FROM agent_sessions WHERE id IN ?", ids).Error
		})
		if err != nil {
			return err
		}
	}
}
