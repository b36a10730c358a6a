package engine

import (
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// The grounds for refusing a passkey.
const (
	UnknownPasskey   policy.Ground = "unknown_passkey"
	RemovedPasskey   policy.Ground = "removed_passkey"
	SuspendedPasskey policy.Ground = "suspended_passkey"
	BadAssertion     policy.Ground = "bad_assertion"
	StaleChallenge   policy.Ground = "stale_challenge"
	ClonedPasskey    policy.Ground = "cloned_passkey"
)

// CheckPasskey refuses a passkey that does not count, or the zero one.
func CheckPasskey(key store.Passkey) *policy.Refusal {
	switch key.State {
	case store.PasskeyActive:
		return nil
	case store.PasskeySuspended:
		return policy.Refuse(SuspendedPasskey,
			"That passkey is suspended, because the database was restored. Ask the operator to confirm it.")
	case store.PasskeyRemoved:
		return policy.Refuse(RemovedPasskey, "That passkey was removed. Use another, or ask the operator for an invitation.")
	default:
		return policy.Refuse(UnknownPasskey,
			"That passkey is not known here. Use another, or ask the operator for an invitation.")
	}
}

// UsePasskey records that a passkey has signed a challenge, or refuses that. The caller has verified the signature,
// which gave it the counter, and must add an audit entry.
func (tx *Tx) UsePasskey(fingerprint store.KeyFingerprint, challenge store.Challenge, counter uint32) *policy.Refusal {
	key, err := tx.View.Passkey(fingerprint)
	tx.Fail(err)
	if refusal := CheckPasskey(key); refusal != nil {
		return refusal
	}
	if !tx.Now.Before(challenge.ExpiresAt) || key.HasSigned(challenge) {
		return policy.Refuse(StaleChallenge, "That request has expired or was already used. Try again.")
	}
	if key.Counter > 0 && counter <= key.Counter {
		return policy.Refuse(ClonedPasskey,
			"That passkey's count of signatures has gone back, so it may have been copied. Tell the operator.")
	}
	tx.Change.Passkeys = append(tx.Change.Passkeys, key.Used(challenge, counter, tx.Now))
	return nil
}
