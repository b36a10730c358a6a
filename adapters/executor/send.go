package executor

import (
	"fmt"
	"net/http"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// send makes the call. The reply is always meaningful; the error is for the log.
func (e *Executor) send(request *http.Request) (bot.Response, error) {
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
	reply.RetryAfter = outbound.RetryAfter(response.Header, e.config.Clock.Now())
	if response.StatusCode == http.StatusTooManyRequests {
		return reply, nil
	}
	body, err := readBody(response)
	if err != nil {
		reply.Detail += ", with " + err.Error()
	}
	reply.Body = body
	reply.Status = response.StatusCode
	reply.Complete = err == nil && policy.IsDecisive(response.StatusCode)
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
