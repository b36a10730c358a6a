package console

import (
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"net/http"
	"time"

	"github.com/gorilla/securecookie"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

const (
	sessionCookie   = "countersign_session"
	sessionLifetime = 8 * time.Hour

	// The browser's cookie ties its sessions together, so that signing out ends even one whose cookie was overwritten.
	browserCookie = "countersign_browser"
)

// session is one person's sign-in in one browser.
type session struct {
	Who     policy.Principal
	CSRF    string // every form sends it back
	Expires time.Time
	// Nonce tells apart two sessions of one browser, which share their CSRF. Older sessions have none.
	Nonce string `json:",omitzero"`
	bot.Proof
}

func (s session) account() policy.Account {
	return policy.Account{Platform: policy.Console, ID: string(s.Who)}
}

// record is the session as the gate knows it. Its id covers all of it, so that the key, which is in the
// database, is not enough to make up a session or to alter one.
func (s session) record() bot.Session {
	text := fmt.Appendf(nil, "%s %d %s", s.CSRF, s.Expires.Unix(), s.Who)
	if s.Nonce != "" || s.Proof != (bot.Proof{}) {
		text = fmt.Appendf(nil, "%q %q %q %q %d", text, s.Nonce, s.Invitation, s.Passkey, s.ProvedAt.UnixMilli())
	}
	return bot.Session{ID: policy.DigestOf(text), Who: s.Who, Expires: s.Expires, Proof: s.Proof}
}

// issued reports whether csrf came from a page of this session.
func (s session) issued(csrf string) bool {
	return subtle.ConstantTimeCompare([]byte(s.CSRF), []byte(csrf)) == 1
}

// sessions keeps each session in a signed cookie. The gate lists those that are live.
type sessions struct {
	codec     *securecookie.SecureCookie
	clock     clockwork.Clock
	httpsOnly bool
}

func newSessions(key []byte, clock clockwork.Clock, httpsOnly bool) *sessions {
	codec := securecookie.New(key, nil).
		SetSerializer(securecookie.JSONEncoder{}).
		MaxAge(0) // the codec's own expiry reads the wall clock
	return &sessions{codec: codec, clock: clock, httpsOnly: httpsOnly}
}

func (ss *sessions) fresh(admission bot.Admission) session {
	expires := ss.clock.Now().Add(sessionLifetime)
	return session{Who: admission.Who, CSRF: rand.Text(), Expires: expires, Nonce: rand.Text(), Proof: admission.Proof}
}

// browserOf returns the browser's mark, or a new one.
func (ss *sessions) browserOf(r *http.Request) string {
	cookie, err := r.Cookie(ss.fullName(browserCookie))
	if err != nil || cookie.Value == "" {
		return rand.Text()
	}
	return cookie.Value
}

// markBrowser keeps the mark for as long as any session that it could begin.
func (ss *sessions) markBrowser(w http.ResponseWriter, mark string) {
	ss.setCookie(w, browserCookie, mark, sessionLifetime)
}

func (ss *sessions) start(w http.ResponseWriter, s session) error {
	value, err := ss.codec.Encode(sessionCookie, s)
	if err != nil {
		return err
	}
	ss.setCookie(w, sessionCookie, value, sessionLifetime)
	return nil
}

// end makes the browser forget its session.
func (ss *sessions) end(w http.ResponseWriter) { ss.setCookie(w, sessionCookie, "", -time.Second) }

// current returns the request's session, if it has one that is genuine and has not expired.
func (ss *sessions) current(r *http.Request) (session, bool) {
	var s session
	cookie, err := r.Cookie(ss.fullName(sessionCookie))
	if err != nil || ss.codec.Decode(sessionCookie, cookie.Value, &s) != nil || !ss.clock.Now().Before(s.Expires) {
		return session{}, false
	}
	return s, true
}

// fullName adds the prefix that makes a browser refuse the cookie from a neighbouring host, or over plain http.
func (ss *sessions) fullName(cookie string) string {
	if ss.httpsOnly {
		return "__Host-" + cookie
	}
	return cookie
}

// setCookie deletes the cookie if its lifetime is negative.
func (ss *sessions) setCookie(w http.ResponseWriter, name, value string, lifetime time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name:     ss.fullName(name),
		Value:    value,
		Path:     "/",
		MaxAge:   int(lifetime.Seconds()),
		Secure:   ss.httpsOnly,
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}
