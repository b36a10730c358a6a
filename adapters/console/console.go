// Package console shows cards and forms as web pages: a person's queue, one proposal, and the decision on it.
//
// Like the chat adapters it translates and never decides. What a person may see, what a click does and every
// word about a proposal come from the [Gate]. The pages are rendered on the server, load nothing from
// elsewhere, and work without JavaScript.
package console

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// Gate is the part of the bot that the console needs.
type Gate interface {
	// Queue lists what the viewer may see, from the cursor on.
	Queue(ctx context.Context, viewer policy.Account, cursor string) (bot.Queue, error)
	// Show returns [bot.ErrNotFound] for a proposal that is absent or not the viewer's to see. Any other
	// error means that the store is away.
	Show(ctx context.Context, viewer policy.Account, id policy.ID) (card.Card, error)
	Click(ctx context.Context, c bot.Click) bot.Answer
}

// Config is what a console is made from. Gate, Clock and Log are required.
type Config struct {
	Gate  Gate
	Clock clockwork.Clock
	Log   *slog.Logger
	// PublicURL may be nil. Its origin may post forms, and if it is https, cookies travel over https alone.
	PublicURL *url.URL
	// Links are further entries in the header of every page.
	Links []Link
	// SignInURL is where a visitor without a session is sent. If it is empty they are told to decide in chat.
	SignInURL string
}

// Link is an entry in the header.
type Link struct {
	Label string
	URL   string
}

// Console is the [http.Handler] of the pages. It expects to be mounted at the root of its origin.
type Console struct {
	gate      Gate
	log       *slog.Logger
	links     []Link
	signInURL string
	sessions  *sessions
	handler   http.Handler
}

// New returns a console with a key of its own, so its sessions end with the process.
func New(cfg Config) *Console {
	c := &Console{
		gate:      cfg.Gate,
		log:       cfg.Log,
		links:     cfg.Links,
		signInURL: cfg.SignInURL,
		sessions:  newSessions(cfg.Clock, cfg.PublicURL != nil && cfg.PublicURL.Scheme == "https"),
	}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", c.signedIn(c.showQueue))
	mux.Handle("GET /proposals/{id}", c.signedIn(c.showProposal))
	mux.Handle("POST /proposals/{id}", c.sameOrigin(cfg.PublicURL, c.signedIn(c.decide)))
	mux.HandleFunc("GET /static/{name}", c.serveAsset)
	mux.Handle("/", c.explaining(notFound))
	c.handler = mux
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	c.handler.ServeHTTP(w, r)
}

// SignIn starts a session for who. No route leads here: the caller vouches for the visitor.
func (c *Console) SignIn(w http.ResponseWriter, who policy.Principal) {
	if err := c.sessions.start(w, who); err != nil {
		c.log.Error("cannot start a console session", "error", err)
	}
}

// signedIn lets through only a visitor with a session.
func (c *Console) signedIn(next func(http.ResponseWriter, *http.Request, session)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch s, ok := c.sessions.current(r); {
		case ok:
			next(w, r, s)
		case c.signInURL != "":
			http.Redirect(w, r, c.signInURL, http.StatusSeeOther)
		default:
			c.explain(w, r, noSignIn)
		}
	})
}

// sameOrigin turns away a post that the browser says came from another site.
func (c *Console) sameOrigin(public *url.URL, next http.Handler) http.Handler {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(c.explaining(foreignForm))
	if public != nil {
		// A proxy may rewrite Host, which an older browser's Origin is compared with.
		if err := protection.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			c.log.Error("the console cannot trust public_url as an origin", "error", err)
		}
	}
	return protection.Handler(next)
}

func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin") // no-referrer would also blank the Origin of our own posts
	h.Set("X-Content-Type-Options", "nosniff")
}
