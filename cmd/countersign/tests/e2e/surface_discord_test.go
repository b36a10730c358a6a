package e2e

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot/command"
)

const discordChannel = "1187654321098765501"

// discordIDs holds each listed person's other account. The policy has them without quotes.
var discordIDs = map[string]string{
	ann: "1187654321098765401", bob: "1187654321098765412", cat: "1187654321098765423", fay: "1187654321098765434",
	sam: "1187654321098765445", onlooker: "1187654321098765456", commander: "1187654321098765467", kim: "1187654321098765478",
}

func withDiscord(overGateway bool) option {
	return func(w *world) {
		w.discord, w.overGateway = discordtest.Start(w.T, w.clock), overGateway
		w.discord.AddChannel(discordChannel)
		for _, id := range discordIDs {
			w.discord.SetUsers(discordtest.User{ID: id})
		}
		w.settings += fmt.Sprintf("discord:\n  bot_token: %s\n  application_id: %s\n  guild_id: %s\n  api_url: %s\n",
			discordtest.BotToken, discordtest.ApplicationID, discordtest.GuildID, w.discord.APIURL())
		if !overGateway {
			w.settings += "  public_key: " + w.discord.PublicKey() + "\n"
		}
	}
}

type discordSurface struct{ *discordtest.Server }

func onDiscord(w *world) {
	w.surface = discordSurface{w.discord}
	withPolicy("slack:"+support, "discord:"+discordChannel)(w)
}

func shownInDiscord(m discordtest.Message) shown {
	files := map[string]string{}
	for _, file := range m.Files {
		files[file.Name] = string(file.Data)
	}
	injected := slices.DeleteFunc(slices.Clone(m.Markup), func(markup string) bool { return !strings.Contains(markup, "evil") })
	return shown{m.Text, m.Buttons, slices.Concat(m.Mentions, m.Unfurls, injected), files, m}
}

func (s discordSurface) card(id string) (shown, bool) {
	return cardAmong(id, mapped(s.Messages(discordChannel), shownInDiscord))
}

func (s discordSurface) press(who string, on shown, label, token string) error {
	var options []discordtest.Option
	if token != "" {
		options = append(options, discordtest.WithValue(token))
	}
	return s.Press(discordIDs[who], on.native.(discordtest.Message), label, options...).Err
}

// submit reads the problem from a private reply, since Discord closes a form whatever the answer.
func (s discordSurface) submit(who string, values map[string]string) string {
	before := len(s.replies(who))
	if err := s.Submit(s.WaitModal(discordIDs[who]), values).Err; err != nil {
		return err.Error()
	}
	if replies := s.replies(who); len(replies) > before {
		return replies[before].text
	}
	return ""
}

func (s discordSurface) command(who, line string) error {
	typed, options := command.Parse(line), map[string]string{}
	for name, value := range typed.Args {
		if value != "" {
			options[string(name)] = value
		}
	}
	return s.Command(discordIDs[who], string(typed.Name), options).Err
}

func (s discordSurface) replies(who string) []shown {
	return mapped(s.PrivateReplies(discordIDs[who]), shownInDiscord)
}
