package console_test

import (
	"errors"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
)

const signInLink = bot.SignInPath + ownersTicket

func TestSignInLinkSurvivesPreviewsAndWorksOnce(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.send(http.MethodHead, signInLink, "").is(http.StatusOK)
	offer := b.get(signInLink).is(http.StatusOK).has(`id="sign-in"`).lacks(ownersTicket)
	if got := offer.header.Get("Referrer-Policy"); got != "strict-origin" {
		t.Errorf("Referrer-Policy is %q, want strict-origin", got)
	}
	b.get("/").is(http.StatusUnauthorized)

	b.send(http.MethodPost, signInLink, "").redirectsTo("/")
	b.get("/").is(http.StatusOK).has("Name of priya")
	b.send(http.MethodPost, signInLink, "").is(http.StatusGone).has("/countersign console")
}

func TestAnotherSiteCannotSignAVisitorIn(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.header.Set("Sec-Fetch-Site", "cross-site")
	b.send(http.MethodPost, signInLink, "").is(http.StatusForbidden)
	if b.gate.redeemed {
		t.Error("the ticket was used up")
	}
}

func TestOutageAtSignInIsLoggedWithoutTheTicket(t *testing.T) {
	b := newBrowser(t, console.Config{})
	b.gate.outage = errors.New("connection refused")
	b.send(http.MethodPost, signInLink, "").is(http.StatusServiceUnavailable)
	b.get("/").is(http.StatusUnauthorized)
	if log := b.log.String(); !strings.Contains(log, "connection refused") || strings.Contains(log, ownersTicket) {
		t.Errorf("the log should hold the cause and not the ticket:\n%s", log)
	}
}

func TestSignOutEndsTheSession(t *testing.T) {
	b := ownersBrowser(t)
	b.send(http.MethodPost, "/sign-out", "").is(http.StatusForbidden)
	b.submit("/", "/sign-out", url.Values{}).redirectsTo("/")
	b.get("/").is(http.StatusUnauthorized).lacks("Sign out")
}

func TestSessionWorksWhereverTheKeyAndTheGatesListAreTheSame(t *testing.T) {
	cfg := console.Config{SessionKey: []byte(strings.Repeat("k", 32))}
	first, replica := newBrowser(t, cfg), newBrowser(t, cfg)
	replica.keep(first.signIn("priya"))
	replica.gate.sessions = first.gate.sessions
	replica.get("/").is(http.StatusOK)
}
