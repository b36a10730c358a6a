package discord

import (
	"context"
	"encoding/hex"
	"errors"
	"net/http"
	"slices"
	"strings"

	"github.com/bwmarrin/discordgo"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/chatkit"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

const fixUnanswered = "check that this machine can reach Discord, or discord.api_url if it is set, and try again"

var _ bot.Examiner = (*Adapter)(nil)

// application is the one that the bot's token belongs to.
type application struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	PublicKey   string `json:"verify_key"`
	EndpointURL string `json:"interactions_endpoint_url"`
}

// Examine checks the set-up, and then everything in the inventory. It only reads, and leaves the Gateway
// alone. It stops at a fault of the token or the server, which would fail every later check.
func (a *Adapter) Examine(ctx context.Context, inventory policy.Inventory) []bot.Finding {
	self, err := retryIfThrottled(ctx, a, func() (*discordgo.User, error) { return a.api.self(ctx) })
	if err != nil {
		return []bot.Finding{failed(err).of("discord.bot_token")}
	}
	findings := []bot.Finding{diagnosis{seen: "the bot " + self.Username}.of("discord.bot_token")}

	app, err := a.readApplication(ctx)
	if err != nil {
		return append(findings, failed(err).of("discord.application_id"))
	}
	findings = append(findings,
		a.examineOwner(app).of("discord.application_id"),
		a.examineTransport(app).of("discord.public_key"),
	)

	guild, err := a.readGuild(ctx, self.ID)
	switch code := errorCode(err); {
	case code == discordgo.ErrCodeUnknownGuild, code == discordgo.ErrCodeMissingAccess:
		absent := diagnosis{
			"the bot is not in that server",
			"check the id, and add the bot at " + InviteURL(app.ID, a.guildID),
		}
		return append(findings, absent.of("discord.guild_id"))
	case err != nil:
		return append(findings, failed(err).of("discord.guild_id"))
	}
	findings = append(findings,
		diagnosis{seen: guild.Name}.of("discord.guild_id"),
		a.examineCommand(ctx, app).of("/"+command.Root),
	)

	for _, channel := range inventory.Channels {
		findings = append(findings, a.examineChannel(ctx, guild, channel.ID).of(channel.Key))
	}
	for _, person := range inventory.People {
		findings = append(findings, a.examinePerson(ctx, person.ID).of(person.Key))
	}
	for _, role := range inventory.Groups {
		findings = append(findings, guild.examineRole(role.ID).of(role.Key))
	}
	return findings
}

func (a *Adapter) examineOwner(app application) diagnosis {
	if app.ID != a.applicationID {
		return diagnosis{
			"discord.bot_token belongs to another application, " + app.Name,
			"set discord.application_id to " + app.ID + ", or " + fixBotToken,
		}
	}
	return diagnosis{seen: app.Name}
}

// examineTransport never shows the endpoint's address, which may hold a credential.
func (a *Adapter) examineTransport(app application) diagnosis {
	switch overHTTP := app.EndpointURL != ""; {
	case a.gateway != nil && overHTTP:
		return diagnosis{
			"not set, but the application has an Interactions Endpoint URL, so no click arrives over the Gateway",
			"clear that URL on the application's General Information page, " +
				"or set discord.public_key to " + app.PublicKey,
		}
	case a.gateway != nil:
		return diagnosis{seen: "not set, so clicks arrive over the Gateway"}
	case !strings.EqualFold(hex.EncodeToString(a.publicKey), app.PublicKey):
		return diagnosis{"not the application's Public Key", "set discord.public_key to " + app.PublicKey}
	case !overHTTP:
		return diagnosis{
			"set, but the application has no Interactions Endpoint URL, so no click arrives over HTTP",
			"start the server and save https://YOUR-HOST/discord as that URL, " +
				"or remove discord.public_key to use the Gateway",
		}
	default:
		return diagnosis{seen: "the application's, and clicks arrive over HTTP"}
	}
}

func (a *Adapter) examineCommand(ctx context.Context, app application) diagnosis {
	commands, err := retryIfThrottled(ctx, a, func() (commandList, error) {
		return a.api.commands(ctx, app.ID, a.guildID)
	})
	switch {
	case errorCode(err) == discordgo.ErrCodeMissingAccess:
		return diagnosis{
			"the application may not have commands in the server",
			"add the bot again at " + InviteURL(app.ID, a.guildID),
		}
	case err != nil:
		return failed(err)
	case slices.ContainsFunc(commands, func(c *discordgo.ApplicationCommand) bool { return c.Name == command.Root }):
		return diagnosis{seen: "registered"}
	default:
		return diagnosis{seen: "not registered yet; the server does that when it starts"}
	}
}

// diagnosis is a finding without its subject.
type diagnosis struct{ seen, fix string }

func (v diagnosis) of(subject string) bot.Finding {
	return bot.Finding{Subject: subject, Seen: v.seen, Fix: v.fix}
}

// failed is the diagnosis of a check that could not be made.
func failed(err error) diagnosis {
	if refusal, ok := errors.AsType[*statusError](err); ok && refusal.fix() != "" {
		return diagnosis{"Discord answers " + refusal.answer(), refusal.fix()}
	}
	if errors.Is(err, errNoToken) {
		return diagnosis{err.Error(), fixBotToken}
	}
	return diagnosis{err.Error(), fixUnanswered}
}

func (a *Adapter) readApplication(ctx context.Context) (application, error) {
	return retryIfThrottled(ctx, a, func() (app application, err error) {
		endpoint := discordgo.EndpointApplication("@me")
		err = a.api.call(ctx, "look up the application", http.MethodGet, endpoint, nil, &app)
		return app, err
	})
}

// retryIfThrottled waits out the short rate limits that a long list of people runs into.
func retryIfThrottled[Reply any](ctx context.Context, a *Adapter, ask func() (Reply, error)) (Reply, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		reply, err := ask()
		throttled, ok := errors.AsType[*bot.ThrottledError](err)
		if !ok || attempt == attempts || throttled.RetryAfter > longestPause {
			return reply, err
		}
		chatkit.Await(ctx, a.clock.After(throttled.RetryAfter))
	}
}
