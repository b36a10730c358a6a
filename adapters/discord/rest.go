package discord

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
)

const (
	callTimeout = 20 * time.Second
	// idleConnections lets a busy channel keep the connections that the outbox uses at once.
	idleConnections = 32
	// logNothing is below discordgo's lowest level. It would write to standard error, tokens included.
	logNothing = discordgo.LogError - 1
)

var errNoToken = fmt.Errorf("%w: read discord.bot_token", bot.ErrRefused)

// restAPI makes calls through discordgo: its typed calls where they serve, and its plain requests for the rest.
type restAPI struct {
	botToken func() (string, error)
	client   *http.Client
}

func newRESTAPI(baseURL string, botToken func() (string, error), clock clockwork.Clock) *restAPI {
	network := &transport{
		baseURL: strings.TrimSuffix(baseURL, "/") + "/",
		next:    outbound.Pooled(callTimeout, idleConnections),
		limits:  rateLimits{clock: clock, allowances: map[route]allowance{}},
	}
	return &restAPI{botToken: botToken, client: outbound.Client(network, callTimeout)}
}

// session returns a Session for one use. A shared one would keep its first token, and would queue and sleep
// in its rate limiter whatever the context says.
func (r *restAPI) session(authorization string) *discordgo.Session {
	session, _ := discordgo.New(authorization) // never fails
	session.Client = r.client
	session.LogLevel = logNothing
	return session
}

func (r *restAPI) readBotToken() (string, error) {
	token, err := r.botToken()
	if err != nil {
		return "", fmt.Errorf("%w: %w", errNoToken, err)
	}
	return token, nil
}

func (r *restAPI) botSession() (*discordgo.Session, error) {
	token, err := r.readBotToken()
	if err != nil {
		return nil, err
	}
	return r.session("Bot " + token), nil
}

// request is one of discordgo's typed calls, with its arguments bound.
type request[Reply any] func(*discordgo.Session, ...discordgo.RequestOption) (Reply, error)

// send makes a typed call as the bot.
func send[Reply any](ctx context.Context, r *restAPI, purpose string, do request[Reply]) (Reply, error) {
	session, err := r.botSession()
	if err != nil {
		var none Reply
		return none, err
	}
	reply, err := do(session, discordgo.WithContext(ctx))
	return reply, classify(purpose, err)
}

// call makes a plain request as the bot, and decodes the answer into reply unless that is nil. It is for what the
// typed calls of v0.29.0 cannot do:
//
//   - A post has no nonce, so a repeat would double the card.
//   - An edit cannot clear a message's flags, so a card whose embeds were suppressed would stay blank.
//   - A page of history fails to decode if anyone's message has a component that is newer than the library.
//   - The look-up of a member panics on a reply that is not JSON, such as a proxy's.
//   - The application lacks its interactions_endpoint_url.
func (r *restAPI) call(ctx context.Context, purpose, method, endpoint string, body, reply any) error {
	answer, err := send(ctx, r, purpose, func(s *discordgo.Session, options ...requestOption) ([]byte, error) {
		return s.Request(method, endpoint, body, options...)
	})
	if err != nil || reply == nil {
		return err
	}
	return classify(purpose, json.Unmarshal(answer, reply))
}

// upload edits a message with files. The typed edit would send the empty fields of each attachment too.
func (r *restAPI) upload(ctx context.Context, endpoint string, edit any, files []*discordgo.File) error {
	session, err := r.botSession()
	if err != nil {
		return err
	}
	contentType, body, err := discordgo.MultipartBodyWithJSON(edit, files)
	if err == nil {
		withContext := discordgo.WithContext(ctx)
		_, err = session.RequestRaw(http.MethodPatch, endpoint, contentType, body, endpoint, 0, withContext)
	}
	return classify("attach files", err)
}

// respond sends an interaction's callback, for which its own token is the only credential.
func (r *restAPI) respond(ctx context.Context, to *interaction, answer callback) error {
	endpoint := discordgo.EndpointInteractionResponse(to.ID, to.Token)
	_, err := r.session("").Request(http.MethodPost, endpoint, answer, discordgo.WithContext(ctx))
	return classify("answer an interaction", err)
}

// transport sends discordgo's requests to the configured API, since its endpoints are globals and on v9.
// It also turns each failure into a [statusError] before discordgo sees it. The library would resend a post after
// a 502, sleep through a 429 whatever the context says, and put an interaction's token in its errors.
type transport struct {
	baseURL string
	next    http.RoundTripper
	limits  rateLimits
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	target, err := url.Parse(t.baseURL + strings.TrimPrefix(request.URL.String(), discordgo.EndpointAPI))
	if err != nil {
		return nil, fmt.Errorf("%w: discord.api_url is not a URL", bot.ErrRefused)
	}
	request = request.Clone(request.Context())
	request.URL, request.Host = target, target.Host

	if pause := t.limits.reserve(request); pause > 0 {
		return nil, &bot.ThrottledError{RetryAfter: pause}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		t.limits.release(request, nil)
		return nil, err
	}
	t.limits.release(request, response.Header)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, readStatusError(response)
}
