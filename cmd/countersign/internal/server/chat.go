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

func (s *Server) connectSlack(section *settings.Slack) bot.Chat {
	adapter := slack.New(slack.Config{
		BotToken: section.BotToken.Reader(), AppToken: section.AppToken.Reader(), SigningSecret: section.SigningSecret.Reader(),
		APIURL: strings.TrimSuffix(section.APIURL.Or("https://slack.com/api"), "/") + "/",
		Clock:  s.config.Clock, Log: s.config.Log, MaxSilence: s.config.MaxSilence,
	})
	if section.SigningSecret != nil {
		s.Mux.Handle("POST /slack", adapter.Handler(s.gate.Reviews))
	}
	run := func(ctx context.Context) error { return adapter.Run(ctx, s.gate.Reviews) }
	s.links = append(s.links, link{policy.Slack, run, adapter.Ready})
	return adapter
}

func (s *Server) connectDiscord(section *settings.Discord) bot.Chat {
	adapter := discord.New(discord.Config{
		BotToken: section.BotToken.Reader(), ApplicationID: string(section.ApplicationID), GuildID: string(section.GuildID),
		PublicKey: ed25519.PublicKey(section.PublicKey), APIURL: section.APIURL.Or(""),
		Clock: s.config.Clock, Log: s.config.Log, MaxSilence: s.config.MaxSilence,
	})
	if section.PublicKey != nil {
		s.Mux.Handle("POST /discord", adapter.Handler(s.gate.Reviews))
	}
	run := func(ctx context.Context) error { return adapter.Run(ctx, s.gate.Reviews) }
	s.links = append(s.links, link{policy.Discord, run, adapter.Ready})
	return adapter
}
