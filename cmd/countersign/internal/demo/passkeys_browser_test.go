package demo

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/doctor"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/offline"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

func TestReviewingWithoutChatInABrowser(t *testing.T) {
	b := openBrowser(t)
	t.Run("from init to an approval, with a passkey", func(t *testing.T) { passkeyStory(&browser{t: t, tab: b.tab}) })
	t.Run("two tabs under https", func(t *testing.T) { twoTabsStory(&browser{t: t, tab: b.tab}) })
}

func passkeyStory(b *browser) {
	listener := listenOnLoopback(b.t)
	web := startWeb(b.t, listener, onLocalhost("http://"+listener.Addr().String()))
	authenticator := b.plugInAuthenticator()

	b.do(chromedp.Navigate(web.public))
	b.sees("For an invitation, ask whoever runs this server")
	link := web.invite()
	b.do(chromedp.Navigate(link))
	b.screenshotAtBothWidths("invitation")
	b.follow("Accept and sign in")
	b.screenshotAtBothWidths("passkeys-none")
	b.do(chromedp.SendKeys(chromedp.CSS("#label"), "<b>Ann's</b> phone"))
	b.follow("Add a passkey")
	b.sees("<b>Ann's</b> phone", "You are signed in with this one")
	b.screenshotAtBothWidths("passkeys-one")
	b.do(chromedp.Click(containing("button", "Add a passkey")))
	b.sees("This device already holds one of your passkeys")
	for _, finding := range doctor.Examine(b.t.Context(), web.settingsPath) {
		if strings.Contains(finding.Fix, "invite") || strings.Contains(finding.Fix, "passkey") {
			b.t.Errorf("doctor still says %+v", finding)
		}
	}

	b.follow("Sign out")
	b.screenshotAtBothWidths("signed-out")
	b.do(chromedp.Navigate(link))
	b.follow("Accept and sign in")
	b.sees("That invitation was already used")
	b.screenshotAtBothWidths("invitation-used")

	// At 127.0.0.1 the button leads to the address at which passkeys work.
	web.proposeAnEmail()
	b.do(chromedp.Navigate(web.direct))
	b.follow("Sign in with a passkey", "Sign in with a passkey", "dana@example.com", "Approve and send")
	web.awaitEffect()

	b.do(chromedp.Navigate(web.public + "/passkeys"))
	b.do(chromedp.Click(containing("summary", "Remove")))
	b.screenshotAtBothWidths("passkeys-remove")
	b.follow("Remove this passkey", "Sign in with a passkey")
	b.sees("That passkey was removed")
	b.setUserVerified(authenticator, false)
	b.do(chromedp.Click(containing("button", "Sign in with a passkey")))
	b.sees("That was cancelled")
	b.screenshotAtBothWidths("passkey-refused")
}

func twoTabsStory(b *browser) {
	listener := listenOnLoopback(b.t)
	proxy := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: listener.Addr().String()}))
	defer proxy.Close()
	web := startWeb(b.t, listener, onLocalhost(proxy.URL))
	tab, closeTab := chromedp.NewContext(b.tab)
	defer closeTab()
	if err := chromedp.Do(tab, display(desktop, light)); err != nil {
		b.t.Fatal(err)
	}
	second := &browser{t: b.t, tab: tab}

	var sessions []*http.Cookie
	for _, each := range []*browser{b, second} {
		each.toFront()
		each.trustTheTestCertificate()
		each.do(chromedp.Navigate(web.invite()))
		each.follow("Accept and sign in")
		sessions = append(sessions, each.sessionUnderHTTPS())
	}
	for _, session := range sessions {
		if status := web.statusWith(session); status != http.StatusOK {
			b.t.Errorf("a tab's session gives %d", status)
		}
	}

	b.toFront()
	b.follow("Sign out") // on the page from before the second sign-in
	b.sees("You are not signed in")
	for _, session := range sessions {
		if status := web.statusWith(session); status != http.StatusUnauthorized {
			b.t.Errorf("after signing out, a copy of a tab's cookie gives %d", status)
		}
	}
	second.toFront()
	second.follow("Sign out")
	second.sees("You are not signed in", "countersign")
	second.do(chromedp.Navigate(web.public + "/nowhere"))
	second.follow("Sign in")
	second.sees("For an invitation")
	second.screenshotAtBothWidths("signed-out-without-passkeys")
}

func (b *browser) screenshotAtBothWidths(name string) {
	b.t.Helper()
	b.screenshot(name)
	b.screenshotAs(name+"-phone", phone, light)
}

func (b *browser) toFront() {
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, cdppage.BringToFront, cdp.Empty{})
		return err
	}))
}

// trustTheTestCertificate lets the tab open the test's own proxy, whose certificate nobody has signed.
func (b *browser) trustTheTestCertificate() {
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
		return err
	}))
}

// sessionUnderHTTPS returns the session's cookie as the browser has stored it, and checks how it is guarded.
func (b *browser) sessionUnderHTTPS() (session *http.Cookie) {
	b.t.Helper()
	b.do(chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		stored, err := chromedp.Call(ctx, network.GetCookies, network.GetCookiesParams{})
		for _, c := range stored.Cookies {
			if c.Name == "__Host-countersign_session" && c.Secure && c.HTTPOnly && c.SameSite == network.CookieSameSiteLax {
				session = &http.Cookie{Name: c.Name, Value: c.Value}
			}
		}
		return err
	}))
	if session == nil {
		b.t.Fatal("the browser has no session cookie that is __Host-, Secure, HttpOnly and SameSite=Lax")
	}
	return session
}

// webGate is a server that `init --web` has set up.
type webGate struct {
	t              *testing.T
	settingsPath   string
	settings       *settings.Settings
	public, direct string
	effects        chan struct{}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listenOnLoopback(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	return listener
}

func onLocalhost(address string) string { return strings.Replace(address, "127.0.0.1", "localhost", 1) }

func startWeb(t *testing.T, listener net.Listener, public string) *webGate {
	folder := t.TempDir()
	web := &webGate{
		t: t, settingsPath: filepath.Join(folder, "countersign.yaml"),
		public: public, direct: "http://" + listener.Addr().String(), effects: make(chan struct{}, 1),
	}
	worker := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { web.effects <- struct{}{} }))
	t.Cleanup(worker.Close)
	check(t, starter.Create(starter.Options{
		Folder: folder, Platform: policy.Console, Users: []string{"ann@example.com"}, PublicURL: public, ExecutorURL: worker.URL,
	}, io.Discard))

	var err error
	web.settings, err = settings.Load(web.settingsPath)
	check(t, err)
	check(t, starter.RefusePlaceholders(web.settings))
	s, err := server.New(t.Context(), server.Config{Settings: web.settings, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)})
	check(t, err)
	ended := make(chan error, 1)
	go func() { ended <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() { check(t, <-ended) })
	return web
}

func (w *webGate) invite() (link string) {
	check(w.t, offline.Do(w.t.Context(), w.settings, clockwork.NewRealClock(), func(config gate.Config) error {
		invitation, err := gate.Operator(config).Invite(w.t.Context(), "ann@example.com")
		link = invitation.Link
		return err
	}))
	return link
}

func (w *webGate) send(request *http.Request) (status int) {
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	check(w.t, err)
	check(w.t, response.Body.Close())
	return response.StatusCode
}

func (w *webGate) proposeAnEmail() {
	token, err := os.ReadFile(filepath.Join(filepath.Dir(w.settingsPath), "private", "helpdesk-agent-token"))
	check(w.t, err)
	const proposal = `{"action": "email.send", "args": {"ticket": 4711, "to": "dana@example.com", "subject": "Your order", "body": "It has shipped."}}`
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodPost, w.direct+"/v1/proposals", strings.NewReader(proposal))
	check(w.t, err)
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	if status := w.send(request); status >= http.StatusBadRequest {
		w.t.Fatalf("the proposal got %d", status)
	}
}

func (w *webGate) awaitEffect() {
	ctx, cancel := context.WithTimeout(w.t.Context(), patience)
	defer cancel()
	select {
	case <-w.effects:
	case <-ctx.Done():
		w.t.Fatal("the executor was never called")
	}
}

func (w *webGate) statusWith(session *http.Cookie) int {
	request, err := http.NewRequestWithContext(w.t.Context(), http.MethodGet, w.direct, nil)
	check(w.t, err)
	request.AddCookie(session)
	return w.send(request)
}
