package executor_test

import (
	"io"
	"net/http"
	"net/http/httputil"
	"testing"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/adapters/executor"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func direct(call policy.HTTP) bot.Order { return bot.Order{ID: "p1", HTTP: &call} }

func TestADirectCallIsSentAsRenderedAndTheSameEachTime(t *testing.T) {
	const form = "amount=5&note=%3Cb%3E"
	verifier, err := webhooks.NewWebhook(secret)
	equal(t, "the secret", err, nil)
	sent := make(chan string, 2)
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		whole, _ := httputil.DumpRequest(r, true)
		sent <- string(whole)
		body, _ := io.ReadAll(r.Body)
		equal(t, "method", r.Method, http.MethodPatch)
		equal(t, "body", string(body), form)
		equal(t, "signature", verifier.Verify(body, r.Header), nil)
		equal(t, "host", r.Host == "other.invalid", false)
		for name, want := range map[string]string{
			"Content-Type": "application/x-www-form-urlencoded", "If-Match": `"3"`,
			"Authorization": "Bearer " + token, "Idempotency-Key": "p1",
		} {
			equal(t, name, r.Header.Get(name), want)
		}
	})
	refund := direct(policy.HTTP{Method: http.MethodPatch, Path: "/refunds", Body: form, Headers: map[string]string{
		"Content-Type": "application/x-www-form-urlencoded", "If-Match": `"3"`,
		"authorization": "the policy's", "Idempotency-Key": "the policy's", "Host": "other.invalid",
	}})
	e := executor.New(configFor(s.URL))
	expect(t, e.Execute(t.Context(), refund), store.Accepted, "HTTP 200")
	expect(t, e.Execute(t.Context(), refund), store.Accepted, "HTTP 200")
	first, second := <-sent, <-sent
	equal(t, "the second send", second, first)
}

func TestAPathGoesAfterTheExecutorsOwn(t *testing.T) {
	s := serve(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	for _, test := range []struct{ base, path, want string }{
		{"", "/orders", "/orders"},
		{"/v1/", "/orders/", "/v1/orders/"},
		{"/v1/?key=1", "", "/v1/?key=1"},
		{"/v1?key=1", "/orders", "/v1/orders?key=1"},
		{"/v1?key=1", "/orders?q=a%26b&n[]=2", "/v1/orders?key=1&q=a%26b&n[]=2"},
		{"/a%2Fb", "/..%2F%3F%23%25", "/a%2Fb/..%2F%3F%23%25"},
		{"", "/café {x}/a%2Fb?q=a b#c", "/caf%C3%A9%20%7Bx%7D/a%2Fb?q=a%20b%23c"},
		{"", "//other.invalid/x", "//other.invalid/x"},
		{"", "@other.invalid", "/@other.invalid"},
	} {
		e, want := executor.New(configFor(s.URL+test.base)), `"`+test.want+`"`
		equal(t, "sent", string(e.Execute(t.Context(), direct(policy.HTTP{Method: http.MethodPost, Path: test.path})).Body), want)
		reply, err := e.Read(t.Context(), policy.Query{Path: test.path})
		equal(t, "reading", err, nil)
		equal(t, "read", string(reply.Body), want)
	}
}

func TestACallWithNoBodyIsNeverReplayed(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodDelete} {
		t.Run(method, func(t *testing.T) {
			s := serve(t, func(_ http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/drop" {
					panic(http.ErrAbortHandler)
				}
			})
			e := executor.New(configFor(s.URL))
			_, err := e.Read(t.Context(), policy.Query{Path: "/"}) // it leaves a connection open, on which Go would replay
			equal(t, "reading", err, nil)
			expect(t, e.Execute(t.Context(), direct(policy.HTTP{Method: method, Path: "/"})), store.Accepted, "HTTP 200")
			expect(t, e.Execute(t.Context(), direct(policy.HTTP{Method: method, Path: "/drop"})), store.Unknown, "the connection was lost")
			equal(t, "calls", s.calls.Load(), 3)
		})
	}
}
