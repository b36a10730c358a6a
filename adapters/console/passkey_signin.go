package console

import (
	"encoding/json" // the options are tagged for it
	"net/http"

	"github.com/countersign-bot/countersign/bot"
)

const (
	passkeySignInPath = "/passkey-sign-in"

	// ceremonyScope is signed with a ceremony, so that no other signed value passes for one.
	ceremonyScope = "countersign_ceremony"
	// maxPasskeyPost is small, since anybody may post to the sign-in.
	maxPasskeyPost = 32 << 10
)

// passkeyPrompt is a button that signs in with a passkey.
type passkeyPrompt struct {
	Label string
	// Origin is the one address at which passkeys work.
	Origin string
	// Next is the page to go on to.
	Next string
}

func (c *Console) beginPasskeySignIn(w http.ResponseWriter, r *http.Request) {
	c.sessions.markBrowser(w, c.sessions.browserOf(r))
	ceremony, options := c.gate.BeginPasskeySignIn()
	c.sendCeremony(w, r, ceremony, options)
}

// sendCeremony answers passkey.js. The ceremony is signed, so that any replica can take it back.
func (c *Console) sendCeremony(w http.ResponseWriter, r *http.Request, ceremony bot.Ceremony, options any) {
	signed, err := c.sessions.codec.Encode(ceremonyScope, ceremony)
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	w.Header().Set("Content-Type", "application/json")
	// This fails only if the visitor has left.
	_ = json.NewEncoder(w).Encode(map[string]any{"options": options, "ceremony": signed})
}

// passkeyAnswer reads a parsed form. An altered ceremony comes back as the zero one, which the gate refuses.
func (c *Console) passkeyAnswer(r *http.Request) bot.PasskeyAnswer {
	answer := bot.PasskeyAnswer{Credential: []byte(r.PostForm.Get("credential"))}
	if c.sessions.codec.Decode(ceremonyScope, r.PostForm.Get("ceremony"), &answer.Ceremony) != nil {
		answer.Ceremony = bot.Ceremony{}
	}
	return answer
}

func (c *Console) signInWithPasskey(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxPasskeyPost)
	if err := r.ParseForm(); err != nil {
		c.offerWaysIn(w, r, unreadable(err), "/")
		return
	}
	wanted := ownPageOrHome(r.PostForm.Get("next"))
	admission, err := c.gate.AdmitByPasskey(r.Context(), c.passkeyAnswer(r))
	if err != nil {
		c.explainRefusal(w, r, "That passkey did not sign you in", err, wanted)
		return
	}
	c.admit(w, r, admission, wanted)
}
