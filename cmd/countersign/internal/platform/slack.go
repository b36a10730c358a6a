package platform

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/manifests"
	"github.com/countersign-bot/countersign/policy"
)

var slackPlatform = Platform{
	Name: policy.Slack,
	New:  newSlack,

	Credentials: []Credential{{
		Key:         "bot_token",
		Description: "the bot token (xoxb-), from the app's OAuth & Permissions",
		Value:       func(s *settings.Settings) *settings.Credential { return s.Slack.BotToken },
	}, {
		Key:         "app_token",
		Description: "an app-level token (xapp-) with the scope connections:write, from the app's Basic Information",
		Value:       func(s *settings.Settings) *settings.Credential { return s.Slack.AppToken },
	}},
	SettingsComment: "With an app token, Countersign dials out to Slack (Socket Mode), and needs no public address.",
	Steps:           slackSteps,

	User: IDFormat{
		Pattern:     regexp.MustCompile(`^[UW][A-Z0-9]{2,31}$`),
		Description: `a Slack member id, such as U012AB3CD: choose "Copy member ID" in the profile`,
		Placeholder: "U" + placeholder.Word,
	},
	Channel: IDFormat{
		Pattern:     regexp.MustCompile(`^[CG][A-Z0-9]{2,31}$`),
		Description: "a Slack channel id, such as C012AB3CD: it is at the foot of the channel's details",
		Placeholder: "C" + placeholder.Word,
	},
	UserFix:    `put the person's id in the policy; their profile in Slack has "Copy member ID"`,
	ChannelFix: "put the channel's id in the policy; it is at the foot of the channel's details in Slack",
}

func newSlack(loaded *settings.Settings, options Options) Connection {
	section := loaded.Slack
	adapter := slack.New(slack.Config{
		BotToken:      section.BotToken.Reader(),
		AppToken:      section.AppToken.Reader(),
		SigningSecret: section.SigningSecret.Reader(),
		APIURL:        strings.TrimSuffix(section.APIURL.Or("https://slack.com/api"), "/") + "/",
		Clock:         options.Clock,
		Log:           options.Log,
		MaxSilence:    options.MaxSilence,
	})
	connection := Connection{
		Adapter: adapter,
		Run:     func(ctx context.Context, gate Gate) error { return adapter.Run(ctx, gate) },
	}
	if section.SigningSecret != nil {
		connection.Handler = func(gate Gate) http.Handler { return adapter.Handler(gate) }
	}
	return connection
}

const slackStepsFormat = `1. Create the Slack app with this link, and install it in your workspace:

     %s

2. Replace the contents of these two files with the app's tokens, and invite the app to a channel:

     private/slack-bot-token   OAuth & Permissions > Bot User OAuth Token (xoxb-)
     private/slack-app-token   Basic Information > App-Level Tokens (xapp-), with the scope connections:write
     In the channel, type:     /invite @countersign`

func slackSteps(map[string]string) (string, error) {
	link, err := slackAppLink()
	if err != nil {
		return "", err
	}
	return fmt.Sprintf(slackStepsFormat, link), nil
}

// slackAppLink opens Slack's form for a new app, with the manifest filled in.
func slackAppLink() (string, error) {
	var manifest any // decoded and encoded again to drop its comments, which would double the link's length
	if err := yaml.Unmarshal([]byte(manifests.SlackSocketMode), &manifest); err != nil {
		return "", err
	}
	bare, err := yaml.Marshal(manifest)
	escaped := strings.ReplaceAll(url.QueryEscape(string(bare)), "+", "%20") // not every decoder reads + as a space
	return "https://api.slack.com/apps?new_app=1&manifest_yaml=" + escaped, err
}
