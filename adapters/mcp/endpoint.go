package mcp

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// connectTimeout ends a connection attempt that goes on after its call has given up.
const connectTimeout = time.Minute

// Endpoint is a server on streamable HTTP.
type Endpoint struct{ URL *url.URL }

func (e Endpoint) destination() string {
	return "mcp:" + e.URL.Scheme + "://" + e.URL.Host + "#" + fingerprint(e.URL.String())
}

func (e Endpoint) credentials() []string { return policy.URLCredentials(e.URL) }

func (e Endpoint) transport(_ context.Context, headers map[string]string, _ *stderrPrefix) sdk.Transport {
	return &sdk.StreamableClientTransport{
		Endpoint:             e.URL.String(),
		DisableStandaloneSSE: true,
		HTTPClient:           outbound.Client(sender{outbound.Once(connectTimeout), headers}, 0),
	}
}

// delivery records what happened to the POST that carried an order, since the SDK's errors do not say.
// For a child process it records only whether the order came too late to be written.
type delivery struct {
	deadline                           bot.Deadline
	begun, failed, neverTaken, tooLate atomic.Bool
	status, retryAfter                 atomic.Int64
}

type deliveryKey struct{}

func withDelivery(ctx context.Context, deadline bot.Deadline) (context.Context, *delivery) {
	d := &delivery{deadline: deadline}
	return context.WithValue(ctx, deliveryKey{}, d), d
}

// beginDelivery returns the delivery if this is the order's own message, and otherwise nil. A later one only
// cancels the call, or resumes its answer.
func beginDelivery(ctx context.Context) *delivery {
	if d, ok := ctx.Value(deliveryKey{}).(*delivery); ok && !d.begun.Swap(true) {
		return d
	}
	return nil
}

// record takes the answer to the POST, which is nil if there was none.
func (d *delivery) record(request *http.Request, response *http.Response, connected bool) {
	if response == nil {
		d.failed.Store(true)
		d.neverTaken.Store(!connected)
		return
	}
	sessionOver := response.StatusCode == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != ""
	d.status.Store(int64(response.StatusCode))
	d.retryAfter.Store(int64(outbound.RetryAfter(response.Header, time.Now())))
	d.failed.Store(response.StatusCode >= http.StatusMultipleChoices)
	d.neverTaken.Store(sessionOver || response.StatusCode == http.StatusTooManyRequests)
}

func (d *delivery) describe() string {
	if status := d.status.Load(); status >= http.StatusMultipleChoices {
		return fmt.Sprintf("HTTP %d", status)
	}
	return "the connection was lost, or the answer was not MCP"
}

// sender adds the credentials, and fills in an order's delivery.
type sender struct {
	next    http.RoundTripper
	headers map[string]string
}

func (s sender) RoundTrip(request *http.Request) (*http.Response, error) {
	d := beginDelivery(request.Context())
	if d == nil {
		return s.send(request.Context(), request)
	}
	ctx, connected := outbound.Watch(request.Context())
	ctx, cutoff := outbound.WithCutoff(ctx, d.deadline.Passed)
	response, err := s.send(ctx, request)
	d.tooLate.Store(cutoff.Stopped())
	d.record(request, response, connected())
	return response, err
}

func (s sender) send(ctx context.Context, request *http.Request) (*http.Response, error) {
	request = request.Clone(ctx)
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	response, err := s.next.RoundTrip(request)
	if err == nil { // the SDK bounds a child's line and a streamed event, but not a plain answer
		response.Body = http.MaxBytesReader(nil, response.Body, sdk.DefaultMaxLineLength)
	}
	return response, err
}
