package platform

import (
	"context"
	"crypto/ed25519"
	"fmt"
	"net/http"
	"regexp"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

var discordPlatform = Platform{
	Name: policy.Discord,
	New:  newDiscord,

	Credentials: []Credential{{
		Key:         "bot_token",
		Description: "the token from Bot > Reset Token, at https://discord.com/developers/applications",
		Value:       func(s *settings.Settings) *settings.Credential { return s.Discord.BotToken },
	}},
	IDs: []ID{{
		Key:         "application_id",
		Format:      discordID,
		Description: "the application's id",
		Usage:       "the `id` of the Discord application",
		Fix:         "put the Application ID in the settings; it is under the application's General Information",
		Value:       func(s *settings.Settings) string { return string(s.Discord.ApplicationID) },
	}, {
		Key:         "guild_id",
		Format:      discordID,
		Description: "the server's id",
		Usage:       "the `id` of the Discord server",
		Fix:         `put the server's id in the settings; in Developer Mode, its menu has "Copy Server ID"`,
		Value:       func(s *settings.Settings) string { return string(s.Discord.GuildID) },
	}},
	SettingsComment: "Countersign dials out to Discord (the Gateway), and needs no public address.",
	Steps:           discordSteps,

	User:       discordID,
	Channel:    discordID,
	UserFix:    `put the person's id in the policy; in Developer Mode, their menu has "Copy User ID"`,
	ChannelFix: `put the channel's id in the policy; in Developer Mode, its menu has "Copy Channel ID"`,
}

var discordID = IDFormat{
	Pattern:     regexp.MustCompile(`^[0-9]{17,19}$`),
	Description: `a Discord id, which has 17 to 19 digits: turn on Developer Mode, and choose "Copy ID"`,
	Placeholder: placeholder.Digits,
}

func newDiscord(loaded *settings.Settings, options Options) Connection {
	section := loaded.Discord
	adapter := discord.New(discord.Config{
		BotToken:      section.BotToken.Reader(),
		ApplicationID: string(section.ApplicationID),
		GuildID:       string(section.GuildID),
		PublicKey:     ed25519.PublicKey(section.PublicKey),
		APIURL:        section.APIURL.Or(""),
		Clock:         options.Clock,
		Log:           options.Log,
		MaxSilence:    options.MaxSilence,
	})
	connection := Connection{
		Adapter: adapter,
		Run:     func(ctx context.Context, gate Gate) error { return adapter.Run(ctx, gate) },
	}
	if section.PublicKey != nil {
		connection.Handler = func(gate Gate) http.Handler { return adapter.Handler(gate) }
	}
	return connection
}

const discordStepsFormat = `1. At https://discord.com/developers/applications, %s. Under Bot, choose
   Reset Token, and put the token in private/discord-bot-token, in place of what the file holds.

2. Invite the bot to your server%s:

     %s`

func discordSteps(ids map[string]string) (string, error) {
	guild := ids["guild_id"] // if it is empty, Discord asks which server
	if application, known := ids["application_id"]; known {
		return fmt.Sprintf(discordStepsFormat, "open your application", "", discord.InviteURL(application, guild)), nil
	}
	const fillIn = ", with the Application ID from General Information in this link"
	link := discord.InviteURL("APPLICATION_ID", guild)
	return fmt.Sprintf(discordStepsFormat, "choose New Application", fillIn, link), nil
}
