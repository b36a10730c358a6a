package store

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

// Statement is what a passkey signs to approve or to override.
type Statement struct {
	Decision DecisionKind     `json:"decision"`
	Person   policy.Principal `json:"person"`
	Nonce
	// Answer is the salted hash of the answer to a question, so that retention can erase the answer itself.
	Answer  PartHash        `json:"answer,omitzero"`
	Digests []policy.Digest `json:"digests"`
}

// Nonce makes a statement unique, and bounds the time in which it can be used.
type Nonce struct {
	Text      string    `json:"nonce"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Text returns the bytes that are hashed. Auditors rebuild them from docs/reference/signatures.md, so they must
// never change.
func (s Statement) Text() string {
	var text strings.Builder
	fmt.Fprintln(&text, "countersign-decision-v1")
	fmt.Fprintln(&text, "decision", s.Decision)
	fmt.Fprintln(&text, "person", s.Person)
	fmt.Fprintln(&text, "nonce", s.Nonce.Text)
	fmt.Fprintln(&text, "expires_at", s.ExpiresAt.UTC().Format(time.RFC3339))
	if s.Answer != "" {
		fmt.Fprintln(&text, "answer", s.Answer)
	}
	for _, digest := range s.Digests {
		fmt.Fprintln(&text, "digest", digest)
	}
	return text.String()
}

// Challenge returns what WebAuthn is asked to sign.
func (s Statement) Challenge() Challenge {
	sum := sha256.Sum256([]byte(s.Text()))
	return Challenge{Bytes: sum[:], ExpiresAt: s.ExpiresAt}
}

// Signature is a passkey's assertion over a statement, with all that it takes to check it.
type Signature struct {
	Statement Statement     `json:"statement"`
	Passkey   PublicPasskey `json:"passkey"`
	// Origin is the site on which it was signed.
	Origin    string    `json:"origin"`
	Assertion Assertion `json:"assertion"`
}

// Assertion is what an authenticator answers to a challenge.
type Assertion struct {
	CredentialID      []byte `json:"credential_id"`
	AuthenticatorData []byte `json:"authenticator_data"`
	ClientDataJSON    []byte `json:"client_data_json"`
	Signature         []byte `json:"signature"`
}

// SigningObstacle is why nobody can sign an approval of a waiting proposal.
type SigningObstacle string

// The obstacles.
const (
	NoUsableURL SigningObstacle = "public_url"
	NoSigner    SigningObstacle = "no_passkey"
)

// CachedPasskeys is [View.Passkeys] as it was when this group of operations first asked. It spares a batch a query
// for each item, and must decide nothing.
func (v *View) CachedPasskeys() (_ []Passkey, err error) {
	if v.cachedPasskeys == nil {
		v.cachedPasskeys, err = v.Passkeys()
	}
	return v.cachedPasskeys, err
}

// ChangesPasskey reports whether the entry adds, removes, suspends or confirms one.
func (e Entry) ChangesPasskey() bool {
	events := []Event{EventPasskeyAdded, EventPasskeyRemoved, EventPasskeySuspended, EventPasskeyConfirmed}
	return e.Passkey != nil && slices.Contains(events, e.Event)
}
