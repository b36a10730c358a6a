package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/store"
)

const (
	signingHost   = "localhost"
	signingOrigin = "http://localhost:8080"
)

// withSigningSite names a site for passkeys. Nothing connects to it.
func withSigningSite(w *world) {
	w.settings += "public_url: " + signingOrigin + "\n"
}

// signer is a software authenticator, and the browser around it. It does not count its signatures.
type signer struct {
	key      *ecdsa.PrivateKey
	stored   store.Passkey
	origin   string
	verifies bool
}

// newSigner gives the person a passkey.
func (w *world) newSigner(who string) signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	w.must(err)
	point, err := key.PublicKey.Bytes()
	w.must(err)
	// In COSE: an EC2 key for ES256 on P-256, and then x and y.
	cose := slices.Concat([]byte("\xa5\x01\x02\x03\x26\x20\x01\x21\x58\x20"), point[1:33], []byte("\x22\x58\x20"), point[33:])
	public := store.PublicPasskey{
		Person: consoleKeys[who], Fingerprint: store.FingerprintOfKey(cose), PublicKey: cose, RelyingParty: signingHost,
	}
	s := signer{key, store.Passkey{PublicPasskey: public, CredentialID: []byte(rand.Text())}, signingOrigin, true}
	w.setPasskey(s, store.PasskeyActive, store.EventPasskeyAdded)
	return s
}

// setPasskey writes beside the server, as the operator's commands do.
func (w *world) setPasskey(s signer, state store.PasskeyState, event store.Event) {
	s.stored.State = state
	entry := store.Entry{At: w.clock.Now().UTC(), Event: event, Passkey: &s.stored.PublicPasskey}
	w.must(w.records().Write(w.Context(), store.Needs{}, func(*store.View) (store.Change, error) {
		return store.Change{Passkeys: []store.Passkey{s.stored}, Entries: []store.Entry{entry}}, nil
	}))
}

// assert returns what a browser posts.
func (s signer) assert(challenge string) string {
	const userPresent, userVerified = 1, 4
	flags := byte(userPresent)
	if s.verifies {
		flags |= userVerified
	}
	site := sha256.Sum256([]byte(signingHost))
	authenticatorData := append(site[:], flags, 0, 0, 0, 0)
	clientData := fmt.Appendf(nil, `{"type":"webauthn.get","challenge":%q,"origin":%q}`, challenge, s.origin)
	clientHash := sha256.Sum256(clientData)
	signed := sha256.Sum256(slices.Concat(authenticatorData, clientHash[:]))
	signature, _ := ecdsa.SignASN1(rand.Reader, s.key, signed[:])

	encode := base64.RawURLEncoding.EncodeToString
	return fmt.Sprintf(`{"id": %[1]q, "rawId": %[1]q, "type": "public-key",
		"response": {"authenticatorData": %q, "clientDataJSON": %q, "signature": %q}}`,
		encode(s.stored.CredentialID), encode(authenticatorData), encode(clientData), encode(signature))
}

// signingPage is a page of the console, with its form for signing if it has one.
type signingPage struct {
	who, text, challenge string
	form                 url.Values
}

// visits reads a page of the console, or posts a form to it.
func (w *world) visits(who, path string, form url.Values) signingPage {
	w.Helper()
	root, err := (&consoleSurface{w: w}).visit(who, path, form)
	w.must(err)
	page := signingPage{who: who, text: shownOnPage(element(root, "id", "content")).text, form: url.Values{}}
	signing := element(root, "id", "signing")
	if signing == nil {
		return page
	}
	for node := range signing.Descendants() {
		if node.Data == "input" {
			page.form.Set(attribute(node, "name"), attribute(node, "value"))
		}
	}
	var request struct {
		Options struct {
			Challenge string `json:"challenge"`
		} `json:"options"`
		Ceremony string `json:"ceremony"`
	}
	w.must(json.Unmarshal([]byte(attribute(signing, "data-request")), &request))
	page.challenge = request.Options.Challenge
	page.form.Set("ceremony", request.Ceremony)
	return page
}

// approveToken returns the token of the Approve button on a card's page.
func (w *world) approveToken(who, id string) string {
	w.Helper()
	_, rest, found := strings.Cut(w.browse(consoleKeys[who], "/proposals/"+id).body, `value="approve:`)
	if !found {
		w.Fatalf("%s has no button that approves", id)
	}
	token, _, _ := strings.Cut(rest, `"`)
	return "approve:" + token
}

// pressesApprove also submits the button's form, if it is given fields as name, value.
func (w *world) pressesApprove(who, id string, fields ...string) signingPage {
	w.Helper()
	form := url.Values{"token": {w.approveToken(who, id)}}
	for field := range slices.Chunk(fields, 2) {
		form.Set("submitted", "yes")
		form.Set("field."+field[0], field[1])
	}
	return w.visits(who, "/proposals/"+id, form)
}

// posts sends the page's form with that assertion, and expects the next page to have all the parts.
func (w *world) posts(page signingPage, assertion string, parts ...string) {
	w.Helper()
	if page.challenge == "" {
		w.Fatalf("the page asks for no signature:\n%s", page.text)
	}
	page.form.Set("credential", assertion)
	w.wantText("the page after signing", w.visits(page.who, pathOf(page.form.Get("token")), page.form).text, parts...)
}

func (w *world) signs(s signer, page signingPage, parts ...string) {
	w.Helper()
	w.posts(page, s.assert(page.challenge), parts...)
}
