package discord_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

var inventory = policy.Inventory{
	Channels: []policy.Reference{{Key: "channel", ID: channelID}},
	People:   []policy.Reference{{Key: "person", ID: dana}},
	Groups:   []policy.Reference{{Key: "role", ID: sreRole}},
}

func (w *world) faults() (faults []bot.Finding) {
	for _, finding := range w.Examine(w.t.Context(), inventory) {
		if finding.Fix != "" {
			faults = append(faults, finding)
		}
	}
	return faults
}

func TestExaminingASoundSetUpOnlyReads(t *testing.T) {
	w := newWorld(t)
	equal(t, "findings", w.Examine(t.Context(), inventory), []bot.Finding{
		{Subject: "discord.bot_token", Seen: "the bot countersign"},
		{Subject: "discord.application_id", Seen: "Countersign"},
		{Subject: "discord.public_key", Seen: "not set, so clicks arrive over the Gateway"},
		{Subject: "discord.guild_id", Seen: "Acme"},
		{Subject: "/countersign", Seen: "not registered yet; the server does that when it starts"},
		{Subject: "channel", Seen: "#channel-100"},
		{Subject: "person", Seen: "Dana"},
		{Subject: "role", Seen: "the role role-301"},
	})
	for _, method := range []discordtest.Method{discordtest.OpenConnection, discordtest.RegisterCommands, discordtest.PostMessage} {
		equal(t, string(method), w.fake.Calls(method), 0)
	}
}

func TestExaminingARunningServer(t *testing.T) {
	w := overHTTP(t)
	equal(t, "faults", w.faults(), nil)
	equal(t, "the command", w.Examine(t.Context(), inventory)[4].Seen, "registered")

	w.fake.UseGateway()
	equal(t, "faults without an endpoint", len(w.faults()), 1)
}

func TestExaminingSitsOutARateLimit(t *testing.T) {
	w := newWorld(t)
	w.fake.FailNext(discordtest.UserInfo, 1, discordtest.RateLimited(time.Second))
	go func() {
		if w.clock.BlockUntilContext(t.Context(), 1) == nil {
			w.clock.Advance(time.Second)
		}
	}()
	equal(t, "faults", w.faults(), nil)
}

func TestEachFaultHasItsFix(t *testing.T) {
	type spoiler = func(*world, *discord.Config)
	token := func(token string, err error) spoiler {
		return func(_ *world, c *discord.Config) { c.BotToken = func() (string, error) { return token, err } }
	}
	failing := func(method discordtest.Method, fault discordtest.Fault) spoiler {
		return func(w *world, _ *discord.Config) { w.fake.Fail(method, fault) }
	}
	danaIs := func(kind discordtest.Kind) spoiler {
		return func(w *world, _ *discord.Config) {
			w.fake.SetUsers(discordtest.User{ID: dana, Kind: kind, Roles: []string{sreRole}})
		}
	}
	for name, test := range map[string]struct {
		subject, fix string
		spoil        spoiler
	}{
		"wrong token":      {"discord.bot_token", "Bot page", token("wrong", nil)},
		"unreadable token": {"discord.bot_token", "Bot page", token("", errors.New("no such file"))},
		"outage":           {"discord.bot_token", "try again", failing(discordtest.AuthTest, discordtest.Status(http.StatusBadGateway))},
		"another application": {"discord.application_id", discordtest.ApplicationID,
			func(_ *world, c *discord.Config) { c.ApplicationID = "8" }},
		"wrong key":   {"discord.public_key", "set discord.public_key to", func(_ *world, c *discord.Config) { c.PublicKey = make([]byte, 32) }},
		"no endpoint": {"discord.public_key", "save https://", withPublicKey},
		"an endpoint and no key": {"discord.public_key", "clear that URL", func(w *world, c *discord.Config) {
			served := *c
			withPublicKey(w, &served)
			w.serve(discord.New(served))
		}},
		"not invited":     {"discord.guild_id", "guild_id=7", func(_ *world, c *discord.Config) { c.GuildID = "7" }},
		"no commands":     {"/countersign", "applications.commands", failing(discordtest.ListCommands, discordtest.ErrorCode(http.StatusForbidden, 50001))},
		"no channel":      {"channel", "copy the id", failing(discordtest.ChannelInfo, discordtest.ErrorCode(http.StatusNotFound, 10003))},
		"hidden channel":  {"channel", "View Channel", func(w *world, _ *discord.Config) { w.fake.RemoveBot(channelID) }},
		"foreign channel": {"channel", "discord.guild_id", func(w *world, _ *discord.Config) { w.fake.AddForeignChannel("7", channelID) }},
		"overwrite": {"channel", "bot Attach Files, Read Message History in",
			func(w *world, _ *discord.Config) {
				w.fake.Deny(channelID, discordtest.AttachFiles|discordtest.ReadHistory)
			}},
		"left":      {"person", "invite", danaIs(discordtest.Left)},
		"bot":       {"person", "a person's", danaIs(discordtest.Bot)},
		"pending":   {"person", "rules", danaIs(discordtest.Pending)},
		"timed out": {"person", "time-out", danaIs(discordtest.TimedOut)},
		"no role":   {"role", "Roles", func(w *world, _ *discord.Config) { w.fake.SetUsers(discordtest.User{ID: dana}) }},
	} {
		t.Run(name, func(t *testing.T) {
			faults := newWorld(t, test.spoil).faults()
			if len(faults) != 1 || faults[0].Subject != test.subject || !strings.Contains(faults[0].Fix, test.fix) {
				t.Errorf("the faults are %q, want one of %s whose fix says %q", faults, test.subject, test.fix)
			}
		})
	}
}

func TestInviteURL(t *testing.T) {
	const base, grant = "https://discord.com/oauth2/authorize?client_id=1", "&permissions=117760&scope=bot+applications.commands"
	equal(t, "any server", discord.InviteURL("1", ""), base+grant)
	equal(t, "one server", discord.InviteURL("1", "2"), base+"&guild_id=2"+grant)
}
