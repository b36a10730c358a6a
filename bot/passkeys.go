package bot

import (
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// InvitationPath is the console's page that an invitation opens. Its token follows.
const InvitationPath = "/invitation/"

// MaxPasskeyLabel is the longest name that a person may give a passkey, in characters.
const MaxPasskeyLabel = 60

// Proof is the invitation or the passkey that began a session. Only such a session may change its person's
// passkeys. It is zero for a session from chat or from an identity provider.
type Proof struct {
	// Invitation is the hash of its token.
	Invitation policy.Digest `json:",omitzero"`
	// Passkey is the one that was used at ProvedAt. The session ends when it stops counting.
	Passkey  store.KeyFingerprint `json:",omitzero"`
	ProvedAt time.Time            `json:",omitzero"`
}

// Admission is the gate's word that a visitor may have a session.
type Admission struct {
	Who   policy.Principal
	Proof Proof
}

// Ceremony is one request for a passkey. It is stored nowhere, so whoever carries it to the browser and back must
// keep it from being altered.
type Ceremony struct {
	Nonce   string
	Expires time.Time
}

// PasskeyAnswer is what a browser sends back from a ceremony.
type PasskeyAnswer struct {
	Ceremony Ceremony
	// Credential is a PublicKeyCredential, as JSON.
	Credential []byte
}

// OwnPasskeys is what a person sees of their passkeys.
type OwnPasskeys struct {
	// Keys leaves out those that were removed.
	Keys []store.Passkey
	// MayAdd and MayRemove say what this session may do without a further proof.
	MayAdd, MayRemove bool
}
