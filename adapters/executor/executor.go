// Package executor sends approved intents to a team's own service, as signed webhooks.
//
// Its one duty beyond that is to be honest: an order leaves at most once, and a reply that proves nothing
// is reported as unknown.
package executor

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jonboulle/clockwork"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config describes one executor. Credentials are read at each use.
type Config struct {
	URL         string
	Secret      func() (string, error) // nil if calls are not signed
	Headers     map[string]func() (string, error)
	Credential  string // the class that cards show
	Timeout     time.Duration
	Concurrency int
	Clock       clockwork.Clock
	Log         *slog.Logger
}

// Executor implements [bot.Executor].
type Executor struct {
	config Config
	client *http.Client
}

// New returns an executor. It makes no call.
func New(config Config) *Executor { return &Executor{config, newClient(config.Timeout)} }

// Terms implements [bot.Executor].
func (e *Executor) Terms() bot.ExecutorTerms {
	return bot.ExecutorTerms{
		Call:    policy.Call{Destination: e.config.URL, Credential: e.config.Credential},
		Timeout: e.config.Timeout, Concurrency: e.config.Concurrency,
	}
}

// Execute implements [bot.Executor].
func (e *Executor) Execute(ctx context.Context, order bot.Order) bot.Response {
	request, credentials, err := e.request(ctx, order)
	if err != nil {
		e.config.Log.Error("an executor's call could not be made", "proposal", order.ID, "error", err)
		return bot.Response{Outcome: store.NotSent, Detail: "its credential could not be read"}
	}
	scrubber := policy.NewScrubber(credentials...)
	reply, err := e.send(request)
	if err != nil { // it quotes a reply that is not HTTP
		e.config.Log.Warn("an executor gave no answer", "proposal", order.ID, "outcome", reply.Outcome, "error", scrubber.Text(err.Error()))
	}
	reply.Body = scrubber.JSON(reply.Body)
	return reply
}

type payload struct {
	Type       string             `json:"type"`
	Digest     policy.Digest      `json:"digest"`
	Intent     jsontext.Value     `json:"intent"`
	ApprovedBy []policy.Principal `json:"approved_by"`
}

// request also returns the credentials that it used, so that an echo of them can be removed.
func (e *Executor) request(ctx context.Context, order bot.Order) (*http.Request, []string, error) {
	// The intent goes out byte for byte, so that the receiver can hash it as it stands.
	body, err := json.Marshal(payload{"proposal.execute", order.Digest, jsontext.Value(order.Intent), order.ApprovedBy}, jsontext.PreserveRawStrings(true))
	if err != nil {
		return nil, nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.config.URL, bytes.NewReader(body))
	if err != nil {
		return nil, nil, err
	}

	var credentials []string
	request.Header.Set("User-Agent", "Countersign")
	for name, read := range e.config.Headers {
		value, err := read()
		if err != nil {
			return nil, nil, fmt.Errorf("header %s: %w", name, err)
		}
		request.Header.Set(name, value)
		if len(value) >= shortestCredential {
			credentials = append(credentials, value)
		}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Idempotency-Key", string(order.ID))
	if e.config.Secret == nil {
		return request, credentials, nil
	}
	signing, err := e.sign(request.Header, string(order.ID), body)
	return request, append(credentials, signing...), err
}

// shortestCredential keeps a header such as "Api-Version: 2" from masking every 2 in a reply.
const shortestCredential = 8

// sign returns the secret and the signature, since either would let an agent make the call itself.
func (e *Executor) sign(header http.Header, id string, body []byte) (credentials []string, err error) {
	secret, err := e.config.Secret()
	if err != nil {
		return nil, err
	}
	key, err := ParseSecret(secret)
	if err != nil {
		return nil, err
	}
	signer, err := webhooks.NewWebhookRaw(key)
	if err != nil {
		return nil, err
	}
	now := e.config.Clock.Now()
	signature, err := signer.Sign(id, now, body)
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return []string{base64.StdEncoding.EncodeToString(key), strings.TrimPrefix(signature, "v1,")}, err
}

// ParseSecret returns the key of a Standard Webhooks secret. The library would take one of any length.
func ParseSecret(secret string) ([]byte, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(secret, "whsec_"))
	if err != nil || len(key) < 24 {
		return nil, errors.New(`must be whsec_ and the base64 of at least 24 random bytes; make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	return key, nil
}
