// Package slack shows cards in Slack and hands back what people do with them. It translates and never decides.
//
// Cards leave through the Web API. Clicks and commands arrive as signed HTTP requests ([Adapter.Handler]) or
// over a Socket Mode connection ([Adapter.Run]), and both take the same path from there.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/chatkit"
	"github.com/countersign-bot/countersign/policy"
)

const (
	defaultMaxSilence = 30 * time.Second
	// longestPause is short, because Slack never resends a click that found nobody listening.
	longestPause = 5 * time.Second
)

// Config says how to reach one Slack app.
type Config struct {
	// Credentials are read at each use, so that they can be rotated. Either AppToken (Socket Mode) or
	// SigningSecret (HTTP) is nil.
	BotToken, AppToken, SigningSecret func() (string, error)
	// APIURL is the base of the Web API. Empty means Slack's own.
	APIURL string
	// Clock dates what Slack said, and times the rate limits on look-ups. Network time-outs and
	// pauses run on real time, as the network does.
	Clock clockwork.Clock
	Log   *slog.Logger
	// MaxSilence is how long a socket may go without a ping from Slack. It is replaced before twice that has
	// passed. Zero means 30 seconds.
	MaxSilence time.Duration
}

// Gate decides on clicks and commands.
type Gate interface {
	// Click returns within [bot.AnswerWithin], once whatever it recorded is on disk.
	Click(ctx context.Context, c bot.Click) bot.Answer
	// Command does the same for a use of the slash command.
	Command(ctx context.Context, c bot.Command) bot.Answer
	// Home returns what the viewer's Home tab shows.
	Home(ctx context.Context, viewer policy.Account) bot.Home
}

// Adapter is one installation of the Slack app. It is safe for concurrent use.
type Adapter struct {
	api           *webAPI
	clock         clockwork.Clock
	log           *slog.Logger
	signingSecret func() (string, error)
	link          *link // nil unless in Socket Mode
	directory     *directory
	history       *chatkit.History
	conversations chatkit.Conversations
	replies       *replies

	installation installation
	authProblem  atomic.Pointer[error]
}

var _ bot.Chat = (*Adapter)(nil)

// New returns an adapter. It makes no call, so that the server can start while Slack is down.
func New(config Config) *Adapter {
	log := cmp.Or(config.Log, slog.Default())
	clock := config.Clock
	if clock == nil {
		clock = clockwork.NewRealClock()
	}
	api := newWebAPI(cmp.Or(config.APIURL, slack.APIURL), config.BotToken)

	a := &Adapter{
		api:           api,
		clock:         clock,
		log:           log,
		signingSecret: config.SigningSecret,
		directory:     newDirectory(api, clock, log),
		replies:       newReplies(api, log),
		installation:  installation{api: api},
	}
	a.conversations.Open = a.openConversation
	a.history = chatkit.NewHistory(clock, a.readChannel)
	if config.AppToken != nil {
		a.link = newLink(api, config.AppToken, cmp.Or(config.MaxSilence, defaultMaxSilence), log)
	}
	return a
}

// Run learns which workspace the app is installed in and, in Socket Mode, keeps a connection open and hands
// its clicks to gate. It outlasts every failure of Slack's. Once ctx ends, it waits for the replies in flight
// and returns nil.
func (a *Adapter) Run(ctx context.Context, gate Gate) error {
	if a.link == nil && a.signingSecret == nil {
		return errNoTransport
	}
	defer a.replies.wait()

	a.signIn(ctx)
	if a.link != nil {
		a.link.stayConnected(ctx, a.interactions(gate))
	}
	<-ctx.Done()
	return nil
}

var errNoTransport = errors.New("no click can arrive: set slack.app_token or slack.signing_secret")

// signIn asks who we are until Slack answers or ctx ends.
func (a *Adapter) signIn(ctx context.Context) {
	for retries := chatkit.NewRetries(longestPause); ; {
		self, err := a.installation.get(ctx)
		if err == nil {
			a.log.Info("signed in to Slack", "team", self.teamID, "bot", self.botID)
			return
		}
		if ctx.Err() != nil {
			return
		}
		a.authProblem.Store(&err)
		a.log.Warn("cannot sign in to Slack; trying again", "error", err)
		chatkit.Await(ctx, retries.Due(err))
	}
}

// Ready returns nil if clicks can arrive and be checked, and otherwise says what is wrong. It makes no call.
func (a *Adapter) Ready() error {
	if _, known := a.installation.known(); !known {
		if problem := a.authProblem.Load(); problem != nil {
			return fmt.Errorf("not signed in to Slack: %w", *problem)
		}
		return errors.New("not signed in to Slack yet")
	}
	if a.link != nil {
		return a.link.ready()
	}
	_, err := a.readSigningSecret()
	return err
}

func (a *Adapter) readSigningSecret() (string, error) {
	if a.signingSecret == nil {
		return "", errors.New("slack.signing_secret is not set")
	}
	secret, err := a.signingSecret()
	if err != nil {
		return "", fmt.Errorf("read slack.signing_secret: %w", err)
	}
	return secret, nil
}
