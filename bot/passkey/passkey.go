// Package passkey is the relying party of WebAuthn: it writes what a browser is asked, and checks the answer.
// It keeps no state. Every passkey is discoverable, and every use of one needs user verification.
package passkey

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"strings"

	"github.com/go-webauthn/webauthn/protocol"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// RelyingParty is the site for which passkeys are made. The zero one accepts nothing.
type RelyingParty struct {
	// ID is its host name.
	ID string
	// Origin is its scheme, host and port, as a browser writes them.
	Origin string
}

// For returns the relying party at the `public_url`, which may be nil, or says why browsers allow none there.
func For(public *url.URL) (RelyingParty, error) {
	if public == nil {
		return RelyingParty{}, errors.New("passkeys need a public_url that is https or on localhost, and none is set")
	}
	host := strings.ToLower(public.Hostname())
	if _, err := netip.ParseAddr(host); err == nil {
		return RelyingParty{}, fmt.Errorf(
			"passkeys need a host name in public_url, such as localhost, and not %s", host)
	}
	if public.Scheme != "https" && host != "localhost" && !strings.HasSuffix(host, ".localhost") {
		return RelyingParty{}, fmt.Errorf(
			"passkeys need a public_url that is https or on localhost, and not %s", public)
	}

	origin := public.Scheme + "://" + host
	if port := public.Port(); port != "" && port != defaultPorts[public.Scheme] {
		origin += ":" + port
	}
	return RelyingParty{ID: host, Origin: origin}, nil
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

var algorithms = []protocol.CredentialParameter{
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgES256},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgEdDSA},
	{Type: protocol.PublicKeyCredentialType, Algorithm: webauthncose.AlgRS256},
}

// These name the arguments of the library's checks.
const (
	noAppID        = ""
	inOthersFrames = false
	userVerified   = true
	userPresent    = true
)

// These are what a page hands to navigator.credentials, as JSON.
type (
	// CreationOptions ask for a new passkey.
	CreationOptions = protocol.PublicKeyCredentialCreationOptions
	// RequestOptions ask for an assertion.
	RequestOptions = protocol.PublicKeyCredentialRequestOptions
)

// CreationOptions asks for a new passkey, on an authenticator that holds none of the person's others.
func (rp RelyingParty) CreationOptions(
	challenge []byte, who policy.Principal, name string, others []store.Passkey,
) CreationOptions {
	handle := sha256.Sum256([]byte(who))
	return CreationOptions{
		RelyingParty: protocol.RelyingPartyEntity{
			ID:               rp.ID,
			CredentialEntity: protocol.CredentialEntity{Name: "Countersign"},
		},
		User: protocol.UserEntity{
			ID:               protocol.URLEncodedBase64(handle[:]),
			CredentialEntity: protocol.CredentialEntity{Name: string(who)},
			DisplayName:      name,
		},
		Challenge:             challenge,
		Parameters:            algorithms,
		CredentialExcludeList: descriptors(others),
		AuthenticatorSelection: protocol.AuthenticatorSelection{
			RequireResidentKey: protocol.ResidentKeyRequired(),
			ResidentKey:        protocol.ResidentKeyRequirementRequired,
			UserVerification:   protocol.VerificationRequired,
		},
		Attestation: protocol.PreferNoAttestation,
	}
}

// RequestOptions asks one of the keys to sign the challenge. With no keys, the person chooses among all of theirs.
func (rp RelyingParty) RequestOptions(challenge []byte, keys []store.Passkey) RequestOptions {
	return RequestOptions{
		Challenge:          challenge,
		RelyingPartyID:     rp.ID,
		AllowedCredentials: descriptors(keys),
		UserVerification:   protocol.VerificationRequired,
	}
}

func descriptors(keys []store.Passkey) []protocol.CredentialDescriptor {
	var list []protocol.CredentialDescriptor
	for _, key := range keys {
		list = append(list, protocol.CredentialDescriptor{
			Type: protocol.PublicKeyCredentialType, CredentialID: key.CredentialID,
		})
	}
	return list
}

// Register checks a browser's answer to [RelyingParty.CreationOptions]. The passkey has no person or state yet.
func (rp RelyingParty) Register(answer, challenge []byte) (store.Passkey, error) {
	parsed, err := protocol.ParseCredentialCreationResponseBytes(answer)
	if err != nil {
		return store.Passkey{}, err
	}
	_, err = parsed.Verify(
		encode(challenge), rp.ID, []string{rp.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		inOthersFrames, userVerified, userPresent,
		nil, algorithms, protocol.AttestationPolicy{}, protocol.SignaturePolicy{},
	)
	if err != nil {
		return store.Passkey{}, err
	}
	made := parsed.Response.AttestationObject.AuthData
	publicKey := made.AttData.CredentialPublicKey
	if _, err := webauthncose.ParsePublicKey(publicKey); err != nil {
		return store.Passkey{}, err
	}
	public := store.PublicPasskey{
		Fingerprint: store.FingerprintOfKey(publicKey), PublicKey: publicKey, RelyingParty: rp.ID,
	}
	return store.Passkey{PublicPasskey: public, CredentialID: made.AttData.CredentialID, Counter: made.Counter}, nil
}

// Assertion is a passkey's signature, with all that it signed.
type Assertion = store.Assertion

// ParseAssertion reads a browser's answer to [RelyingParty.RequestOptions].
func ParseAssertion(answer []byte) (Assertion, error) {
	parsed, err := protocol.ParseCredentialRequestResponseBytes(answer)
	if err != nil {
		return Assertion{}, err
	}
	signed := parsed.Raw.AssertionResponse
	return Assertion{
		CredentialID:      parsed.RawID,
		AuthenticatorData: signed.AuthenticatorData,
		ClientDataJSON:    signed.ClientDataJSON,
		Signature:         signed.Signature,
	}, nil
}

// Verify checks that the key signed the challenge on this site, with user verification. It returns the
// authenticator's count of signatures.
func (rp RelyingParty) Verify(assertion Assertion, challenge, publicKey []byte) (counter uint32, _ error) {
	var answer protocol.CredentialAssertionResponse
	answer.Type = string(protocol.PublicKeyCredentialType)
	answer.ID = encode(assertion.CredentialID)
	answer.RawID = assertion.CredentialID
	answer.AssertionResponse.AuthenticatorData = assertion.AuthenticatorData
	answer.AssertionResponse.ClientDataJSON = assertion.ClientDataJSON
	answer.AssertionResponse.Signature = assertion.Signature
	parsed, err := answer.Parse()
	if err != nil {
		return 0, err
	}
	err = parsed.Verify(
		encode(challenge), rp.ID, noAppID, []string{rp.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		inOthersFrames, userVerified, userPresent, publicKey, protocol.SignaturePolicy{},
	)
	return parsed.Response.AuthenticatorData.Counter, err
}

func encode(bytes []byte) string { return base64.RawURLEncoding.EncodeToString(bytes) }
