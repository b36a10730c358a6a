package starter

import (
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/manifests"
)

// SlackLink opens Slack's form for a new app, with the manifest filled in.
func (plan) SlackLink() (string, error) {
	var manifest any // read and written again, since its comments would double the link's length
	if err := yaml.Unmarshal([]byte(manifests.SlackSocketMode), &manifest); err != nil {
		return "", err
	}
	bare, err := yaml.Marshal(manifest)
	escaped := strings.ReplaceAll(url.QueryEscape(string(bare)), "+", "%20") // a space to every decoder
	return "https://api.slack.com/apps?new_app=1&manifest_yaml=" + escaped, err
}

// DiscordLink invites the bot. Without the server's id, Discord asks which one.
func (p plan) DiscordLink() string {
	if IsPlaceholder(p.ApplicationID) {
		p.ApplicationID = "APPLICATION_ID"
	}
	if IsPlaceholder(p.GuildID) {
		p.GuildID = ""
	}
	return discord.InviteURL(p.ApplicationID, p.GuildID)
}

// Placeholders names the ids and addresses that are still to be filled in.
func (p plan) Placeholders() []string {
	var missing []string
	for _, place := range []struct{ value, where string }{
		{p.ApplicationID, "countersign.yaml: the application's id"},
		{p.GuildID, "countersign.yaml: the server's id"},
		{p.ExecutorURL, "countersign.yaml: the URL of your executor (a first card can do without)"},
		{p.Users[0], "policy.yaml: your own id"},
		{p.Channel, "policy.yaml: the channel's id"},
	} {
		if IsPlaceholder(place.value) {
			missing = append(missing, place.where)
		}
	}
	return missing
}

var plainWord = regexp.MustCompile(`^[\w./-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
