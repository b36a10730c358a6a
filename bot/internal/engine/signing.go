package engine

import (
	"crypto/rand"
	"net/url"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/bot/record"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// nonceLife leaves time to read a long card.
	nonceLife = 10 * time.Minute
	// maxAssertion bounds what a browser can put in the audit trail. A real one is about 1 KiB.
	maxAssertion = 8 << 10
)

// The grounds for refusing a decision that must be signed.
const (
	NoPasskey      policy.Ground = "no_passkey"
	ForeignPasskey policy.Ground = "foreign_passkey"
)

var errBadAssertion = policy.Refuse(BadAssertion,
	"The signature does not fit this decision, so nothing was done. It must be made on this site, with your PIN or "+
		"fingerprint, for exactly what is waiting now. Read the card and sign again.")

// Signing asks for the signatures of `confirm: passkey`, and checks them.
type Signing struct {
	policy *policy.Policy
	site   passkey.RelyingParty
	// unusable is why there is no site.
	unusable error
}

func newSigning(rules *policy.Policy, publicURL *url.URL) Signing {
	site, err := passkey.For(publicURL)
	return Signing{policy: rules, site: site, unusable: err}
}

// usable leaves out the passkeys that cannot sign here.
func (s Signing) usable(keys []store.Passkey) []store.Passkey {
	return slices.DeleteFunc(slices.Clone(keys), func(key store.Passkey) bool { return !s.site.Accepts(key) })
}

// KeysOf returns the passkeys with which the person can sign, or says why there is none.
func (s Signing) KeysOf(tx *Tx, who policy.Principal) ([]store.Passkey, *policy.Refusal) {
	if s.unusable != nil {
		return nil, policy.Refuse(NoPasskey, "This must be signed with a passkey, but %v. Tell the operator.", s.unusable)
	}
	keys, err := tx.View.PasskeysOf(who)
	tx.Fail(err)
	if keys = s.usable(keys); len(keys) == 0 {
		return nil, policy.Refuse(NoPasskey, "This must be signed with a passkey, and you have none that works here. "+
			"Ask the operator for an invitation. You can reject it without one.")
	}
	return keys, nil
}

// NewNonce returns a nonce whose expiry is a whole second, as a statement writes it.
func NewNonce(now time.Time) store.Nonce {
	return store.Nonce{Text: rand.Text(), ExpiresAt: now.Add(nonceLife).Truncate(time.Second)}
}

// Request asks one of the keys to sign the statement. The caller adds the summary.
func (s Signing) Request(statement store.Statement, keys []store.Passkey) *bot.SigningRequest {
	options := s.site.RequestOptions(statement.Challenge().Bytes, keys)
	return &bot.SigningRequest{Nonce: statement.Nonce, Options: options, Origin: s.site.Origin}
}

// Accept checks that the statement was signed by its person, and uses up its nonce.
func (s Signing) Accept(tx *Tx, statement store.Statement, signed bot.Signed) (*store.Signature, *policy.Refusal) {
	if len(signed.Assertion) > maxAssertion {
		return nil, errBadAssertion
	}
	assertion, err := passkey.ParseAssertion(signed.Assertion)
	if err != nil {
		return nil, errBadAssertion
	}
	key, err := tx.View.PasskeyByCredential(assertion.CredentialID)
	tx.Fail(err)
	if key.Person != statement.Person {
		return nil, policy.Refuse(ForeignPasskey, "That passkey is not one of yours, so nothing was done.")
	}

	challenge := statement.Challenge()
	counter, err := s.site.Verify(assertion, challenge.Bytes, key.PublicKey)
	if err != nil {
		return nil, errBadAssertion
	}
	if refusal := tx.UsePasskey(key.Fingerprint, challenge, counter); refusal != nil {
		return nil, refusal
	}
	return &store.Signature{
		Statement: statement, Passkey: key.PublicPasskey, Origin: s.site.Origin, Assertion: assertion,
	}, nil
}

// obstacle says why nobody could sign the next approval of a pending proposal, if that is so.
func (s Signing) obstacle(tx *Tx) store.SigningObstacle {
	if s.unusable != nil {
		return store.NoUsableURL
	}
	keys, err := tx.View.CachedPasskeys()
	tx.Fail(err)
	intent, _ := tx.Thaw() // the next decision revokes one that was altered
	listed, others := lifecycle.Panel(s.policy, tx.Proposal, intent.OnBehalfOf).Awaited(tx.Seated())
	couldApprove := func(key store.Passkey) bool { return others || slices.Contains(listed, key.Person) }
	if !slices.ContainsFunc(s.usable(keys), couldApprove) {
		return store.NoSigner
	}
	return ""
}

// SignaturesIntact reports whether each approval has the signature that the verdict asks for, and whether each
// signature is over this proposal and its answer.
func (tx *Tx) SignaturesIntact() bool {
	for _, d := range tx.Approvals() {
		if d.Signature == nil {
			if tx.Verdict.NeedsSignature() {
				return false
			}
			continue
		}
		claimed := passkey.Decision{
			Kind: d.Kind, By: d.Reviewer.Who, Account: d.Account, Digest: tx.Digest,
			Answer: record.AnswerHash(tx.Proposal, tx.Answer),
		}
		if passkey.CheckSignature(*d.Signature, claimed) != nil {
			return false
		}
	}
	return true
}

// LostPasskey reports whether the decision was signed with a passkey that no longer counts.
func (tx *Tx) LostPasskey(d store.Decision) bool {
	if d.Signature == nil {
		return false
	}
	key, err := tx.View.Passkey(d.Signature.Passkey.Fingerprint)
	tx.Fail(err)
	return !key.Active() || key.Person != d.Reviewer.Who
}
