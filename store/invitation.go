package store

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// EventInvited records an invitation. [Entry.By] is the person whom it is for.
const EventInvited Event = "invited"

// InvitationState says what an invitation can still do.
type InvitationState string

// The states of an invitation.
const (
	InvitationIssued   InvitationState = "issued"   // it can sign its person in
	InvitationAccepted InvitationState = "accepted" // the session that it began can add one passkey
	InvitationSpent    InvitationState = "spent"
)

// Invitation is the operator's word for a person. A person has one at a time, so a new one ends the last.
type Invitation struct {
	Person policy.Principal
	// TokenHash is all that is kept of the link, so that reading the database lets nobody in.
	TokenHash policy.Digest
	ExpiresAt time.Time
	State     InvitationState
}

type invitationRow struct {
	ID        policy.Principal
	TokenHash policy.Digest
	ExpiresAt int64
	State     InvitationState
}

func (invitationRow) TableName() string { return "invitations" }

func (r invitationRow) invitation() Invitation {
	expiresAt := time.UnixMicro(r.ExpiresAt).UTC()
	return Invitation{Person: r.ID, TokenHash: r.TokenHash, ExpiresAt: expiresAt, State: r.State}
}

// InvitationByToken returns the invitation whose token has that hash. If there is none, its Person is empty.
func (s *Store) InvitationByToken(ctx context.Context, hash policy.Digest) (Invitation, error) {
	var row invitationRow
	err := s.read(ctx).Where("token_hash = ?", hash).Find(&row).Error
	return row.invitation(), unavailable(err)
}

// Invitation returns the person's latest. If there is none, its Person is empty.
func (v *View) Invitation(who policy.Principal) (Invitation, error) {
	if ids := markSeen(v.invitations, []policy.Principal{who}); ids != nil && v.failure == nil {
		var row invitationRow
		into := []any{&row.ID, &row.TokenHash, &row.ExpiresAt, &row.State}
		keep := func() { v.invitations[row.ID] = row }
		query := v.selectByID("id, token_hash, expires_at, state FROM invitations", ids, into, keep)
		v.failure = unavailable(v.tx.send(query))
	}
	return v.invitations[who].invitation(), v.failure
}

func (b *group) stageInvitations(invitations []Invitation) {
	for _, i := range invitations {
		row := invitationRow{ID: i.Person, TokenHash: i.TokenHash, ExpiresAt: i.ExpiresAt.UnixMicro(), State: i.State}
		b.view.invitations[row.ID] = row
		b.invitations[row.ID] = row
	}
}
