package executor

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/policy"
)

const maxReply = 1 << 20

var (
	errBrokenReply = errors.New("a reply that broke off")
	errLongReply   = errors.New("a reply over 1 MiB that was not kept")
)

// callFailure is why a request got no answer.
type callFailure struct {
	connected bool   // if not, the request provably never left
	detail    string // for agents and reviewers
	cause     error  // for the log, once scrubbed: it quotes a reply that is not HTTP
}

func (e *Executor) do(via *http.Client, request *http.Request) (*http.Response, *callFailure) {
	ctx, connected := outbound.Watch(request.Context())
	response, err := via.Do(request.WithContext(ctx))
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // without the URL, which may hold a token
	}
	switch {
	case err == nil:
		return response, nil
	case !connected():
		return nil, &callFailure{detail: "no connection", cause: err}
	case errors.Is(err, context.DeadlineExceeded):
		return nil, &callFailure{connected: true, detail: "no answer within " + e.config.Timeout.String(), cause: err}
	default:
		return nil, &callFailure{connected: true, detail: "the connection was lost", cause: err}
	}
}

func readBody(response *http.Response) (jsontext.Value, error) {
	body, err := readRaw(response)
	return asJSON(body), err
}

func readRaw(response *http.Response) ([]byte, error) {
	if response.StatusCode == http.StatusSwitchingProtocols { // its body is the bare connection, which no time-out ends
		return nil, nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply+1))
	switch {
	case err != nil:
		return nil, errBrokenReply
	case len(body) > maxReply:
		return nil, errLongReply
	default:
		return body, nil
	}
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
