package client_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

var oldSecret, newSecret, strangeSecret = secretOf("b2xk"), secretOf("bmV3"), secretOf("ZWxz")

func secretOf(quad string) string { return "whsec_" + strings.Repeat(quad, 8) }

func execution(expires time.Time) string {
	intent := fmt.Sprintf(`{"action":"refund","args":{"amount":9007199254740993},"expires_at":%q,"id":"a"}`, expires.Format(time.RFC3339))
	return fmt.Sprintf(`{"type":"proposal.execute","digest":"sha256:%x","intent":%s,"approved_by":["ann"]}`, sha256.Sum256([]byte(intent)), intent)
}

func send(t *testing.T, to http.Handler, text string, at time.Time, body string) *httptest.ResponseRecorder {
	t.Helper()
	request, response := httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), httptest.NewRecorder()
	secret, err := client.ParseSecret(text)
	if err == nil {
		_, err = secret.Sign(request.Header, "a", at, []byte(body))
	}
	if err != nil {
		t.Fatal(err)
	}
	to.ServeHTTP(response, request)
	return response
}

func newVerifier(t *testing.T) *client.Verifier {
	v, err := client.NewVerifier(newSecret, oldSecret)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

const callback = `{"type":"proposal.done","proposal":{"id":"a","state":"executed"}}`

func TestOnlyALiveApprovedOrderReachesTheExecutor(t *testing.T) {
	now, order := time.Now(), execution(time.Now().Add(time.Hour))
	executor := newVerifier(t).Orders(func(w http.ResponseWriter, _ *http.Request, o client.Order) {
		fmt.Fprint(w, o.ID, " ", string(o.Args), " ", o.ApprovedBy)
	})
	for name, test := range map[string]struct {
		secret string
		at     time.Time
		body   string
		status int
	}{
		"genuine":           {newSecret, now, order, http.StatusOK},
		"the older secret":  {oldSecret, now, order, http.StatusOK},
		"another signer":    {strangeSecret, now, order, http.StatusUnauthorized},
		"an old signature":  {newSecret, now.Add(-time.Hour), order, http.StatusUnauthorized},
		"an altered amount": {newSecret, now, strings.Replace(order, "993}", "992}", 1), http.StatusUnprocessableEntity},
		"expired":           {newSecret, now, execution(now.Add(-time.Second)), http.StatusUnprocessableEntity},
		"a callback":        {newSecret, now, callback, http.StatusUnprocessableEntity},
		"too large":         {newSecret, now, order + strings.Repeat(" ", 8<<20), http.StatusBadRequest},
	} {
		response := send(t, executor, test.secret, test.at, test.body)
		if acted := response.Body.String() == `a {"amount":9007199254740993} [ann]`; response.Code != test.status || acted != (test.status == http.StatusOK) {
			t.Errorf("%s: got %d %s", name, response.Code, response.Body)
		}
	}
}

func TestASignedCallKeepsItsBody(t *testing.T) {
	echo := newVerifier(t).Signed(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { _, _ = io.Copy(w, r.Body) }))
	if got := send(t, echo, newSecret, time.Now(), "amount=4").Body.String(); got != "amount=4" {
		t.Errorf("got %q", got)
	}
}

func TestACallbackThatCannotBeTakenAsksForAnotherTry(t *testing.T) {
	faults := []error{errors.New("busy"), nil}
	receiver := newVerifier(t).Callbacks(func(_ context.Context, p client.Proposal) (err error) {
		err, faults = faults[0], faults[1:]
		if !p.Ran() {
			t.Errorf("got %+v", p)
		}
		return err
	})
	for _, want := range []int{http.StatusInternalServerError, http.StatusOK} {
		if got := send(t, receiver, newSecret, time.Now(), callback).Code; got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestAWeakSecretIsRefused(t *testing.T) {
	for _, weak := range []string{"", "whsec_", "whsec_c2hvcnQ=", "not base64 at all, though long enough"} {
		if _, err := client.NewVerifier(weak); err == nil {
			t.Errorf("%q was taken", weak)
		}
	}
}
