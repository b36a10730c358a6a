package signin

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// proofLife is how long after a passkey was used its session may add and remove passkeys. It is short, so that a
	// browser that was left signed in cannot be used to add a thief's.
	proofLife = 10 * time.Minute

	maxPasskeys = 10
)

var (
	errNoProof = policy.Refuse("no_proof",
		"Only a passkey that you have just used, or a new invitation from the operator, lets you change your passkeys.")
	errBadCredential = policy.Refuse("bad_credential",
		"The new passkey does not fit this request and this site, or it did not verify you. Try again.")
	errKnownPasskey = policy.Refuse("known_passkey", "That passkey was added before. Make a new one.")
	errTooManyKeys  = policy.Refuse("too_many_passkeys", "You have %d passkeys. Remove one first.", maxPasskeys)
	errLongLabel    = policy.Refuse("long_label", "A passkey's name may have up to %d characters.", bot.MaxPasskeyLabel)
	errNotYours     = policy.Refuse(engine.UnknownPasskey, "You have no such passkey.")
)

// OwnPasskeys returns the passkeys of the session's person, and what the session may do with them.
func (s *Service) OwnPasskeys(ctx context.Context, session bot.Session) (bot.OwnPasskeys, error) {
	all, err := s.Store.PasskeysOf(ctx, session.Who)
	if err != nil {
		return bot.OwnPasskeys{}, err
	}
	invitation, err := s.Store.InvitationByToken(ctx, session.Proof.Invitation)
	if err != nil {
		return bot.OwnPasskeys{}, err
	}
	proved := provedByPasskey(session, all, s.Policies.Current().Now())
	return bot.OwnPasskeys{Keys: kept(all), MayAdd: proved || invitedBy(session, invitation), MayRemove: proved}, nil
}

// provedByPasskey reports whether one of the keys has just been used for this session, and still counts.
func provedByPasskey(session bot.Session, keys []store.Passkey, now time.Time) bool {
	isProof := func(key store.Passkey) bool { return key.Fingerprint == session.Proof.Passkey && key.Active() }
	return slices.ContainsFunc(keys, isProof) && now.Before(session.Proof.ProvedAt.Add(proofLife))
}

// invitedBy reports whether the invitation began this session, and has yet to add a passkey.
func invitedBy(session bot.Session, invitation store.Invitation) bool {
	return invitation.State == store.InvitationAccepted && invitation.TokenHash == session.Proof.Invitation
}

// kept leaves out the keys that were removed.
func kept(keys []store.Passkey) []store.Passkey {
	return slices.DeleteFunc(slices.Clone(keys), func(key store.Passkey) bool { return key.State == store.PasskeyRemoved })
}

// BeginAddingPasskey returns what to ask of the person's browser. It stores nothing.
func (s *Service) BeginAddingPasskey(
	ctx context.Context, session bot.Session,
) (bot.Ceremony, passkey.CreationOptions, error) {
	keys, err := s.Store.PasskeysOf(ctx, session.Who)
	if err != nil {
		return bot.Ceremony{}, passkey.CreationOptions{}, err
	}
	active := slices.DeleteFunc(keys, func(key store.Passkey) bool { return !key.Active() })
	ceremony := s.newCeremony()
	challenge := challengeOf(ceremony, toAddFor(session.Who))
	name := s.Policies.Current().Policy.Name(session.Who)
	return ceremony, s.RelyingParty.CreationOptions(challenge.Bytes, session.Who, name, active), nil
}

// AddPasskey stores a new passkey, which is the session's proof from then on. Its refusal is a [bot.NotAdmittedError].
func (s *Service) AddPasskey(
	ctx context.Context, session bot.Session, answer bot.PasskeyAnswer, label string,
) (bot.Admission, error) {
	who := session.Who
	if utf8.RuneCountInString(label) > bot.MaxPasskeyLabel {
		return bot.Admission{}, bot.NotAdmittedError{Refusal: errLongLabel}
	}
	challenge := challengeOf(answer.Ceremony, toAddFor(who))
	key, err := s.RelyingParty.Register(answer.Credential, challenge.Bytes)
	if err != nil || !s.Policies.Current().Now().Before(challenge.ExpiresAt) {
		return bot.Admission{}, s.refuse(ctx, who, byPasskey, errBadCredential)
	}
	key.Person = who
	key.Label = cmp.Or(card.Visible(strings.ToValidUTF8(strings.TrimSpace(label), "")), "Passkey")

	err = s.decide(ctx, who, byPasskey, func(snap *engine.Snapshot, tx *engine.Tx) *policy.Refusal {
		own, err := tx.View.PasskeysOf(who)
		tx.Fail(err)
		invitation, err := tx.View.Invitation(who)
		tx.Fail(err)

		cause := byOwnPasskey(session)
		switch {
		case invitedBy(session, invitation):
			invitation.State = store.InvitationSpent
			tx.Add(store.Change{Invitations: []store.Invitation{invitation}})
			cause = engine.PasskeyCause{By: who, Code: string(byInvitation), Text: "They used an invitation."}
		case !provedByPasskey(session, own, tx.Now):
			return errNoProof
		}
		if isKnown(tx, key) {
			return errKnownPasskey
		}
		if len(kept(own)) >= maxPasskeys {
			return errTooManyKeys
		}
		key.AddedAt = tx.Now
		snap.Alerts.ChangePasskey(tx, key, store.EventPasskeyAdded, cause)
		return nil
	})
	if err != nil {
		return bot.Admission{}, err
	}
	return bot.Admission{Who: who, Proof: bot.Proof{Passkey: key.Fingerprint, ProvedAt: key.AddedAt}}, nil
}

// isKnown reports whether anybody has ever had a passkey with that public key or that credential id.
func isKnown(tx *engine.Tx, key store.Passkey) bool {
	sameKey, err := tx.View.Passkey(key.Fingerprint)
	tx.Fail(err)
	sameID, err := tx.View.PasskeyByCredential(key.CredentialID)
	tx.Fail(err)
	return sameKey.Person != "" || sameID.Person != ""
}

// RemovePasskey removes one of the person's own. Its refusal is a [bot.NotAdmittedError].
func (s *Service) RemovePasskey(ctx context.Context, session bot.Session, fingerprint store.KeyFingerprint) error {
	return s.decide(ctx, session.Who, byPasskey, func(snap *engine.Snapshot, tx *engine.Tx) *policy.Refusal {
		all, err := tx.View.PasskeysOf(session.Who)
		tx.Fail(err)
		own := kept(all)
		if !provedByPasskey(session, own, tx.Now) {
			return errNoProof
		}
		i := slices.IndexFunc(own, func(key store.Passkey) bool { return key.Fingerprint == fingerprint })
		if i < 0 {
			return errNotYours
		}
		snap.Alerts.ChangePasskey(tx, own[i], store.EventPasskeyRemoved, byOwnPasskey(session))
		return nil
	})
}

func byOwnPasskey(session bot.Session) engine.PasskeyCause {
	proof := string(session.Proof.Passkey)
	return engine.PasskeyCause{By: session.Who, Code: proof, Text: "They used the passkey " + proof + "."}
}
