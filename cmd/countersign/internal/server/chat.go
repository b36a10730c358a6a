package server

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/policy"
)

// chatLink is the server's connection to one chat platform.
type chatLink struct {
	platform policy.Platform
	run      func(context.Context) error
	ready    func() error
}

// connectChats creates an adapter for each platform in the settings, and adds it to chats.
func (s *Server) connectChats(chats map[policy.Platform]bot.Chat) {
	people := s.gate.People
	options := platform.Options{Clock: s.config.Clock, Log: s.config.Log, MaxSilence: s.config.MaxSilence}
	for _, p := range platform.Configured(s.config.Settings) {
		connection := p.New(s.config.Settings, options)
		chats[p.Name] = connection.Adapter
		if connection.Handler != nil {
			s.Mux.Handle("POST /"+string(p.Name), connection.Handler(people))
		}
		s.links = append(s.links, chatLink{
			platform: p.Name,
			run:      func(ctx context.Context) error { return connection.Run(ctx, people) },
			ready:    connection.Adapter.Ready,
		})
	}
}
