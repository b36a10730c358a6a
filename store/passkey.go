package store

import (
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// The events of a passkey. Each entry has [Entry.Passkey], with the public key.
const (
	EventPasskeyAdded     Event = "passkey_added"
	EventPasskeyRemoved   Event = "passkey_removed"
	EventPasskeySuspended Event = "passkey_suspended"
	EventPasskeyConfirmed Event = "passkey_confirmed" // it is no longer suspended
)

// KeyFingerprint names a passkey: the first 32 hex digits of the SHA-256 of its public key.
type KeyFingerprint string

const fingerprintDigits = 32

// FingerprintOfKey returns the fingerprint of a public key in COSE form.
func FingerprintOfKey(publicKey []byte) KeyFingerprint {
	return KeyFingerprint(policy.DigestOf(publicKey).Hex()[:fingerprintDigits])
}

// PasskeyState says whether a passkey counts.
type PasskeyState string

// The states of a passkey.
const (
	PasskeyActive PasskeyState = "active"
	// PasskeySuspended follows a restore, since the database may have forgotten that the passkey was removed.
	PasskeySuspended PasskeyState = "suspended"
	PasskeyRemoved   PasskeyState = "removed"
)

// PublicPasskey is what the audit trail holds of a passkey. It is enough to check a signature.
type PublicPasskey struct {
	Person      policy.Principal `json:"person"`
	Fingerprint KeyFingerprint   `json:"fingerprint"`
	// PublicKey is in COSE form.
	PublicKey []byte `json:"public_key"`
	// RelyingParty is the host name for which the passkey was made.
	RelyingParty string `json:"relying_party"`
}

// Passkey is a person's WebAuthn credential. It is kept after its removal, so that it cannot be added again.
type Passkey struct {
	PublicPasskey
	CredentialID []byte       `json:"credential_id"`
	Label        string       `json:"label"`
	State        PasskeyState `json:"state"`
	// Counter is the authenticator's count of signatures. One that does not count leaves it at zero.
	Counter uint32 `json:"counter,omitzero"`
	// Spent holds the challenges that it has signed and that have yet to expire.
	Spent []Challenge `json:"spent,omitempty"`

	AddedAt   time.Time `json:"added_at"`
	UsedAt    time.Time `json:"used_at,omitzero"`
	RemovedAt time.Time `json:"removed_at,omitzero"`
}

// Challenge is what a passkey is asked to sign, once, before it expires.
type Challenge struct {
	Bytes     []byte    `json:"bytes"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Active reports whether the passkey counts. The zero passkey does not.
func (k Passkey) Active() bool { return k.State == PasskeyActive }

// HasSigned reports whether the passkey was already used for a challenge that has yet to expire.
func (k Passkey) HasSigned(challenge Challenge) bool {
	return slices.ContainsFunc(k.Spent, func(spent Challenge) bool { return slices.Equal(spent.Bytes, challenge.Bytes) })
}

// Used returns the passkey as it is after signing a challenge.
func (k Passkey) Used(challenge Challenge, counter uint32, now time.Time) Passkey {
	expired := func(spent Challenge) bool { return !now.Before(spent.ExpiresAt) }
	k.Spent = append(slices.DeleteFunc(slices.Clone(k.Spent), expired), challenge)
	k.Counter = counter
	k.UsedAt = now
	return k
}
