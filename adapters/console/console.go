// Package console shows cards and forms as web pages: a person's inbox, one proposal, the decision on it, the
// history, what is in force, and the commands.
//
// Like the chat adapters it translates and never decides. What a person may see, what a click does and every
// word about a proposal come from the [Gate]. The pages are rendered on the server, load nothing from
// elsewhere, and work without JavaScript, except for passkeys.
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
	Inbox(ctx context.Context, viewer policy.Account, query bot.InboxQuery) (bot.Inbox, error)
	// NextToDecide returns "" if nothing waits for the viewer.
	NextToDecide(ctx context.Context, viewer policy.Account) (policy.ID, error)
	// Show returns [bot.ErrNotFound] for a proposal that is absent or not the viewer's to see, and
	// [bot.ErrPlatformAway] if it cannot tell. Any other error means that the store is away.
	Show(ctx context.Context, viewer policy.Account, id policy.ID) (card.Card, error)
	// Select returns the id of a new card that the proposals share. It fails as Show does, or with a
	// [bot.SelectionError].
	Select(ctx context.Context, viewer policy.Account, ids []policy.ID) (policy.ID, error)
	Click(ctx context.Context, c bot.Click) bot.Answer
	Command(ctx context.Context, c bot.Command) bot.Answer
	// RedeemTicket uses up the ticket of a sign-in link and says whose it was, or returns [bot.ErrBadTicket].
	// Any other error means that the store is away.
	RedeemTicket(ctx context.Context, ticket string) (policy.Principal, error)
	// AdmitByEmail says whose address an issuer has vouched for. Its refusal is a [bot.NotAdmittedError].
	AdmitByEmail(ctx context.Context, email bot.Email) (policy.Principal, error)
	// HasSession is true, on every replica, from StartSession until EndSession.
	StartSession(ctx context.Context, s bot.Session) error
	EndSession(ctx context.Context, s bot.Session) error
	HasSession(ctx context.Context, s bot.Session) (bool, error)
	PasskeyGate

	History(ctx context.Context, viewer policy.Account, query bot.HistoryQuery) (bot.History, error)
	// Timeline fails as Show does.
	Timeline(ctx context.Context, viewer policy.Account, id policy.ID) (card.Timeline, error)
	OpenReviews(ctx context.Context, viewer policy.Account) (bot.OpenReviews, error)
	Limits(ctx context.Context, viewer policy.Account) (bot.Limits, error)
	ActivePolicy(ctx context.Context, viewer policy.Account) (card.Card, error)
}

// Config is what a console is made from. Gate, Clock, Log and SessionKey are required.
type Config struct {
	Gate  Gate
	Clock clockwork.Clock
	Log   *slog.Logger
	// SessionKey is 32 secret bytes that sign the cookies. A session works on every console with the same key.
	SessionKey []byte
	// PublicURL may be nil. Its origin may post forms, and if it is https, cookies travel over https alone.
	PublicURL *url.URL
	// Issuer, unless nil, signs people in by OpenID Connect.
	Issuer *Issuer
	// Links are further entries in the header of every page.
	Links []Link
	// SignInURL is where a visitor without a session is sent. If it is empty they are told how to get a link.
	SignInURL string
	// WithoutChat is set if there is no chat platform in which to ask for a link.
	WithoutChat bool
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
	issuer    *Issuer
	links     []Link
	signInURL string
	sessions  *sessions
	handler   http.Handler

	publicURL   *url.URL
	withoutChat bool
}

// New returns a console.
func New(cfg Config) *Console {
	c := &Console{
		gate:      cfg.Gate,
		log:       cfg.Log,
		issuer:    cfg.Issuer,
		links:     cfg.Links,
		signInURL: cfg.SignInURL,
		sessions:  newSessions(cfg.SessionKey, cfg.Clock, cfg.PublicURL != nil && cfg.PublicURL.Scheme == "https"),

		publicURL:   cfg.PublicURL,
		withoutChat: cfg.WithoutChat,
	}
	sameOrigin := c.originGuard(cfg.PublicURL).Handler
	posted := func(next sessionHandler) http.Handler { return sameOrigin(c.signedIn(c.checkCSRF(next))) }

	mux := http.NewServeMux()
	mux.Handle("GET /{$}", c.signedIn(c.showInbox))
	mux.Handle("GET /next", c.signedIn(c.showNext))
	mux.Handle("GET /proposals/{id}", c.signedIn(c.withID(c.showProposal)))
	mux.Handle("POST /proposals/{id}", posted(c.withID(c.decide)))
	mux.Handle("GET "+card.SigningPath+"{token}", c.signedIn(c.followSigningLink))
	mux.Handle("GET /proposals/{id}/files/{name}", c.signedIn(c.withID(c.download)))
	mux.Handle("GET /proposals/{id}/timeline", c.signedIn(c.withID(c.showTimeline)))
	mux.Handle("POST /selections", posted(c.selectProposals))
	mux.Handle("GET /history", c.signedIn(c.showHistory))
	mux.Handle("GET /reviews", c.signedIn(c.showReviews))
	mux.Handle("GET /limits", c.signedIn(c.showLimits))
	mux.Handle("GET /policy", c.signedIn(c.showPolicy))
	mux.Handle("GET /commands", c.signedIn(c.showCommands))
	mux.Handle("POST /commands", posted(c.runCommand))
	mux.Handle("GET "+bot.SignInPath+"{ticket}", withSecretPath(http.HandlerFunc(c.offerSignIn)))
	mux.Handle("POST "+bot.SignInPath+"{ticket}", withSecretPath(sameOrigin(http.HandlerFunc(c.redeemTicket))))
	mux.Handle("GET "+bot.InvitationPath+"{token}", withSecretPath(http.HandlerFunc(c.offerInvitation)))
	mux.Handle("POST "+bot.InvitationPath+"{token}", withSecretPath(sameOrigin(http.HandlerFunc(c.acceptInvitation))))
	mux.HandleFunc("GET "+passkeySignInPath, c.beginPasskeySignIn)
	mux.Handle("POST "+passkeySignInPath, sameOrigin(http.HandlerFunc(c.signInWithPasskey)))
	mux.Handle("GET "+passkeysPath, c.signedIn(c.showPasskeys))
	mux.Handle("POST "+passkeysPath, posted(c.addPasskey))
	mux.Handle("GET "+passkeysPath+"/options", c.signedIn(c.beginAddingPasskey))
	mux.Handle("POST "+passkeysPath+"/{fingerprint}/remove", posted(c.removePasskey))
	if c.issuer != nil {
		mux.HandleFunc("GET "+oidcStartPath, c.redirectToIssuer)
		mux.Handle("GET "+oidcCallbackPath, withSecretPath(http.HandlerFunc(c.returnFromIssuer)))
	}
	mux.Handle("POST /sign-out", posted(c.signOut))
	mux.HandleFunc("GET /static/{name}", c.serveAsset)
	mux.Handle("/", c.explaining(notFound))
	c.handler = mux
	return c
}

func (c *Console) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	setSecurityHeaders(w.Header())
	c.handler.ServeHTTP(w, r)
}

type sessionHandler func(http.ResponseWriter, *http.Request, session)

// withID lets through only a path whose {id} could be a proposal's.
func (c *Console) withID(next func(http.ResponseWriter, *http.Request, session, policy.ID)) sessionHandler {
	return func(w http.ResponseWriter, r *http.Request, s session) {
		id, ok := policy.ParseID(r.PathValue("id"))
		if !ok {
			c.explain(w, r, notFound)
			return
		}
		next(w, r, s, id)
	}
}

// signedIn lets through only a visitor with a session.
func (c *Console) signedIn(next sessionHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s, ok := c.sessions.current(r)
		if !ok {
			c.askToSignIn(w, r)
			return
		}
		live, err := c.gate.HasSession(r.Context(), s.record())
		switch {
		case err != nil:
			c.explain(w, r, c.problemOf(r, err))
		case !live:
			c.sessions.end(w)
			r = r.Clone(r.Context())
			r.Header.Del("Cookie") // or the page would say who is signed in
			c.askToSignIn(w, r)
		default:
			next(w, r, s)
		}
	})
}

// originGuard turns away a post that the browser says came from another site.
func (c *Console) originGuard(public *url.URL) *http.CrossOriginProtection {
	protection := http.NewCrossOriginProtection()
	protection.SetDenyHandler(c.explaining(foreignForm))
	if public != nil {
		// A proxy may rewrite Host, which an older browser's Origin is compared with.
		if err := protection.AddTrustedOrigin(public.Scheme + "://" + public.Host); err != nil {
			c.log.Error("the console cannot trust public_url as an origin", "error", err)
		}
	}
	return protection
}

func setSecurityHeaders(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "+
		"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
	h.Set("Cross-Origin-Opener-Policy", "same-origin")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Cache-Control", "no-store")
	h.Set("Referrer-Policy", "same-origin") // no-referrer would also blank the Origin of our own posts
	h.Set("X-Content-Type-Options", "nosniff")
}
