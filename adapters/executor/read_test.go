package executor_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/adapters/executor"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func TestAReadIsAuthorizedFreshAndKnowsItsCredentials(t *testing.T) {
	verifier, err := webhooks.NewWebhook(secret)
	equal(t, "the secret", err, nil)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		equal(t, "method", r.Method, http.MethodGet)
		equal(t, "signature", verifier.Verify(nil, r.Header), nil)
		equal(t, "caching", r.Header.Get("Cache-Control"), "no-cache, no-store")
		_, _ = fmt.Fprintf(w, `{"seen":%q}`, r.Header.Get("Authorization"))
	})
	reply, err := executor.New(configFor(s.URL)).Read(t.Context(), policy.Query{Path: "/orders/1"})
	equal(t, "reading", err, nil)
	equal(t, "body", string(reply.Credentials.JSON(reply.Body)), `{"seen":"[secret]"}`)
}

func TestAnyStatusAnswersAReadAndNoRedirectIsFollowed(t *testing.T) {
	for _, status := range []int{200, 302, 307, 404, 429, 500} {
		s := serve(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/elsewhere", status) })
		reply, err := executor.New(configFor(s.URL)).Read(t.Context(), policy.Query{Path: "/"})
		equal(t, "reading", err, nil)
		equal(t, "status", reply.Status, status)
		equal(t, "calls", s.calls.Load(), 1)
	}
}

func TestAFailedReadSaysWhyAndQuotesNothing(t *testing.T) {
	for want, reply := range map[string]string{
		"the connection was lost":                             token + "\r\n\r\n",
		"HTTP 200, with a reply that broke off":               "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{",
		"HTTP 200, with a reply over 1 MiB that was not kept": "HTTP/1.1 200 OK\r\n\r\n" + strings.Repeat("x", 1<<20+1),
	} {
		var log strings.Builder
		config := configFor(serve(t, raw(reply)).URL + "?key=in-the-url")
		config.Log = slog.New(slog.NewTextHandler(&log, nil))
		_, err := executor.New(config).Read(t.Context(), policy.Query{Path: "/"})
		equal(t, "error", fmt.Sprint(err), want)
		if text := log.String(); strings.Contains(text, token) || strings.Contains(text, "in-the-url") {
			t.Errorf("logged: %s", text)
		}
	}
}

func TestNoReadLeavesWithoutItsCredentials(t *testing.T) {
	s := serve(t, func(http.ResponseWriter, *http.Request) {})
	config := configFor(s.URL)
	config.Secret = func() (string, error) { return "", errors.New("no such file") }
	_, err := executor.New(config).Read(t.Context(), policy.Query{Path: "/"})
	equal(t, "error", fmt.Sprint(err), "its credential could not be read")
	equal(t, "calls", s.calls.Load(), 0)
}

func TestAReadTimesOut(t *testing.T) {
	config := configFor(serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }).URL)
	config.Timeout = 300 * time.Millisecond
	_, err := executor.New(config).Read(t.Context(), policy.Query{Path: "/"})
	equal(t, "error", fmt.Sprint(err), "no answer within 300ms")
}

func TestReadsHaveALimitOfTheirOwn(t *testing.T) {
	arrived, release := make(chan struct{}), make(chan struct{})
	config := configFor(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			arrived <- struct{}{}
			<-release
		}
	}).URL)
	config.Reads = 2
	e := executor.New(config)
	var reads sync.WaitGroup
	for range config.Reads {
		reads.Go(func() { _, _ = e.Read(t.Context(), policy.Query{Path: "/slow"}) })
		<-arrived
	}

	expect(t, e.Execute(t.Context(), order), store.Accepted, "HTTP 200")
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err := e.Read(ctx, policy.Query{Path: "/"})
	equal(t, "a read over the limit", fmt.Sprint(err), "no connection")

	close(release)
	reads.Wait()
	_, err = e.Read(t.Context(), policy.Query{Path: "/"})
	equal(t, "a read within it", err, nil)
}
