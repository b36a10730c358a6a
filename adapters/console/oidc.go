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

	tripCookie   = "countersign_sign_in"
	tripLifetime = 10 * time.Minute
	maxWanted    = 1000 // so that the cookie fits
)

// roundTrip is a visit to the issuer. It waits in a signed cookie, so that any replica can take the visitor back.
type roundTrip struct {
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

func (c *Console) leaveForIssuer(w http.ResponseWriter, r *http.Request) {
	trip := roundTrip{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier(), Wanted: "/"}
	if next := r.URL.Query().Get("next"); len(next) <= maxWanted && ownPage.MatchString(next) {
		trip.Wanted = next
	}
	address, err := c.issuer.authorizeURL(r.Context(), trip)
	if err == nil {
		err = c.sessions.beginTrip(w, trip)
	}
	if err != nil {
		c.explainIssuer(w, r, trip, err)
		return
	}
	http.Redirect(w, r, address, http.StatusSeeOther)
}

func (c *Console) returnFromIssuer(w http.ResponseWriter, r *http.Request) {
	answer := r.URL.Query()
	trip, ok := c.sessions.endTrip(w, r, answer.Get("state"))
	if !ok {
		c.explain(w, r, c.withSignIn(staleSignIn, "/"))
		return
	}
	if answer.Has("error") {
		c.explainIssuer(w, r, trip, fmt.Errorf("the issuer answered %.100q", answer.Get("error")))
		return
	}
	email, err := c.issuer.identify(r.Context(), answer.Get("code"), trip)
	if err != nil {
		c.explainIssuer(w, r, trip, err)
		return
	}
	who, err := c.gate.AdmitByEmail(r.Context(), email)
	if refusal, refused := errors.AsType[bot.NotAdmittedError](err); refused {
		// The audit trail holds no free text, so the address is here alone.
		c.log.WarnContext(r.Context(), "a sign-in was refused", "email", card.Brief(email.Address), "ground", refusal.Ground)
		c.explain(w, r, problem{Status: http.StatusForbidden, Title: "You cannot sign in as " + card.Brief(cmp.Or(email.Address, "that account")), Advice: card.Visible(refusal.Text)})
		return
	} else if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.Admit(w, r, who, trip.Wanted)
}

func (c *Console) explainIssuer(w http.ResponseWriter, r *http.Request, trip roundTrip, err error) {
	c.log.WarnContext(r.Context(), "single sign-on failed", "error", err)
	c.explain(w, r, c.withSignIn(issuerFailed, trip.Wanted))
}

func (ss *sessions) beginTrip(w http.ResponseWriter, trip roundTrip) error {
	trip.Expires = ss.clock.Now().Add(tripLifetime)
	value, err := ss.codec.Encode(tripCookie, trip)
	if err != nil {
		return err
	}
	ss.setCookie(w, tripCookie, value, tripLifetime)
	return nil
}

// endTrip returns the trip that this browser began with that state, and has it forget the trip.
func (ss *sessions) endTrip(w http.ResponseWriter, r *http.Request, state string) (roundTrip, bool) {
	var trip roundTrip
	cookie, err := r.Cookie(ss.fullName(tripCookie))
	if err != nil || ss.codec.Decode(tripCookie, cookie.Value, &trip) != nil || !ss.clock.Now().Before(trip.Expires) ||
		subtle.ConstantTimeCompare([]byte(trip.State), []byte(state)) != 1 {
		return roundTrip{}, false
	}
	ss.setCookie(w, tripCookie, "", -time.Second)
	return trip, true
}
