package doctor

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

const stillPlaceholder = "is still a placeholder"

// How to find what a placeholder stands for.
var (
	findChannel = map[policy.Platform]string{
		policy.Slack:   "put the channel's id in the policy; it is at the foot of the channel's details in Slack",
		policy.Discord: `put the channel's id in the policy; in Developer Mode, its menu has "Copy Channel ID"`,
	}
	findPerson = map[policy.Platform]string{
		policy.Slack:   `put the person's id in the policy; their profile in Slack has "Copy member ID"`,
		policy.Discord: `put the person's id in the policy; in Developer Mode, their menu has "Copy User ID"`,
	}
)

// chat is one platform's part of the set-up.
type chat struct {
	platform  policy.Platform
	settings  *settings.Settings
	examiner  bot.Examiner
	inventory policy.Inventory
}

// examine never asks the platform about a placeholder, and asks it nothing while one stands for a credential.
func (c chat) examine(ctx context.Context) []bot.Finding {
	var unfilled placeholders
	if c.platform == policy.Slack {
		unfilled.inSlack(c.settings.Slack)
	} else {
		unfilled.inDiscord(c.settings.Discord)
	}
	canSignIn := len(unfilled) == 0
	c.inventory.Channels = unfilled.sift(c.inventory.Channels, findChannel[c.platform])
	c.inventory.People = unfilled.sift(c.inventory.People, findPerson[c.platform])
	if !canSignIn {
		return unfilled
	}
	return append(c.examiner.Examine(ctx, c.inventory), unfilled...)
}

// placeholders collects a fault for each value that `countersign init` could not know.
type placeholders []bot.Finding

func (p *placeholders) inSlack(section *settings.Slack) {
	p.noteCredential("slack.bot_token", section.BotToken, "the bot token (xoxb-), from the app's OAuth & Permissions")
	p.noteCredential("slack.app_token", section.AppToken, "an app-level token (xapp-) with the scope connections:write, from the app's Basic Information")
}

func (p *placeholders) inDiscord(section *settings.Discord) {
	p.noteCredential("discord.bot_token", section.BotToken, "the token from Bot > Reset Token, at https://discord.com/developers/applications")
	p.note("discord.application_id", string(section.ApplicationID), "put the Application ID in the settings; it is under the application's General Information")
	p.note("discord.guild_id", string(section.GuildID), `put the server's id in the settings; in Developer Mode, its menu has "Copy Server ID"`)
}

func (p *placeholders) note(subject, value, fix string) (noted bool) {
	if noted = starter.IsPlaceholder(value); noted {
		*p = append(*p, bot.Finding{Subject: subject, Seen: stillPlaceholder, Fix: fix})
	}
	return noted
}

func (p *placeholders) noteCredential(subject string, credential *settings.Credential, what string) {
	if credential == nil {
		return
	}
	if value, err := credential.Read(); err == nil { // the adapter reports one that cannot be read
		p.note(subject, value, "make "+credential.Source()+" hold only "+what)
	}
}

// sift notes the references that are placeholders, and returns the rest.
func (p *placeholders) sift(references []policy.Reference, fix string) (rest []policy.Reference) {
	for _, reference := range references {
		if !p.note(reference.Key, reference.ID, fix) {
			rest = append(rest, reference)
		}
	}
	return rest
}
