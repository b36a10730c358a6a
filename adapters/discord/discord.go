// Package discord shows cards in Discord and hands back what people do there. It translates and never decides.
//
// Cards leave through the REST API. Clicks and commands arrive as signed HTTP requests ([Adapter.Handler])
// or over the Gateway ([Adapter.Run]), and both take the same path from there.
package discord

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/chatkit"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/bot/recent"
)

const (
	defaultAPIURL = "https://discord.com/api/v10"
	// defaultMaxSilence outlasts the 41 seconds between two heartbeats, each of which Discord acknowledges.
	defaultMaxSilence = time.Minute
)

// Config says how to reach one Discord application in one server.
type Config struct {
	// BotToken is read at each use, so that it can be rotated.
	BotToken               func() (string, error)
	ApplicationID, GuildID string
	// PublicKey verifies interactions that arrive over HTTP. Nil means that they arrive over the Gateway.
	PublicKey ed25519.PublicKey
	// APIURL is the base of the REST API. Empty means Discord's own.
	APIURL string
	// Clock dates what Discord said, and times its rate limits and the long waits that protect the token.
	// Signatures, time-outs and short pauses run on real time, as the network does.
	Clock clockwork.Clock
	Log   *slog.Logger
	// MaxSilence is how long the Gateway may acknowledge no heartbeat before it is replaced. Zero means a minute.
	MaxSilence time.Duration
}

// Gate answers what people do. Each method returns within [bot.AnswerWithin], once whatever it recorded is on disk.
type Gate interface {
	// AnswerOnce calls handle on one replica only, and returns false on the others.
	AnswerOnce(ctx context.Context, in bot.Interaction, handle func(context.Context) bot.Answer) (bot.Answer, bool)
	Click(ctx context.Context, c bot.Click) bot.Answer
	Command(ctx context.Context, c bot.Command) bot.Answer
	// Suggest offers values for the option that someone is typing.
	Suggest(ctx context.Context, c bot.Command, focused command.Param) []card.Choice
}

// Adapter is the application as installed in one server. It is safe for concurrent use.
type Adapter struct {
	applicationID, guildID string
	publicKey              ed25519.PublicKey
	clock                  clockwork.Clock
	log                    *slog.Logger

	api           *restAPI
	gateway       *gateway // nil if interactions arrive over HTTP
	history       *chatkit.History
	conversations chatkit.Conversations
	members       *recent.Answers[*discordgo.Member]
	registration  *condition
}

var _ bot.Chat = (*Adapter)(nil)

// New returns an adapter. It makes no call, so that the server can start while Discord is down.
func New(config Config) *Adapter {
	a := &Adapter{
		applicationID: config.ApplicationID,
		guildID:       config.GuildID,
		publicKey:     config.PublicKey,
		clock:         config.Clock,
		log:           cmp.Or(config.Log, slog.Default()),
		registration:  &condition{problem: errors.New("still registering")},
	}
	if a.clock == nil {
		a.clock = clockwork.NewRealClock()
	}
	a.api = newRESTAPI(cmp.Or(config.APIURL, defaultAPIURL), config.BotToken, a.clock)
	a.conversations.Open = a.openConversation
	a.history = chatkit.NewHistory(a.clock, a.readChannel)
	a.members = recent.New(a.clock, a.fetchMember)
	if a.publicKey == nil {
		a.gateway = &gateway{
			api:        a.api,
			clock:      a.clock,
			log:        a.log,
			maxSilence: cmp.Or(config.MaxSilence, defaultMaxSilence),
			connection: condition{problem: errors.New("still connecting")},
		}
	}
	return a
}

// Run registers the command in the server and, unless interactions arrive over HTTP, keeps the Gateway open
// and hands its interactions to gate. It outlasts every failure of Discord's. Once ctx ends, it waits for the
// answers in flight and returns nil.
func (a *Adapter) Run(ctx context.Context, gate Gate) error {
	if a.gateway == nil && len(a.publicKey) != ed25519.PublicKeySize {
		return errBadPublicKey
	}
	var work sync.WaitGroup
	defer work.Wait()

	work.Go(func() { a.register(ctx) })
	if a.gateway != nil {
		interactions := a.interactions(gate)
		a.gateway.stayConnected(ctx, func(raw []byte) {
			work.Go(func() { a.callBack(ctx, interactions, raw) })
		})
	}
	<-ctx.Done()
	return nil
}

var errBadPublicKey = errors.New(
	"no interaction can be verified: set discord.public_key to the application's 64 hex digits")

// Ready returns nil if clicks and commands can arrive, and otherwise says what is wrong. It makes no call.
func (a *Adapter) Ready() error {
	if a.gateway != nil {
		if err := a.gateway.connection.get(); err != nil {
			return fmt.Errorf("no connection to Discord's Gateway: %w", err)
		}
	}
	if err := a.registration.get(); err != nil {
		return fmt.Errorf("/%s is not registered with Discord: %w", command.Root, err)
	}
	return nil
}

// condition holds what is wrong with one part of the adapter, or nil.
type condition struct {
	mu      sync.Mutex
	problem error
}

func (c *condition) get() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.problem
}

func (c *condition) set(problem error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problem = problem
}
