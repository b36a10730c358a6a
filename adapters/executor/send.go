package executor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	maxReply = 1 << 20
	// maxRetryAfter keeps one wild header from parking a job for years.
	maxRetryAfter = time.Hour
)

// newClient returns a client that never sends a request twice. By default Go resends one that carries an
// Idempotency-Key when a reused connection breaks, and any at all after certain HTTP/2 errors.
func newClient(timeout time.Duration) *http.Client {
	var http1 http.Protocols
	http1.SetHTTP1(true)
	return &http.Client{
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, Protocols: &http1,
			// Go goes on connecting after a request's context has ended.
			DialContext: (&net.Dialer{Timeout: timeout}).DialContext, TLSHandshakeTimeout: timeout,
		},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// send makes the call. The reply is always meaningful; the error is for the log.
func (e *Executor) send(request *http.Request) (bot.Response, error) {
	// Nothing is written before GotConn, so without it the call provably never left.
	var connected atomic.Bool
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	request.GetBody = nil

	response, err := e.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which may hold a token
	}
	switch {
	case err == nil:
	case !connected.Load():
		return bot.Response{Outcome: store.NotSent, Detail: "no connection"}, err
	case errors.Is(err, context.DeadlineExceeded):
		return bot.Response{Outcome: store.Unknown, Detail: "no answer within " + e.config.Timeout.String()}, err
	default:
		return bot.Response{Outcome: store.Unknown, Detail: "the connection was lost"}, err
	}
	defer response.Body.Close()

	reply := bot.Response{Outcome: outcomeOf(response.StatusCode), Detail: fmt.Sprintf("HTTP %d", response.StatusCode)}
	switch response.StatusCode {
	case http.StatusTooManyRequests:
		reply.RetryAfter = min(max(e.retryAfter(response.Header.Get("Retry-After")), 0), maxRetryAfter)
		return reply, nil
	case http.StatusSwitchingProtocols: // its body is the bare connection, which no time-out ends
		return reply, nil
	}
	switch body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1)); {
	case err != nil:
		reply.Detail += ", with a reply that broke off"
	case len(body) > maxReply:
		reply.Detail += ", with a reply over 1 MiB that was not kept"
	default:
		reply.Body = asJSON(body)
	}
	return reply, nil
}

func outcomeOf(status int) store.Outcome {
	switch {
	case status/100 == 2:
		return store.Accepted
	case status == http.StatusTooManyRequests:
		return store.NotSent
	case status == http.StatusRequestTimeout, status == http.StatusConflict, status == http.StatusFailedDependency:
		return store.Unknown
	case status/100 == 4:
		return store.Declined
	default:
		return store.Unknown
	}
}

func (e *Executor) retryAfter(header string) time.Duration {
	if at, err := http.ParseTime(header); err == nil {
		return e.config.Clock.Until(at)
	}
	seconds, _ := strconv.ParseUint(header, 10, 31) // absent or garbled, it is zero
	return time.Duration(seconds) * time.Second
}

// asJSON keeps a JSON body as it is, and any other as a string.
func asJSON(body []byte) jsontext.Value {
	switch {
	case len(body) == 0:
		return nil
	case policy.CheckJSON(body) == nil:
		return body
	default:
		text, _ := jsontext.AppendQuote(nil, body) // it replaces what is not UTF-8, and only reports that
		return text
	}
}
