package executor

import (
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/store"
)

// maxRetryAfter keeps one wild header from parking a job for years.
const maxRetryAfter = time.Hour

// newSender returns a client that never sends a request twice. By default Go resends one that carries an
// Idempotency-Key when a reused connection breaks, and any at all after certain HTTP/2 errors.
func newSender(config Config) *http.Client {
	transport := newTransport(config.Timeout)
	transport.DisableKeepAlives = true
	return &http.Client{Transport: transport, CheckRedirect: keepRedirect}
}

// send makes the call. The reply is always meaningful; the error is for the log.
func (e *Executor) send(request *http.Request) (bot.Response, error) {
	request.GetBody = nil
	response, failure := e.do(e.sender, request)
	switch {
	case failure == nil:
	case failure.connected:
		return bot.Response{Outcome: store.Unknown, Detail: failure.detail}, failure.cause
	default:
		return bot.Response{Outcome: store.NotSent, Detail: failure.detail}, failure.cause
	}
	defer response.Body.Close()

	reply := bot.Response{Outcome: outcomeOf(response.StatusCode), Detail: fmt.Sprintf("HTTP %d", response.StatusCode)}
	reply.RetryAfter = min(max(e.retryAfter(response.Header.Get("Retry-After")), 0), maxRetryAfter)
	if response.StatusCode == http.StatusTooManyRequests {
		return reply, nil
	}
	body, err := readBody(response)
	if err != nil {
		reply.Detail += ", with " + err.Error()
	}
	reply.Body = body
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
