package e2e

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/doctor"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	oidcFolder = "testdata/oidc"
	oidcPublic = "https://gate.example.com"
	oidcSecret = "secret-of-the-console"
)

func oidcAt(issuer string) option {
	return withSettings("\nagents:", "\npublic_url: "+oidcPublic+"\noidc: {issuer: "+issuer+", client_id: console, client_secret: "+oidcSecret+"}\nagents:")
}

// oidcWorld is a world, not yet started, whose issuer is the package oidc-provider.
func oidcWorld(t *testing.T, db storetest.Database, variant string) *world {
	nodeNeeded(t, oidcFolder)
	w := newWorld(t, db, withPolicy("{name: Onlooker,", "{name: Onlooker, email: out@example.com,"), withPolicy("{name: Kim,", "{name: Kim, email: kim@example.com,"))
	issuer := w.nodeStart("", oidcFolder, "node", "issuer.js")
	issuer.prints(" now\n")
	oidcAt(regexp.MustCompile(`listening on (\S+)`).FindStringSubmatch(issuer.output.String())[1] + "/" + variant)(w)
	return w
}

// oidcVisitor is a browser, with the proxy that takes public_url to the current replica.
type oidcVisitor struct {
	w       *world
	account string
	jar     *cookiejar.Jar
}

func (w *world) oidcVisitor(account string) oidcVisitor {
	jar, _ := cookiejar.New(nil) // never fails
	return oidcVisitor{w, account, jar}
}

func (v oidcVisitor) get(address string) reply {
	v.w.Helper()
	public, err := url.Parse(address)
	v.w.must(err)
	if path, ours := strings.CutPrefix(address, oidcPublic); ours {
		address = v.w.url + path
	}
	request, err := http.NewRequest(http.MethodGet, address, nil)
	v.w.must(err)
	request.Header.Set("X-Account", v.account)
	for _, cookie := range v.jar.Cookies(public) {
		request.AddCookie(cookie)
	}
	response, err := agentClient.Transport.RoundTrip(request)
	v.w.must(err)
	defer response.Body.Close()
	v.jar.SetCookies(public, response.Cookies())
	body, err := io.ReadAll(response.Body)
	v.w.must(err)
	return reply{response.StatusCode, response.Header, string(body)}
}

func (v oidcVisitor) leave(next string) string {
	return v.get(oidcPublic + "/oidc/start?next=" + url.QueryEscape(next)).header.Get("Location")
}

// atIssuer follows the issuer's redirects, and returns the address to which it sends the visitor back.
func (v oidcVisitor) atIssuer(address string) string {
	v.w.Helper()
	for range 5 {
		from, err := url.Parse(address)
		v.w.must(err)
		r := v.get(address)
		to, err := from.Parse(r.header.Get("Location"))
		v.w.must(err)
		if address = to.String(); strings.HasPrefix(address, oidcPublic) {
			return address
		}
	}
	v.w.Fatalf("the issuer kept the visitor at %s", address)
	return ""
}

func (v oidcVisitor) signIn(next string) reply { return v.get(v.atIssuer(v.leave(next))) }

func (v oidcVisitor) staysOut(r reply, status int, parts ...string) {
	v.w.Helper()
	v.w.wantText("the refusal", r.body, parts...)
	if queue := v.get(oidcPublic + "/").status; r.status != status || queue != http.StatusUnauthorized {
		v.w.Errorf("%s got %d and then %d for the queue, want %d and 401", v.account, r.status, queue, status)
	}
}

func TestOIDCSignsInOnOneReplicaWhatBeganOnAnother(t *testing.T) {
	t.Parallel()
	w := oidcWorld(t, storetest.Postgres(t), "userinfo")
	first := w.start()
	path := "/proposals/" + w.propose(email).ID
	v := w.oidcVisitor("Ann@Example.com")
	w.wantText("the page", v.get(oidcPublic+path).body, `href="/oidc/start?next=`+url.QueryEscape(path)+`"`)
	back := v.atIssuer(v.leave(path))

	w.start()
	if landing := v.get(back).header.Get("Location"); landing != path {
		w.Fatalf("landed on %q, want %q", landing, path)
	}
	w.use(first)
	w.wantText("the page", v.get(oidcPublic+path).body, "dana@example.com", "<bdi>ann</bdi>")
	if entry := w.wantAudit("", "policy_published", "signed_in:oidc")[1]; entry.By != "ann" {
		w.Errorf("the sign-in was audited as %+v", entry)
	}
}

func TestOIDCAdmitsOnlyAVerifiedMemberOnTheirOwnTrip(t *testing.T) {
	t.Parallel()
	for _, variant := range []string{"userinfo", "token"} {
		t.Run(variant, func(t *testing.T) {
			w := oidcWorld(t, storetest.SQLite(t), variant)
			w.start()
			for _, refused := range [][2]string{
				{"unverified:ann@example.com", "is verified"},
				{"eve@example.com", "Nobody under people"},
				{url.QueryEscape("\u212aim@example.com"), "Nobody under people"},
				{"out@example.com", "none of the policy"},
			} {
				v := w.oidcVisitor(refused[0])
				v.staysOut(v.signIn("/"), http.StatusForbidden, refused[1])
			}
			entries := w.wantAudit("", "policy_published", "refused:unverified_email", "refused:unknown_email", "refused:unknown_email", "refused:no_authority")
			if !slices.Contains(entries[4].Codes, "oidc") || entries[4].By != "out" {
				w.Errorf("the refusal was audited as %+v", entries[4])
			}

			v := w.oidcVisitor("")
			v.staysOut(v.signIn("/"), http.StatusBadGateway)
			for parameter, status := range map[string]int{"state": http.StatusBadRequest, "nonce": http.StatusBadGateway, "code_challenge": http.StatusBadGateway} {
				v := w.oidcVisitor("ann@example.com")
				altered := regexp.MustCompile(`&`+parameter+`=.{4}`).ReplaceAllString(v.leave("/"), "&"+parameter+"=aaaa")
				v.staysOut(v.get(v.atIssuer(altered)), status)
			}
			v, other := w.oidcVisitor("ann@example.com"), w.oidcVisitor("")
			back := v.atIssuer(v.leave("/"))
			other.staysOut(other.get(back), http.StatusBadRequest)

			for next, want := range map[string]string{
				"/history?q=a%2Fb": "/history?q=a%2Fb", "//example.org": "/", "https://example.org": "/", `/\example.org`: "/", `/a/../\example.org`: "/", "/\t/example.org": "/",
			} {
				if got := w.oidcVisitor("ann@example.com").signIn(next).header.Get("Location"); got != want {
					w.Errorf("asking for %q led to %q, want %q", next, got, want)
				}
			}
			w.clock.Advance(10 * time.Minute)
			v.staysOut(v.get(back), http.StatusBadRequest, "expired")
			if strings.Contains(w.log.String(), oidcSecret) {
				w.Error("the log holds the client's secret")
			}
		})
	}
}

func (w *world) oidcFinding() string {
	for _, finding := range doctor.Examine(w.Context(), w.writeFiles()) {
		if finding.Subject == "oidc" {
			return finding.Seen + " | " + finding.Fix
		}
	}
	return ""
}

func TestOIDCIsCheckedByTheDoctor(t *testing.T) {
	t.Parallel()
	w := oidcWorld(t, storetest.SQLite(t), "token")
	w.wantText("the finding", w.oidcFinding(), "no objection to the client", oidcPublic+"/oidc/callback")
	withSettings(oidcSecret, "another-secret")(w)
	w.wantText("the finding", w.oidcFinding(), "does not accept", "| copy `client_id`")
	withSettings("/token,", "/token/,")(w)
	w.wantText("the finding", w.oidcFinding(), "`issuer` is exactly")
}

func TestOIDCOutageStopsNeitherTheStartNorChatSignIn(t *testing.T) {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(down.Close)
	onEachDatabase(t, func(w *world) {
		v := w.oidcVisitor("")
		v.staysOut(v.get(oidcPublic+"/oidc/start"), http.StatusBadGateway, "/countersign console")
		w.call("", http.MethodPost, strings.TrimPrefix(w.command(ann, "console", "works once").Links[0], oidcPublic), "")
		w.wantAudit("", "policy_published", "ticket_issued", string(store.EventSignedIn))
	}, oidcAt(down.URL))
}
