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

// restAPI makes calls through discordgo.
type restAPI struct {
	botToken func() (string, error)
	client   *http.Client
}

func newRESTAPI(baseURL string, botToken func() (string, error), clock clockwork.Clock) *restAPI {
	network := &transport{
		baseURL: strings.TrimSuffix(baseURL, "/") + "/",
		next:    outbound.Pooled(callTimeout, idleConnections),
		limits:  rateLimits{clock: clock, spentUntil: map[route]time.Time{}},
	}
	return &restAPI{botToken: botToken, client: outbound.Client(network, callTimeout)}
}

// session returns a Session for one use. A shared one would keep its first token, and would queue and sleep
// in its rate limiter whatever the context says.
func (r *restAPI) session(authorization string) *discordgo.Session {
	session, _ := discordgo.New(authorization) // never fails
	session.Client, session.LogLevel = r.client, logNothing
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

// call makes one request as the bot, and decodes the answer into reply unless that is nil. Most of
// discordgo's typed calls will not do: they lack the nonce, or fail on a component newer than they are.
func (r *restAPI) call(ctx context.Context, purpose, method, endpoint string, body, reply any) error {
	session, err := r.botSession()
	if err != nil {
		return err
	}
	answer, err := session.Request(method, endpoint, body, discordgo.WithContext(ctx))
	if err == nil && reply != nil {
		err = json.Unmarshal(answer, reply)
	}
	return classify(purpose, err)
}

// upload edits a message with files.
func (r *restAPI) upload(ctx context.Context, endpoint string, edit any, files []*discordgo.File) error {
	session, err := r.botSession()
	if err != nil {
		return err
	}
	contentType, body, err := discordgo.MultipartBodyWithJSON(edit, files)
	if err == nil {
		_, err = session.RequestRaw(http.MethodPatch, endpoint, contentType, body, endpoint, 0, discordgo.WithContext(ctx))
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
// It also turns each failure into a [statusError] before discordgo can resend it, sleep on it or lose its code.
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

	if pause := t.limits.pause(request); pause > 0 {
		return nil, &bot.ThrottledError{RetryAfter: pause}
	}
	response, err := t.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	t.limits.learn(request, response.Header)
	if response.StatusCode < http.StatusMultipleChoices {
		return response, nil
	}
	defer response.Body.Close()
	return nil, readStatusError(response)
}
