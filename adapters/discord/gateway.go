package discord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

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
	// identifyInterval is how often Discord takes an Identify from one application, whichever replica sends it.
	identifyInterval = 5 * time.Second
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

// gateway keeps a connection open. It replaces discordgo's client (wsapi.go in v0.29.0), whose faults cannot be
// mended from outside, since it keeps the session and the socket private:
//
//   - After a failed read it closes with code 1000, which ends the session, so clicks made meanwhile are lost.
//   - It resumes at the general address, and not at the session's resume_gateway_url.
//   - It hides the close code, and reconnects for ever after one that means "stop", such as a bad token.
//   - It answers an Invalid Session with an Identify at once, and never looks at the Identify budget.
//   - Open has no deadline, and deadlocks if a Reconnect or a heartbeat's acknowledgement comes before READY.
type gateway struct {
	api        *restAPI
	clock      clockwork.Clock
	log        *slog.Logger
	maxSilence time.Duration
	connection condition

	session      session
	nextIdentify time.Time // none is sent earlier
}

// stayConnected opens one connection after another until ctx ends. It calls deliver, which must not block, with
// each interaction, and never after it has returned.
func (g *gateway) stayConnected(ctx context.Context, deliver func(raw []byte)) {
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
		switch hold := g.clock.Until(g.nextIdentify); {
		case hold > 0 && !g.session.resumable():
			g.log.Error("no connection to Discord's Gateway; holding off to protect the token",
				"error", err, "for", hold)
			chatkit.Await(ctx, g.clock.After(hold))
		case errors.Is(err, errIdentifyRefused):
			// The random part keeps replicas that started together from colliding again.
			pause := identifyInterval + rand.N(identifyInterval)
			g.log.Warn("no connection to Discord's Gateway; waiting to identify again", "error", err, "for", pause)
			chatkit.Await(ctx, g.clock.After(pause))
		default:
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

	offer, err := g.api.gatewayBot(ctx)
	if err != nil {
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
