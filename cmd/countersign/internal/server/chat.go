package server

import (
	"context"
	"crypto/ed25519"
	"strings"

	"github.com/countersign-bot/countersign/adapters/discord"
	"github.com/countersign-bot/countersign/adapters/slack"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

// link is a chat platform's side of the server.
type link struct {
	platform policy.Platform
	run      func(context.Context) error
	ready    func() error
}

// Examiners returns the adapters that a server would run, by platform. None of them has made a call.
func Examiners(config Config) map[policy.Platform]bot.Examiner {
	examiners := map[policy.Platform]bot.Examiner{}
	if section := config.Settings.Slack; section != nil {
		examiners[policy.Slack] = config.newSlack(section)
	}
	if section := config.Settings.Discord; section != nil {
		examiners[policy.Discord] = config.newDiscord(section)
	}
	return examiners
}

func (c Config) newSlack(section *settings.Slack) *slack.Adapter {
	return slack.New(slack.Config{
		BotToken: section.BotToken.Reader(), AppToken: section.AppToken.Reader(), SigningSecret: section.SigningSecret.Reader(),
		APIURL: strings.TrimSuffix(section.APIURL.Or("https://slack.com/api"), "/") + "/",
		Clock:  c.Clock, Log: c.Log, MaxSilence: c.MaxSilence,
	})
}

func (c Config) newDiscord(section *settings.Discord) *discord.Adapter {
	return discord.New(discord.Config{
		BotToken: section.BotToken.Reader(), ApplicationID: string(section.ApplicationID), GuildID: string(section.GuildID),
		PublicKey: ed25519.PublicKey(section.PublicKey), APIURL: section.APIURL.Or(""),
		Clock: c.Clock, Log: c.Log, MaxSilence: c.MaxSilence,
	})
}

func (s *Server) connectSlack(section *settings.Slack) bot.Chat {
	adapter := s.config.newSlack(section)
	if section.SigningSecret != nil {
		s.Mux.Handle("POST /slack", adapter.Handler(s.gate.People))
	}
	run := func(ctx context.Context) error { return adapter.Run(ctx, s.gate.People) }
	s.links = append(s.links, link{policy.Slack, run, adapter.Ready})
	return adapter
}

func (s *Server) connectDiscord(section *settings.Discord) bot.Chat {
	adapter := s.config.newDiscord(section)
	if section.PublicKey != nil {
		s.Mux.Handle("POST /discord", adapter.Handler(s.gate.People))
	}
	run := func(ctx context.Context) error { return adapter.Run(ctx, s.gate.People) }
	s.links = append(s.links, link{policy.Discord, run, adapter.Ready})
	return adapter
}
