package client

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-json-experiment/json"
)

// maxReply is far above any proposal, and keeps an endless reply from filling the memory.
const maxReply = 256 << 20

// ErrBadReply means that what answered does not speak the API.
var ErrBadReply = errors.New("the reply is not one of Countersign's")

// Error is the server's refusal of a call.
type Error struct {
	Status int
	// Detail is written for a model: what is wrong, and what to do about it.
	Detail string
	// Field names the part of the request that is at fault, such as "on_behalf_of" or "args.amount". If there
	// are several, it is the first. It is empty if the refusal is not about a field.
	Field      string
	RetryAfter time.Duration
}

func (e *Error) Error() string { return fmt.Sprintf("%s (HTTP %d)", e.Detail, e.Status) }

type call struct {
	method, path string
	query        url.Values
	key          string
	body         any
	wait         time.Duration
	// repeatable is set if making the call twice is the same as making it once.
	repeatable bool
	retryFor   time.Duration
}

func do[T any](ctx context.Context, c *Client, request call) (T, error) {
	pauses := backoff.ExponentialBackOff{
		InitialInterval:     100 * time.Millisecond,
		RandomizationFactor: 0.3,
		Multiplier:          2,
		MaxInterval:         5 * time.Second,
	}
	var giveUp time.Time
	for {
		var value T
		err := c.try(ctx, request, &value)
		pause, safe := request.mayRetry(err)
		if !safe || c.retryFor < 0 || ctx.Err() != nil {
			return value, err
		}
		giveUp = cmp.Or(giveUp, time.Now().Add(max(c.retryFor, request.retryFor)))
		pause = max(pause, pauses.NextBackOff())
		if pause > time.Until(giveUp) {
			return value, err
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return value, errors.Join(ctx.Err(), err)
		}
	}
}

// mayRetry reports whether another try could help and can do no harm, and how long the server asked for first.
func (request call) mayRetry(err error) (after time.Duration, safe bool) {
	if refusal, ok := errors.AsType[*Error](err); ok {
		hadNoEffect := refusal.Status == http.StatusTooManyRequests ||
			(refusal.Status == http.StatusServiceUnavailable && refusal.RetryAfter > 0)
		serverFailed := refusal.Status >= http.StatusInternalServerError
		return refusal.RetryAfter, hadNoEffect || (request.repeatable && serverFailed)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
		return 0, true
	}
	return 0, request.repeatable && errors.Is(err, errNoAnswer)
}

var errNoAnswer = errors.New("no answer from Countersign")

func (c *Client) try(ctx context.Context, request call, into any) error {
	ctx, cancel := context.WithTimeout(ctx, c.timeout+request.wait)
	defer cancel()
	outgoing, err := c.encode(ctx, request)
	if err != nil {
		return err
	}
	response, err := c.http.Do(outgoing)
	if err != nil {
		return fmt.Errorf("%w at %s: %w", errNoAnswer, c.base.Host, errors.Unwrap(err))
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxReply))
	switch {
	case err != nil:
		return fmt.Errorf("%w at %s: %w", errNoAnswer, c.base.Host, err)
	case response.StatusCode == http.StatusNoContent && request.method == http.MethodDelete:
		return nil
	case response.StatusCode != http.StatusOK && response.StatusCode != http.StatusCreated:
		return refusalOf(response, body)
	case request.method == http.MethodDelete || json.Unmarshal(body, into) != nil:
		return fmt.Errorf("%w: it is not the JSON that was asked for", ErrBadReply)
	}
	return nil
}

func (c *Client) encode(ctx context.Context, request call) (_ *http.Request, err error) {
	var body []byte
	if request.body != nil {
		if body, err = json.Marshal(request.body); err != nil {
			return nil, fmt.Errorf("the request cannot be written as JSON: %w", err)
		}
	}
	relative := strings.TrimSuffix(request.path, "/")
	if path.Clean(relative) != relative { // it would lead to another call
		return nil, errors.New("that is not the id of a proposal, a batch or a session")
	}
	query := url.Values{}
	maps.Copy(query, request.query)
	if request.wait > 0 {
		query.Set("wait", request.wait.String())
	}
	address := c.base.JoinPath("v1", relative)
	address.RawQuery = query.Encode()

	outgoing, err := http.NewRequestWithContext(ctx, request.method, address.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	outgoing.Header.Set("Authorization", "Bearer "+c.token)
	outgoing.Header.Set("Content-Type", "application/json")
	if request.key != "" {
		outgoing.Header.Set("Idempotency-Key", strconv.QuoteToASCII(request.key))
	}
	return outgoing, nil
}

func refusalOf(response *http.Response, body []byte) *Error {
	var problem struct {
		Detail string `json:"detail"`
		Errors []struct {
			Location string `json:"location"`
		} `json:"errors"`
	}
	_ = json.Unmarshal(body, &problem) // a proxy's page has no detail
	seconds, _ := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	const notOurs = "Something other than Countersign answered. Do not run the action; check the address."
	refusal := &Error{
		Status:     response.StatusCode,
		Detail:     cmp.Or(problem.Detail, notOurs),
		RetryAfter: time.Duration(seconds) * time.Second,
	}
	if len(problem.Errors) > 0 {
		refusal.Field = problem.Errors[0].Location
	}
	return refusal
}
