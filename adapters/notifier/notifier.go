// Package notifier posts notices to a webhook, such as that of ntfy, a Teams workflow or a pager.
package notifier

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// Webhook implements [bot.Notifier].
type Webhook struct {
	URL *url.URL
	// Secret is nil if notices are not signed.
	Secret  func() (string, error)
	Headers map[string]func() (string, error)
	// Template is the body, with placeholders in its strings. If it is nil, the body is Countersign's own.
	Template any
	Clock    clockwork.Clock
}

// payload is the body without a template.
type payload struct {
	ID        string                `json:"id"`
	Kind      card.NotificationKind `json:"kind"`
	Title     string                `json:"title"`
	Text      string                `json:"text"`
	URL       string                `json:"url"`
	Proposals []policy.ID           `json:"proposals,omitempty"`
}

var httpClient = outbound.Client(http.DefaultTransport, 0)

// Notify implements [bot.Notifier].
func (w Webhook) Notify(ctx context.Context, _ string, message card.Notification) error {
	request, err := w.request(ctx, message)
	if err != nil {
		return err
	}
	response, err := httpClient.Do(request)
	if err != nil {
		// The URL is left out, since it may hold a token. The cause can quote a malformed reply that echoes one.
		return errors.New(w.scrubber(request.Header).Text(errors.Unwrap(err).Error()))
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection can be used again

	pause := outbound.RetryAfter(response.Header, w.Clock.Now())
	switch {
	case response.StatusCode/100 == 2:
		return nil
	case pause > 0:
		return &bot.ThrottledError{RetryAfter: pause}
	default:
		return fmt.Errorf("the receiver answered HTTP %d", response.StatusCode)
	}
}

func (w Webhook) scrubber(sent http.Header) policy.Scrubber {
	credentials := policy.URLCredentials(w.URL)
	for name := range w.Headers {
		credentials = append(credentials, policy.SettingCredentials(name, sent.Get(name))...)
	}
	return policy.NewScrubber(credentials...)
}

func (w Webhook) request(ctx context.Context, message card.Notification) (*http.Request, error) {
	body, err := w.body(message)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.URL.String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Countersign")
	for name, read := range w.Headers {
		value, err := read()
		if err != nil {
			return nil, fmt.Errorf("header %s: %w", name, err)
		}
		request.Header.Set(name, value)
	}
	if w.Secret == nil {
		return request, nil
	}
	return request, outbound.Sign(request.Header, w.Secret, message.ID, w.Clock.Now(), body)
}

func (w Webhook) body(n card.Notification) ([]byte, error) {
	var value any = payload{ID: n.ID, Kind: n.Kind, Title: n.Title, Text: n.Text, URL: n.URL, Proposals: n.Proposals}
	if w.Template != nil {
		value = fill(w.Template, fields(n))
	}
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // escapes could take a body past a receiver's limit
	err := encoder.Encode(value)
	return body.Bytes(), err
}
