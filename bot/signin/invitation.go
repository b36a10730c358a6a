package signin

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const askAgain = " Ask the operator for a new one."

var (
	errUnknownInvitation = policy.Refuse("unknown_invitation",
		"That invitation is not known here. It may be incomplete, or a newer one may have replaced it."+askAgain)
	errUsedInvitation = policy.Refuse("used_invitation",
		"That invitation was already used. If it was not you who used it, tell the operator at once.")
	errExpiredInvitation = policy.Refuse("expired_invitation", "That invitation has expired."+askAgain)
)

// AcceptInvitation uses up an invitation's link. Its refusal is a [bot.NotAdmittedError].
func (s *Service) AcceptInvitation(ctx context.Context, token string) (bot.Admission, error) {
	hash := policy.DigestOf([]byte(token))
	found, err := s.Store.InvitationByToken(ctx, hash)
	if err != nil {
		return bot.Admission{}, err
	}
	who := found.Person
	if refusal := checkInvitation(found, hash, s.Policies.Current().Now()); refusal != nil {
		return bot.Admission{}, s.refuse(ctx, who, byInvitation, refusal)
	}

	err = s.decide(ctx, who, byInvitation, func(_ *engine.Snapshot, tx *engine.Tx) *policy.Refusal {
		invitation, err := tx.View.Invitation(who)
		tx.Fail(err)
		if refusal := checkInvitation(invitation, hash, tx.Now); refusal != nil {
			return refusal
		}
		invitation.State = store.InvitationAccepted
		tx.Add(store.Change{Invitations: []store.Invitation{invitation}})
		tx.Add(signedIn(tx, who, byInvitation))
		return nil
	})
	if err != nil {
		return bot.Admission{}, err
	}
	return bot.Admission{Who: who, Proof: bot.Proof{Invitation: hash}}, nil
}

func checkInvitation(invitation store.Invitation, hash policy.Digest, now time.Time) *policy.Refusal {
	switch {
	case invitation.TokenHash != hash:
		return errUnknownInvitation
	case invitation.State != store.InvitationIssued:
		return errUsedInvitation
	case !now.Before(invitation.ExpiresAt):
		return errExpiredInvitation
	}
	return nil
}
