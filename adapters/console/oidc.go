package console

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"golang.org/x/oauth2"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

const (
	oidcStartPath    = "/oidc/start"
	oidcCallbackPath = "/oidc/callback"

	// flowCookie is followed by the flow's state, so that each tab has its own.
	flowCookie   = "countersign_sign_in_"
	flowLifetime = 10 * time.Minute
	// maxFlows keeps a browser's cookies small, however many sign-ins it leaves unfinished.
	maxFlows = 4
)

// signInFlow is a visit to the issuer. It waits in a signed cookie, so that any replica can take the visitor back.
type signInFlow struct {
	State, Nonce, Verifier string
	// Wanted is the page that the visitor asked for.
	Wanted  string
	Expires time.Time
}

func (c *Console) redirectToIssuer(w http.ResponseWriter, r *http.Request) {
	flow := signInFlow{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	flow.Wanted = ownPageOrHome(r.URL.Query().Get("next"))
	address, err := c.issuer.authorizeURL(r.Context(), flow)
	if err == nil {
		err = c.sessions.beginFlow(w, r, flow)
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
		c.offerWaysIn(w, r, staleSignIn, "/")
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
	}
	if err != nil {
		title := "You cannot sign in as " + card.Brief(cmp.Or(email.Address, "that account"))
		c.explainRefusal(w, r, title, err, flow.Wanted)
		return
	}
	c.Admit(w, r, who, flow.Wanted)
}

func (c *Console) explainIssuer(w http.ResponseWriter, r *http.Request, flow signInFlow, err error) {
	c.log.WarnContext(r.Context(), "single sign-on failed", "error", err)
	c.offerWaysIn(w, r, issuerFailed, flow.Wanted)
}

func (ss *sessions) beginFlow(w http.ResponseWriter, r *http.Request, flow signInFlow) error {
	flow.Expires = ss.clock.Now().Add(flowLifetime)
	value, err := ss.codec.Encode(flowCookie, flow)
	if err != nil {
		return err
	}
	ss.dropOldFlows(w, r)
	ss.setCookie(w, flowCookie+flow.State, value, flowLifetime)
	ss.markBrowser(w, ss.browserOf(r))
	return nil
}

// dropOldFlows makes room for one more. A browser sends its oldest cookies first.
func (ss *sessions) dropOldFlows(w http.ResponseWriter, r *http.Request) {
	var states []string
	for _, cookie := range r.Cookies() {
		if state, isFlow := strings.CutPrefix(cookie.Name, ss.fullName(flowCookie)); isFlow {
			states = append(states, state)
		}
	}
	for _, state := range states[:max(0, len(states)+1-maxFlows)] {
		ss.setCookie(w, flowCookie+state, "", -time.Second)
	}
}

// endFlow returns the flow that this browser began with that state, and deletes its cookie.
func (ss *sessions) endFlow(w http.ResponseWriter, r *http.Request, state string) (signInFlow, bool) {
	var flow signInFlow
	cookie, err := r.Cookie(ss.fullName(flowCookie + state))
	if err != nil || ss.codec.Decode(flowCookie, cookie.Value, &flow) != nil || !ss.clock.Now().Before(flow.Expires) ||
		subtle.ConstantTimeCompare([]byte(flow.State), []byte(state)) != 1 {
		return signInFlow{}, false
	}
	ss.setCookie(w, flowCookie+state, "", -time.Second)
	return flow, true
}
