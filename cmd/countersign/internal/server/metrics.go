package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/countersign-bot/countersign/adapters/metrics"
)

// listenForMetrics returns no site if the settings ask for none, and then nothing is counted.
func (s *Server) listenForMetrics() ([]site, error) {
	address := s.config.Settings.MetricsListen
	if address == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("metrics_listen: %w", err)
	}
	s.config.Log.Info("serving metrics", "url", "http://"+listener.Addr().String()+"/metrics")
	return []site{{listener, metrics.New(metrics.Config{Measures: s.gate.Measures, Ready: s.answersReady, Log: s.config.Log})}}, nil
}

// answersReady asks /readyz itself, so that the metric can never disagree with it.
func (s *Server) answersReady(ctx context.Context) bool {
	answer, request := statusOnly{http.StatusOK}, http.Request{URL: &url.URL{Path: "/readyz"}}
	s.ready(&answer, request.WithContext(ctx))
	return answer.status == http.StatusOK
}

type statusOnly struct{ status int }

func (*statusOnly) Header() http.Header            { return http.Header{} }
func (*statusOnly) Write(body []byte) (int, error) { return len(body), nil }
func (w *statusOnly) WriteHeader(status int)       { w.status = status }
