package console

import (
	"context"
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

var signInTemplate = parsePage[struct{}]("signin.html")

// SignIn starts a session for who. The caller vouches for the visitor.
func (c *Console) SignIn(ctx context.Context, w http.ResponseWriter, who policy.Principal) error {
	return c.startSession(ctx, w, c.sessions.fresh(bot.Admission{Who: who}), "")
}

// startSession takes the mark of the session's browser, if that is known.
func (c *Console) startSession(ctx context.Context, w http.ResponseWriter, s session, browser string) error {
	record := s.record()
	if browser != "" {
		record.Browser = policy.DigestOf([]byte(browser))
	}
	if err := c.gate.StartSession(ctx, record); err != nil {
		return err
	}
	return c.sessions.start(w, s)
}

// Admit signs a visitor in, and sends them on to a page.
func (c *Console) Admit(w http.ResponseWriter, r *http.Request, who policy.Principal, page string) {
	c.admit(w, r, bot.Admission{Who: who}, page)
}

func (c *Console) admit(w http.ResponseWriter, r *http.Request, admission bot.Admission, page string) {
	s := c.sessions.fresh(admission)
	if earlier, ok := c.sessions.current(r); ok && earlier.Who == s.Who {
		s.CSRF = earlier.CSRF // so that the forms in their other tabs still work
	}
	browser := c.sessions.browserOf(r)
	if err := c.startSession(r.Context(), w, s, browser); err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	c.sessions.markBrowser(w, browser)
	http.Redirect(w, r, page, http.StatusSeeOther)
}

func (c *Console) askToSignIn(w http.ResponseWriter, r *http.Request) {
	if c.returnTyped(w, r) {
		return
	}
	if c.signInURL != "" {
		http.Redirect(w, r, c.signInURL, http.StatusSeeOther)
		return
	}
	wanted := "/"
	if r.Method == http.MethodGet {
		wanted = r.URL.RequestURI()
	}
	c.offerWaysIn(w, r, signedOut, wanted)
}

// offerSignIn leaves the ticket alone, since a link preview fetches this page too.
func (c *Console) offerSignIn(w http.ResponseWriter, r *http.Request) {
	signInTemplate.render(c, w, r, http.StatusOK, "Sign in", struct{}{})
}

func (c *Console) redeemTicket(w http.ResponseWriter, r *http.Request) {
	switch who, err := c.gate.RedeemTicket(r.Context(), r.PathValue("ticket")); {
	case errors.Is(err, bot.ErrBadTicket):
		c.offerWaysIn(w, r, badTicket, "/")
	case err != nil:
		c.explain(w, r, c.problemOf(r, err))
	default:
		c.Admit(w, r, who, "/")
	}
}

func (c *Console) signOut(w http.ResponseWriter, r *http.Request, s session) {
	if err := c.gate.EndSession(r.Context(), s.record()); err != nil {
		p := c.problemOf(r, err)
		p.Advice = "You may still be signed in. " + p.Advice
		c.explain(w, r, p)
		return
	}
	c.sessions.end(w)
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

// withSecretPath keeps the page's address out of every Referer, even those to our own assets.
func withSecretPath(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Referrer-Policy", "strict-origin")
		next.ServeHTTP(w, r)
	})
}
