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
	s := c.sessions.fresh(who)
	if err := c.gate.StartSession(ctx, s.record()); err != nil {
		return err
	}
	return c.sessions.start(w, s)
}

// Admit signs a visitor in, and sends them on to a page.
func (c *Console) Admit(w http.ResponseWriter, r *http.Request, who policy.Principal, page string) {
	if err := c.SignIn(r.Context(), w, who); err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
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
	c.explain(w, r, c.withSignIn(signedOut, wanted))
}

// offerSignIn leaves the ticket alone, since a link preview fetches this page too.
func (c *Console) offerSignIn(w http.ResponseWriter, r *http.Request) {
	signInTemplate.render(c, w, r, http.StatusOK, "Sign in", struct{}{})
}

func (c *Console) redeemTicket(w http.ResponseWriter, r *http.Request) {
	switch who, err := c.gate.RedeemTicket(r.Context(), r.PathValue("ticket")); {
	case errors.Is(err, bot.ErrBadTicket):
		c.explain(w, r, badTicket)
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
