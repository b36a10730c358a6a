package console_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot/card"
)

func TestVisitorWithoutSessionIsToldHowToSignIn(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.get("/").is(http.StatusUnauthorized).has("Type /countersign console in chat")
	b.get(emailPath).is(http.StatusUnauthorized).lacks("dana@example.com")
	b.post(b.button(card.Approve)).is(http.StatusUnauthorized)
}

func TestVisitorWithoutSessionIsSentToSignIn(t *testing.T) {
	b := newBrowser(t, console.Config{SignInURL: "/people"})
	b.get(emailPath).redirectsTo("/people")
	b.post(b.button(card.Approve)).redirectsTo("/people")
}

func TestSessionCookieIsGuarded(t *testing.T) {
	for name, test := range map[string]struct {
		publicURL *url.URL
		secure    bool
	}{
		"no public URL": {nil, false},
		"http":          {&url.URL{Scheme: "http", Host: "gate.example"}, false},
		"https":         {&url.URL{Scheme: "https", Host: "gate.example"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			cookie := newBrowser(t, console.Config{PublicURL: test.publicURL}).signIn("priya")
			if !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode || cookie.Secure != test.secure || strings.HasPrefix(cookie.Name, "__Host-") != test.secure {
				t.Errorf("cookie is %s, want HttpOnly, SameSite=Lax and Secure and __Host-: %t", cookie, test.secure)
			}
		})
	}
}

func TestSessionEndsAfterEightHours(t *testing.T) {
	b := ownersBrowser(t)
	b.clock.Advance(8*time.Hour - time.Second)
	b.get("/").is(http.StatusOK)
	approve := b.button(card.Approve)

	b.clock.Advance(time.Second)
	b.get("/").is(http.StatusUnauthorized)
	b.post(approve).is(http.StatusUnauthorized)
}

func TestCookieOfAnotherConsoleIsNoSession(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.keep(newBrowser(t, console.Config{}).signIn("priya"))
	b.get("/").is(http.StatusUnauthorized)
}

func TestTamperedCookieIsNoSession(t *testing.T) {
	decode := func(text string) string {
		data, err := base64.URLEncoding.DecodeString(text)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	encode := func(text string) string { return base64.URLEncoding.EncodeToString([]byte(text)) }

	b := newBrowser(t, console.Config{})
	cookie := b.signIn("sam")
	parts := strings.SplitN(decode(cookie.Value), "|", 3) // time, content, signature
	parts[1] = encode(strings.Replace(decode(parts[1]), `"sam"`, `"priya"`, 1))
	cookie.Value = encode(strings.Join(parts, "|"))
	b.keep(cookie)
	b.get("/").is(http.StatusUnauthorized)
}
