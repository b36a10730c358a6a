package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"time"

	"golang.org/x/oauth2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

const (
	oidcStartPath    = "/oidc/start"
	oidcCallbackPath = "/oidc/callback"

	flowCookie   = "countersign_sign_in"
	flowLifetime = 10 * time.Minute
	maxWanted    = 1000 // so that the cookie fits
)

// signInFlow is a visit to the issuer. It waits in a signed cookie, so that any replica can take the visitor back.
type signInFlow struct {
	State, Nonce, Verifier string
	// Wanted is the page that the visitor asked for.
	Wanted  string
	Expires time.Time
}

// ownPage matches no address that a browser could read as another site's: none with a second slash at its
// start, a backslash, white space or a control character.
var ownPage = regexp.MustCompile(`^/[a-z?][!-\[\]-~]*$`)

// withSignIn adds the way to the issuer, if there is one. It is a link, since the content security policy
// lets no form lead elsewhere.
func (c *Console) withSignIn(p problem, wanted string) problem {
	if c.issuer != nil {
		p.SignIn = oidcStartPath + "?" + url.Values{"next": {wanted}}.Encode()
	}
	return p
}

func (c *Console) redirectToIssuer(w http.ResponseWriter, r *http.Request) {
	flow := signInFlow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Wanted: "/"}
	if next := r.URL.Query().Get("next"); len(next) <= maxWanted && ownPage.MatchString(next) {
		flow.Wanted = next
	}
	address, err := c.issuer.authorizeURL(r.Context(), flow)
	if err == nil {
		err = c.sessions.beginFlow(w, flow)
	}
	if err != nil {
		c.explainIssuer(w, r, flow, err)
		return
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (c *Console) returnFromIssuer(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	flow, ok := c.sessions.endFlow(w, r, answer.Get("state"))
	if !ok {
		c.explain(w, r, c.withSignIn(staleSignIn, "/"))
		return
	}
	if answer.Has("error") {
		c.explainIssuer(w, r, flow, fmt.Errorf("the issuer answered %.100q", answer.Get("error")))
		return
	}
	email, err := c.issuer.identify(r.Context(), answer.Get("code"), flow)
	if err != nil {
		c.explainIssuer(w, r, flow, err)
		return
	}
	who, err := c.gate.AdmitByEmail(r.Context(), email)
	if refusal, refused := errors.AsType[bot.NotAdmittedError](err); refused {
		// The audit trail holds no free text, so the address is here alone.
		c.log.WarnContext(r.Context(), "a sign-in was refused",
			"email", card.Brief(email.Address), "ground", refusal.Ground)
		c.explain(w, r, problem{
			Status: http.StatusForbidden,
			Title:  "You cannot sign in as " + card.Brief(cmp.Or(email.Address, "that account")),
			Advice: card.Visible(refusal.Text),
		})
		return
	} else if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.Admit(w, r, who, flow.Wanted)
}

func (c *Console) explainIssuer(w http.ResponseWriter, r *http.Request, flow signInFlow, err error) {
	c.log.WarnContext(r.Context(), "single sign-on failed", "error", err)
	c.explain(w, r, c.withSignIn(issuerFailed, flow.Wanted))
}

func (ss *sessions) beginFlow(w http.ResponseWriter, flow signInFlow) error {
	flow.Expires = ss.clock.Now().Add(flowLifetime)
	value, err := ss.codec.Encode(flowCookie, flow)
	if err != nil {
		return err
	}
	ss.setCookie(w, flowCookie, value, flowLifetime)
	return nil
}

// endFlow returns the flow that this browser began with that state, and deletes its cookie.
func (ss *sessions) endFlow(w http.ResponseWriter, r *http.Request, state string) (signInFlow, bool) {
	var flow signInFlow
	cookie, err := r.Cookie(ss.fullName(flowCookie))
	if err != nil || ss.codec.Decode(flowCookie, cookie.Value, &flow) != nil || !ss.clock.Now().Before(flow.Expires) ||
		subtle.ConstantTimeCompare([]byte(flow.State), []byte(state)) != 1 {
		return signInFlow{}, false
	}
	ss.setCookie(w, flowCookie, "", -time.Second)
	return flow, true
}
