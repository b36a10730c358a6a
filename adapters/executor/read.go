package executor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"

	"github.com/countersign-bot/countersign/policy"
)

// Read implements [bot.Executor]. The wait for a free connection counts towards the time-out.
func (e *Executor) Read(ctx context.Context, query policy.Query) (policy.Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, e.config.Timeout)
	defer cancel()

	// The id is new each time, so that a receiver that deduplicates never gives an old answer.
	request, credentials, err := e.request(ctx, "read_"+rand.Text(), policy.HTTP{
		Method: http.MethodGet, Path: query.Path, Headers: map[string]string{"Cache-Control": "no-cache, no-store"},
	})
	if err != nil {
		e.config.Log.Error("an executor's read could not be made", "error", err)
		return policy.Reply{}, errNoCredential
	}
	scrubber := policy.NewScrubber(credentials...)
	response, failure := e.do(e.reader, request)
	if failure != nil {
		e.config.Log.Warn("an executor gave no answer to a read", "error", scrubber.Text(failure.cause.Error()))
		return policy.Reply{}, errors.New(failure.detail)
	}
	defer response.Body.Close()

	body, err := readRaw(response)
	if errors.Is(err, errBrokenReply) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fmt.Errorf("a reply that did not end within %s", e.config.Timeout)
	}
	if err != nil {
		return policy.Reply{}, fmt.Errorf("HTTP %d, with %w", response.StatusCode, err)
	}
	return policy.Reply{Status: response.StatusCode, Body: asJSON(body), Raw: body, Credentials: scrubber}, nil
}
