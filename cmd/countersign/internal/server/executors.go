package server

import (
	"log/slog"
	"sync"

	"github.com/countersign-bot/countersign/adapters/executor"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

func (s *Server) executors() map[policy.ExecutorName]bot.Executor {
	executors := map[policy.ExecutorName]bot.Executor{}
	for name, e := range s.config.Settings.Executors {
		log := s.config.Log.With("executor", name)
		if e.MCP != nil {
			upstream := Upstream(e, log)
			executors[name] = upstream
			s.upstreams = append(s.upstreams, upstream)
			continue
		}
		executors[name] = executor.New(executor.Config{
			URL: e.URL.String(), Secret: e.Secret.Reader(), Headers: readers(e.Headers), Credential: e.Credential,
			Timeout: e.Timeout, Concurrency: e.Concurrency, Reads: e.Reads(), Clock: s.config.Clock, Log: log,
		})
	}
	return executors
}

// Upstream returns the MCP server of an executor that has one. The caller closes it.
func Upstream(e *settings.Executor, log *slog.Logger) *mcp.Upstream {
	config := mcp.UpstreamConfig{
		Credential: e.Credential, Timeout: e.Timeout, Concurrency: e.Concurrency, Reads: e.Reads(), Log: log,
	}
	if e.MCP.URL != nil {
		config.Route = mcp.Endpoint{URL: &e.MCP.URL.URL}
		config.Secrets = readers(e.MCP.Headers)
	} else {
		config.Route = mcp.Command{Argv: e.MCP.Command, Folder: e.MCP.Folder()}
		config.Secrets = readers(e.MCP.Env)
	}
	return mcp.NewUpstream(config)
}

func readers(credentials map[string]*settings.Credential) map[string]func() (string, error) {
	read := map[string]func() (string, error){}
	for name, credential := range credentials {
		read[name] = credential.Read
	}
	return read
}

func (s *Server) closeUpstreams() {
	var closing sync.WaitGroup
	for _, upstream := range s.upstreams {
		closing.Go(upstream.Close)
	}
	closing.Wait()
}
