package server

import (
	"context"
	"fmt"
	"net"

	"github.com/countersign-bot/countersign/adapters/metrics"
)

// listenForMetrics opens metrics_listen. If that is not set, it returns no endpoint and nothing is counted.
func (s *Server) listenForMetrics() ([]endpoint, error) {
	address := s.config.Settings.MetricsListen
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics_listen: %w", err)
	}
	s.config.Log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	handler := metrics.New(metrics.Config{Measures: s.gate.Measures, Ready: s.isReady, Log: s.config.Log})
	return []endpoint{{listener, handler}}, nil
}

func (s *Server) isReady(ctx context.Context) bool {
	return len(s.ownFaults(ctx))+len(s.chatFaults()) == 0
}
