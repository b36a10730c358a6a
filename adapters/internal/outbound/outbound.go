// Package outbound is how the adapters use HTTP: what is never followed, what is never sent twice, and how
// they know that a request never left.
package outbound

import (
	"context"
	"net"
	"net/http"
	"net/http/httptrace"
	"strconv"
	"sync/atomic"
	"time"
)

const (
	// maxRetryAfter keeps one wild header from parking a job for years.
	maxRetryAfter = time.Hour
	// writeBuffer lets the largest card leave in one write.
	writeBuffer = 16 << 10
)

// Client returns a client that follows no redirect, which would take credentials to an address that nobody
// configured. A timeout of zero leaves the limit to each request's context.
func Client(transport http.RoundTripper, timeout time.Duration) *http.Client {
	return &http.Client{
		Transport: transport, Timeout: timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// base bounds the making of a connection, which Go goes on with after a request's context has ended.
func base(timeout time.Duration) *http.Transport {
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute,
		DialContext: (&net.Dialer{Timeout: timeout}).DialContext, TLSHandshakeTimeout: timeout,
	}
}

// Pooled returns a transport for many calls to one API.
func Pooled(timeout time.Duration, idleConnections int) *http.Transport {
	transport := base(timeout)
	transport.MaxIdleConnsPerHost = idleConnections
	transport.WriteBufferSize = writeBuffer
	transport.ForceAttemptHTTP2 = true
	// Without pings, a dead HTTP/2 connection would swallow every later call.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: timeout / 2}
	return transport
}

// Limited returns a transport that makes at most that many calls to a host at once, or any number for zero.
// It speaks HTTP/1 only, so that a connection carries one call at a time.
func Limited(timeout time.Duration, calls int) *http.Transport {
	transport := base(timeout)
	transport.MaxConnsPerHost = calls
	transport.MaxIdleConnsPerHost = calls
	transport.Protocols = new(http.Protocols)
	transport.Protocols.SetHTTP1(true)
	return transport
}

// Once returns a transport that never sends a request twice. By default Go resends one that carries an
// Idempotency-Key when a reused connection breaks, and any at all after certain HTTP/2 errors.
func Once(timeout time.Duration) http.RoundTripper {
	transport := Limited(timeout, 0)
	transport.DisableKeepAlives = true
	transport.DialContext = withCutoffs(transport.DialContext)
	return once{transport}
}

type once struct{ next http.RoundTripper }

func (o once) RoundTrip(request *http.Request) (*http.Response, error) {
	unrepeatable := *request
	unrepeatable.GetBody = nil
	return o.next.RoundTrip(&unrepeatable)
}

// Watch returns a context for one request, and a function that reports whether it got a connection. If it
// did not, it provably never left.
func Watch(ctx context.Context) (_ context.Context, connected func() bool) {
	var got atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { got.Store(true) }}
	return httptrace.WithClientTrace(ctx, trace), got.Load
}

// RetryAfter returns the pause that a response asks for, or zero.
func RetryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	seconds, _ := strconv.ParseUint(value, 10, 31) // zero if it is absent or malformed
	pause := time.Duration(seconds) * time.Second
	if at, err := http.ParseTime(value); err == nil {
		pause = at.Sub(now)
	}
	return min(max(pause, 0), maxRetryAfter)
}
