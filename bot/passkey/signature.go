package passkey

import (
	"errors"
	"net/url"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Decision is what a signature is said to stand for.
type Decision struct {
	Kind    store.DecisionKind
	By      policy.Principal
	Account policy.Account
	Digest  policy.Digest
	Answer  store.PartHash
}

// CheckSignature says why the signature does not prove the decision, or returns nil. It needs no database, and so
// cannot tell whether the passkey in the signature is really that person's.
func CheckSignature(signature store.Signature, decision Decision) error {
	statement, key := signature.Statement, signature.Passkey
	signer := policy.Account{Platform: policy.Console, ID: string(key.Person)}
	switch {
	case statement.Person != decision.By || key.Person != decision.By || signer != decision.Account:
		return errors.New("it is another person's")
	case statement.Decision != decision.Kind:
		return errors.New("it is for another kind of decision")
	case !slices.Contains(statement.Digests, decision.Digest):
		return errors.New("it does not cover the proposal's digest")
	case statement.Answer != decision.Answer:
		return errors.New("it is for another answer")
	case store.FingerprintOfKey(key.PublicKey) != key.Fingerprint:
		return errors.New("its public key does not match its fingerprint")
	}

	origin, _ := url.Parse(signature.Origin) // For refuses nil
	rp, err := For(origin)
	if err != nil || rp.ID != key.RelyingParty {
		return errors.New("its origin is not the site of its passkey")
	}
	if _, err := rp.Verify(signature.Assertion, statement.Challenge().Bytes, key.PublicKey); err != nil {
		return errors.New("its assertion does not match its statement and its public key")
	}
	return nil
}

// Accepts reports whether the passkey counts, and was made for this site.
func (rp RelyingParty) Accepts(key store.Passkey) bool {
	return key.Active() && key.RelyingParty == rp.ID
}
