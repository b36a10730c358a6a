package mcp

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Endpoint is a server on streamable HTTP.
type Endpoint struct{ URL *url.URL }

func (e Endpoint) destination() string {
	return "mcp:" + e.URL.Scheme + "://" + e.URL.Host + "#" + fingerprint(e.URL.String())
}

func (e Endpoint) credentials() []string {
	credentials := []string{e.URL.String()}
	for _, values := range e.URL.Query() {
		credentials = append(credentials, values...)
	}
	return credentials
}

func (e Endpoint) transport(_ context.Context, headers map[string]string, _ *firstWords) sdk.Transport {
	// Go resends a request when a reused connection breaks, and after certain HTTP/2 errors.
	var http1 http.Protocols
	http1.SetHTTP1(true)
	once := &http.Transport{Proxy: http.ProxyFromEnvironment, Protocols: &http1, DisableKeepAlives: true, TLSHandshakeTimeout: time.Minute}
	return &sdk.StreamableClientTransport{Endpoint: e.URL.String(), DisableStandaloneSSE: true, HTTPClient: &http.Client{
		Transport:     sender{once, headers},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// delivery is what HTTP showed of the POST that carried an order, which the SDK's errors do not tell.
// For a child it stays empty, and so proves nothing.
type delivery struct {
	begun, failed, neverTaken atomic.Bool
	status                    atomic.Int64
}

type deliveryKey struct{}

func withDelivery(ctx context.Context) (context.Context, *delivery) {
	d := &delivery{}
	return context.WithValue(ctx, deliveryKey{}, d), d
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
	var connected atomic.Bool // nothing is written before GotConn
	request = request.Clone(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	request.GetBody = nil
	for name, value := range s.headers {
		request.Header.Set(name, value)
	}
	d, ok := request.Context().Value(deliveryKey{}).(*delivery)
	if !ok || d.begun.Swap(true) { // a later request only cancels the call, or resumes its answer
		return s.next.RoundTrip(request)
	}
	response, err := s.next.RoundTrip(request)
	if err != nil {
		d.failed.Store(true)
		d.neverTaken.Store(!connected.Load())
		return nil, err
	}
	sessionOver := response.StatusCode == http.StatusNotFound && request.Header.Get("Mcp-Session-Id") != ""
	d.status.Store(int64(response.StatusCode))
	d.failed.Store(response.StatusCode >= http.StatusMultipleChoices)
	d.neverTaken.Store(sessionOver || response.StatusCode == http.StatusTooManyRequests)
	return response, nil
}
