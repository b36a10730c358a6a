package slack

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
)

const (
	callTimeout = 30 * time.Second
	// idleConnections is enough for every card worker and look-up to keep its connection between calls.
	idleConnections = 256

	jsonType = "application/json; charset=utf-8"
	formType = "application/x-www-form-urlencoded"
)

// webAPI calls Slack's methods, and never retries.
type webAPI struct {
	url      string // ends in a slash
	botToken func() (string, error)
	http     *http.Client
}

func newWebAPI(base string, botToken func() (string, error)) *webAPI {
	return &webAPI{
		url:      strings.TrimSuffix(base, "/") + "/",
		botToken: botToken,
		http:     outbound.Client(outbound.Pooled(callTimeout, idleConnections), callTimeout),
	}
}

func (w *webAPI) readBotToken() (string, error) {
	token, err := w.botToken()
	if err != nil {
		return "", fmt.Errorf("%w: read slack.bot_token: %w", bot.ErrRefused, err)
	}
	return token, nil
}

// client returns slack-go's client for the current bot token.
func (w *webAPI) client() (*slack.Client, error) {
	token, err := w.readBotToken()
	if err != nil {
		return nil, err
	}
	return slack.New(token, slack.OptionAPIURL(w.url), slack.OptionHTTPClient(w.http)), nil
}

// appClient returns slack-go's client for an app-level token, which serves only Socket Mode.
func (w *webAPI) appClient(appToken string) *slack.Client {
	return slack.New("", slack.OptionAppLevelToken(appToken), slack.OptionAPIURL(w.url), slack.OptionHTTPClient(w.http))
}

// result is a reply that embeds [slack.SlackResponse].
type result interface{ Err() error }

// call serves the methods that slack-go's client does not suit. Everything else goes through [webAPI.client].
//
//   - Sending a message: slack-go writes <, > and & as six bytes each, which a card's size limit has no room
//     for, and decodes every block of the copy that Slack sends back, for each post and update of each card.
//   - Reading a channel: slack-go decodes every app's messages, and fails the whole page at one that it misreads.
//
// As in slack-go, a reply of {} is no error, so callers check for what they asked for.
func (w *webAPI) call(ctx context.Context, m method, contentType string, body io.Reader, reply result) error {
	token, err := w.readBotToken()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url+string(m), body)
	if err != nil {
		return fmt.Errorf("%w: check slack.api_url: %w", bot.ErrRefused, err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", contentType)
	return classify(m, w.exchange(request, reply))
}

func (w *webAPI) exchange(request *http.Request, reply result) error {
	body, err := w.fetch(request)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(body, reply); err != nil {
		return fmt.Errorf("read the reply: %w", err)
	}
	return reply.Err()
}

// fetch returns the body of a 200, and otherwise fails with the errors that slack-go would.
func (w *webAPI) fetch(request *http.Request) ([]byte, error) {
	response, err := w.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body) // to the end, or the connection is not reused

	switch response.StatusCode {
	case http.StatusOK:
		return body, err
	case http.StatusTooManyRequests:
		retryAfter := outbound.RetryAfter(response.Header, time.Now()) // if it is zero, classify supplies a default
		return nil, &slack.RateLimitedError{RetryAfter: retryAfter}
	default:
		return nil, slack.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
}

// atSlack reports whether the address is on one of Slack's own hosts, or on that of the Web API.
func (w *webAPI) atSlack(address string) bool {
	target, err := url.Parse(address)
	if err != nil {
		return false
	}
	if api, err := url.Parse(w.url); err == nil && target.Scheme == api.Scheme && target.Host == api.Host {
		return true
	}
	return target.Scheme == "https" &&
		(strings.HasSuffix(target.Host, ".slack.com") || strings.HasSuffix(target.Host, ".slack-gov.com"))
}
