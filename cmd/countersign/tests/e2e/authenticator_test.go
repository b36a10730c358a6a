package e2e

import (
	"cmp"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/store"
)

const (
	keysHost   = "gate.example.com"
	keysOrigin = "https://" + keysHost
)

var withPasskeyAddress = withSettings("\nagents:", "\npublic_url: "+keysOrigin+"\nagents:")

// device is an authenticator with one passkey. Its other fields make it misbehave.
type device struct {
	id      []byte
	key     ed25519.PrivateKey
	counter uint32

	origin     string
	unverified bool
}

func newDevice() *device {
	_, key, _ := ed25519.GenerateKey(nil) // never fails
	return &device{id: []byte(rand.Text()), key: key}
}

// publicKey is the CBOR map {kty: OKP, alg: EdDSA, crv: Ed25519, x: …}.
func (d *device) publicKey() []byte {
	return append([]byte("\xa4\x01\x01\x03\x27\x20\x06\x21\x58\x20"), d.key.Public().(ed25519.PublicKey)...)
}

func (d *device) fingerprint() store.KeyFingerprint { return store.FingerprintOfKey(d.publicKey()) }

func (d *device) authenticatorData(flags byte) []byte {
	const present, verified = 0x01, 0x04
	flags |= present
	if !d.unverified {
		flags |= verified
	}
	site := sha256.Sum256([]byte(keysHost))
	return binary.BigEndian.AppendUint32(append(site[:], flags), d.counter)
}

func (d *device) clientData(kind, challenge string) []byte {
	data, _ := json.Marshal(map[string]string{"type": kind, "challenge": challenge, "origin": cmp.Or(d.origin, keysOrigin)})
	return data
}

func (d *device) credential(parts map[string][]byte) string {
	response := map[string]string{}
	for name, part := range parts {
		response[name] = base64.RawURLEncoding.EncodeToString(part)
	}
	id := base64.RawURLEncoding.EncodeToString(d.id)
	text, _ := json.Marshal(map[string]any{"id": id, "rawId": id, "type": "public-key", "response": response})
	return string(text)
}

func (d *device) create(challenge string) string {
	const attested = 0x40
	data := slices.Concat(d.authenticatorData(attested), make([]byte, 16), []byte{0, byte(len(d.id))}, d.id, d.publicKey())
	object := slices.Concat([]byte("\xa3\x63fmt\x64none\x67attStmt\xa0\x68authData\x58"), []byte{byte(len(data))}, data)
	return d.credential(map[string][]byte{"clientDataJSON": d.clientData("webauthn.create", challenge), "attestationObject": object})
}

func (d *device) get(challenge string) string {
	data, client := d.authenticatorData(0), d.clientData("webauthn.get", challenge)
	hash := sha256.Sum256(client)
	signature := ed25519.Sign(d.key, slices.Concat(data, hash[:]))
	return d.credential(map[string][]byte{"clientDataJSON": client, "authenticatorData": data, "signature": signature})
}

// guest is a browser at public_url, which a proxy takes to the current replica.
type guest struct {
	w   *world
	jar *cookiejar.Jar
}

func (w *world) guest() guest {
	jar, _ := cookiejar.New(nil) // never fails
	return guest{w, jar}
}

// send posts the form, or gets the page if there is none. It follows no redirect.
func (g guest) send(path string, form url.Values) reply {
	g.w.Helper()
	method := http.MethodGet
	if form != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, g.w.url+strings.TrimPrefix(path, keysOrigin), strings.NewReader(form.Encode()))
	g.w.must(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	public := &url.URL{Scheme: "https", Host: keysHost}
	for _, cookie := range g.jar.Cookies(public) {
		request.AddCookie(cookie)
	}
	response, err := agentClient.Transport.RoundTrip(request)
	g.w.must(err)
	defer response.Body.Close()
	g.jar.SetCookies(public, response.Cookies())
	body, err := io.ReadAll(response.Body)
	g.w.must(err)
	return reply{response.StatusCode, response.Header, html.UnescapeString(string(body))}
}

// ceremony returns the form that passkey.js would post.
func (g guest) ceremony(optionsPath string, authenticator func(challenge string) string) url.Values {
	g.w.Helper()
	var begun struct {
		Ceremony string
		Options  struct{ Challenge string }
	}
	g.w.must(json.Unmarshal([]byte(g.send(optionsPath, nil).body), &begun))
	return url.Values{"ceremony": {begun.Ceremony}, "credential": {authenticator(begun.Options.Challenge)}}
}

var csrfInput = regexp.MustCompile(`name="csrf" value="(\w+)"`)

func (g guest) submit(path string, form url.Values) reply {
	g.w.Helper()
	csrf := csrfInput.FindStringSubmatch(g.send("/passkeys", nil).body)
	if csrf == nil {
		g.w.Fatal("the guest is not signed in")
	}
	form.Set("csrf", csrf[1])
	return g.send(path, form)
}

func (g guest) accept(link string) reply { return g.send(link, url.Values{}) }

func (g guest) add(d *device) reply {
	return g.submit("/passkeys", g.ceremony("/passkeys/options", d.create))
}

func (g guest) remove(d *device) reply {
	return g.submit("/passkeys/"+string(d.fingerprint())+"/remove", url.Values{})
}

func (g guest) signIn(d *device) reply {
	return g.send("/passkey-sign-in", g.ceremony("/passkey-sign-in", d.get))
}

func (g guest) signedIn() bool { return g.send("/", nil).status == http.StatusOK }
