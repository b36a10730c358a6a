package signin

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const ceremonyLife = 10 * time.Minute

// purpose goes into a challenge, so that a signature for one thing is worth nothing for another.
type purpose string

const toSignIn purpose = "sign in"

func toAddFor(who policy.Principal) purpose { return purpose("add a passkey for " + who) }

func (s *Service) newCeremony() bot.Ceremony {
	return bot.Ceremony{Nonce: rand.Text(), Expires: s.Policies.Current().Now().Add(ceremonyLife)}
}

func challengeOf(ceremony bot.Ceremony, why purpose) store.Challenge {
	sum := sha256.Sum256(fmt.Appendf(nil, "countersign %q %q %d", why, ceremony.Nonce, ceremony.Expires.UnixMilli()))
	return store.Challenge{Bytes: sum[:], ExpiresAt: ceremony.Expires}
}

var errBadAssertion = policy.Refuse(engine.BadAssertion,
	"The passkey's answer does not fit this request and this site, or it did not verify you. Try again.")

// PasskeysInUse reports whether anybody has ever added a passkey.
func (s *Service) PasskeysInUse(ctx context.Context) (bool, error) { return s.Store.HasPasskeys(ctx) }

// BeginPasskeySignIn returns what to ask of a visitor's browser. It stores nothing.
func (s *Service) BeginPasskeySignIn() (bot.Ceremony, passkey.RequestOptions) {
	ceremony := s.newCeremony()
	return ceremony, s.RelyingParty.RequestOptions(challengeOf(ceremony, toSignIn).Bytes, nil)
}

// AdmitByPasskey says whose passkey gave the answer. Its refusal is a [bot.NotAdmittedError].
func (s *Service) AdmitByPasskey(ctx context.Context, answer bot.PasskeyAnswer) (bot.Admission, error) {
	assertion, err := passkey.ParseAssertion(answer.Credential)
	if err != nil {
		return bot.Admission{}, s.refuse(ctx, "", byPasskey, errBadAssertion)
	}
	key, err := s.Store.PasskeyByCredential(ctx, assertion.CredentialID)
	if err != nil {
		return bot.Admission{}, err
	}
	if key.Person == "" {
		return bot.Admission{}, s.refuse(ctx, "", byPasskey, engine.CheckPasskey(key))
	}
	challenge := challengeOf(answer.Ceremony, toSignIn)
	counter, err := s.RelyingParty.Verify(assertion, challenge.Bytes, key.PublicKey)
	if err != nil {
		return bot.Admission{}, s.refuse(ctx, key.Person, byPasskey, errBadAssertion)
	}

	proof := bot.Proof{Passkey: key.Fingerprint}
	err = s.decide(ctx, key.Person, byPasskey, func(_ *engine.Snapshot, tx *engine.Tx) *policy.Refusal {
		proof.ProvedAt = tx.Now
		tx.Add(signedIn(tx, key.Person, byPasskey, string(key.Fingerprint)))
		return tx.UsePasskey(key.Fingerprint, challenge, counter)
	})
	if err != nil {
		return bot.Admission{}, err
	}
	return bot.Admission{Who: key.Person, Proof: proof}, nil
}
