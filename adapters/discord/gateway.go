package discord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"github.com/bwmarrin/discordgo"
	"github.com/gorilla/websocket"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/chatkit"
)

// Discord resets the token of a bot that identifies 1,000 times in a day. It does the counting, so the
// budget holds across restarts and replicas.
const (
	longestPause = 30 * time.Second

	// reservedIdentifies are never spent.
	reservedIdentifies = 200
	// scarceIdentifies is the number below which the rest are spread over what is left of the day.
	scarceIdentifies = 500
)

const (
	// fatalHold follows a failure that only an operator or the end of the day can mend.
	fatalHold = 5 * time.Minute
	// stableAfter is how long a connection must have lasted for its end not to count as one more failure in a row.
	stableAfter = time.Minute
)

// fatalCloses holds the fix for each close code after which reconnecting does not help.
var fatalCloses = map[int]string{
	4004: fixBotToken,
	4010: fixSharding,
	4011: fixSharding,
	4012: fixProtocol,
	4013: fixProtocol,
	4014: fixProtocol,
}

const (
	fixSharding = "the bot is in too many servers: give Countersign an application of its own"
	fixProtocol = "upgrade Countersign, or set discord.public_key to take interactions over HTTP"
)

// gateway keeps a connection open. discordgo's own client holds on to its first token, forfeits its session
// when a read fails, can deadlock in the handshake, and ignores both fatal close codes and the Identify budget.
type gateway struct {
	api        *restAPI
	clock      clockwork.Clock
	log        *slog.Logger
	maxSilence time.Duration
	connection condition

	session      session
	nextIdentify time.Time // none is sent earlier
}

// keep opens one connection after another until ctx ends. It calls deliver, which must not block, with each
// interaction, and never after it has returned.
func (g *gateway) keep(ctx context.Context, deliver func(raw []byte)) {
	for retries := chatkit.NewRetries(longestPause); ctx.Err() == nil; {
		began := time.Now()
		err := g.connect(ctx, deliver)
		g.connection.set(err)
		if ctx.Err() != nil {
			return
		}
		if time.Since(began) >= stableAfter {
			retries.Reset()
		}
		if hold := g.clock.Until(g.nextIdentify); hold > 0 && !g.session.resumable() {
			g.log.Error("no connection to Discord's Gateway; holding off to protect the token", "error", err, "for", hold)
			chatkit.Await(ctx, g.clock.After(hold))
		} else {
			g.log.Warn("no connection to Discord's Gateway; opening another", "error", err)
			chatkit.Await(ctx, retries.Due(err))
		}
	}
}

// connect serves one connection, and returns why there is none any more.
func (g *gateway) connect(ctx context.Context, deliver func(raw []byte)) error {
	address, err := g.address(ctx)
	if err != nil {
		return err
	}
	token, err := g.api.readBotToken()
	if err != nil {
		return err
	}
	socket, hangUp, err := dialSocket(ctx, address, g.maxSilence)
	if err != nil {
		return err
	}
	defer hangUp()

	err = g.session.serve(ctx, socket, token, listener{g.connected, deliver})
	if closed, ok := errors.AsType[*websocket.CloseError](err); ok && fatalCloses[closed.Code] != "" {
		g.session.forget()
		g.holdOff(fatalHold)
		return fmt.Errorf("%w: %s", err, fatalCloses[closed.Code])
	}
	return err
}

// address returns where to resume the session, or else where to begin one if the budget allows.
func (g *gateway) address(ctx context.Context) (string, error) {
	if g.session.resumable() {
		g.session.resumes++
		return g.session.resumeURL, nil
	}
	g.session.forget()

	var offer discordgo.GatewayBotResponse
	if err := g.api.call(ctx, "read the Identify budget", http.MethodGet, discordgo.EndpointGatewayBot, nil, &offer); err != nil {
		return "", err
	}
	left := offer.SessionStartLimit.Remaining
	untilReset := time.Duration(offer.SessionStartLimit.ResetAfter) * time.Millisecond
	if left <= reservedIdentifies {
		g.holdOff(min(untilReset, fatalHold))
		return "", fmt.Errorf("only %d Identifies are left for the next %s, and spending them would reset the token: "+
			"look for a crash loop, or for another program that uses the token", left, untilReset.Round(time.Minute))
	}
	if left < scarceIdentifies {
		g.holdOff(untilReset / time.Duration(left-reservedIdentifies))
	}
	return offer.URL, nil
}

func (g *gateway) holdOff(pause time.Duration) { g.nextIdentify = g.clock.Now().Add(pause) }

func (g *gateway) connected() {
	g.connection.set(nil)
	g.log.Info("connected to Discord's Gateway")
}
