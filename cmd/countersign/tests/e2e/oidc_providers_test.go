package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/store/storetest"
)

func TestOIDCTakesEntrasWordForAVerifiedAddressAndNothingLess(t *testing.T) {
	t.Parallel()
	w := oidcWorld(t, storetest.SQLite(t), "scripted")
	w.start()
	const address = `"email": "ann@example.com"`
	for claims, admitted := range map[string]bool{
		address + `, "xms_edov": true`:         true,
		address + `, "xms_edov": "1"`:          true,
		address + `, "xms_edov": "True"`:       true,
		address + `, "email_verified": "true"`: true,

		address:                           false,
		address + `, "xms_edov": false`:   false,
		address + `, "xms_edov": "0"`:     false,
		address + `, "xms_edov": "false"`: false,
		address + `, "xms_edov": ""`:      false,
		address + `, "xms_edov": null`:    false,
		address + `, "xms_edov": [true]`:  false,

		address + `, "xms_edov": true, "email_verified": false`: false,
		address + `, "xms_edov": false, "email_verified": true`: false,
		// The claim vouches for the address beside it, and not for the one from UserInfo.
		`"xms_edov": true`: false,
	} {
		// Entra's UserInfo gives the address, and does not say whether it is verified.
		v := w.oidcVisitor(fmt.Sprintf(`{"id_token": {%s}, "userinfo": {%s}}`, claims, address))
		answer := v.signIn("/")
		if !admitted {
			v.staysOut(answer, http.StatusForbidden, "is verified", "xms_edov")
		} else if queue := v.get(oidcPublic + "/"); queue.status != http.StatusOK {
			w.Errorf("with %s, the sign-in got %d and the queue %d", claims, answer.status, queue.status)
		}
	}
}

// issuerAnswering starts an issuer whose token endpoint gives every request the same answer.
func issuerAnswering(t *testing.T, status int, body string) string {
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.URL.Path != "/token" {
			_, _ = fmt.Fprintf(w, `{"issuer": "http://%[1]s", "token_endpoint": "http://%[1]s/token"}`, r.Host)
			return
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(issuer.Close)
	return issuer.URL
}

func TestTheDoctorReadsEachKindOfRefusalFromAnIssuer(t *testing.T) {
	t.Parallel()
	const (
		noFault     = "/oidc/callback | "
		wrongClient = "allow that client the authorization code flow"
	)
	refusal := func(code, description string) string {
		return fmt.Sprintf(`{"error": %q, "error_description": %q}`, code, description)
	}
	for name, c := range map[string]struct {
		status       int
		body, ending string
	}{
		// These four are as Gitea 1.25 answers.
		"Gitea, all well":     {400, refusal("unauthorized_client", "client is not authorized"), noFault},
		"Gitea, wrong secret": {400, refusal("unauthorized_client", "invalid client secret"), wrongClient},
		"Gitea, wrong id":     {400, refusal("invalid_client", "cannot load client with client id: 'console'"), wrongClient},
		"Gitea, wrong address": {
			400, refusal("unauthorized_client", "unexpected redirect URI"), "/oidc/callback for the client, or correct `public_url`",
		},

		"a malformed code":        {400, refusal("invalid_request", "the code is malformed"), noFault},
		"a flow that is not open": {400, refusal("unauthorized_client", "the grant type is not allowed"), wrongClient},
		"a bare 401":              {401, "", wrongClient},
		"a proxy's 404":           {404, "", "/.well-known/openid-configuration"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, storetest.SQLite(t), oidcAt(issuerAnswering(t, c.status, c.body)))
			if finding := w.oidcFinding(); !strings.HasSuffix(finding, c.ending) {
				t.Errorf("the finding is %q, want it to end in %q", finding, c.ending)
			}
		})
	}
}
