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
)

// session is one person's sign-in in one browser.
type session struct {
	Who     policy.Principal
	CSRF    string // every form sends it back
	Expires time.Time
}

func (s session) account() policy.Account {
	return policy.Account{Platform: policy.Console, ID: string(s.Who)}
}

// record is the session as the gate knows it. Its id covers all of it, so that the key, which is in the
// database, is not enough to make up a session or to alter one.
func (s session) record() bot.Session {
	id := policy.DigestOf(fmt.Appendf(nil, "%s %d %s", s.CSRF, s.Expires.Unix(), s.Who))
	return bot.Session{ID: id, Who: s.Who, Expires: s.Expires}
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

func (ss *sessions) fresh(who policy.Principal) session {
	return session{Who: who, CSRF: rand.Text(), Expires: ss.clock.Now().Add(sessionLifetime)}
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
