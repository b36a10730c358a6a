package server

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/connlimit"
)

const drainTimeout = 5 * time.Second

// endpoint is a listener and what is served on it.
type endpoint struct {
	listener net.Listener
	handler  http.Handler
}

// Serve answers on the listener until ctx ends. It then lets the calls in flight finish, and closes the database.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer s.closeUpstreams()
	defer s.policyFile.Close()
	s.Console.ServeMeasures(s.gate.Measures)
	others, err := s.listenForMetrics()
	if err != nil {
		return errors.Join(err, listener.Close(), s.store.Close(), s.unlock())
	}

	parts, ctx := errgroup.WithContext(ctx)
	// The chat links stop after the listener, so that a click that was already accepted still gets its reply.
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error {
		s.gate.Run(ctx)
		return nil
	})
	parts.Go(func() error {
		s.watchPolicy(ctx)
		return nil
	})
	for _, link := range s.links {
		parts.Go(func() error { return link.run(linked) })
	}
	for _, other := range others {
		parts.Go(func() error { return s.serveHTTP(ctx, other) })
	}
	parts.Go(func() error {
		defer unlink()
		return s.serveHTTP(ctx, endpoint{listener, s.Mux})
	})
	return errors.Join(parts.Wait(), s.store.Close(), s.unlock())
}

// serveHTTP serves until ctx ends or the listener fails. It then gives the calls in flight drainTimeout to finish.
func (s *Server) serveHTTP(ctx context.Context, at endpoint) error {
	web := &http.Server{
		Handler:           at.handler,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	closeUnusedOnShutdown(web)
	listener := connlimit.Install(web, at.listener)

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	parts.Go(func() error {
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		if web.Shutdown(draining) != nil {
			return web.Close()
		}
		return nil
	})
	return parts.Wait()
}

// closeUnusedOnShutdown keeps a shutdown from waiting for connections that a browser opened and never used.
func closeUnusedOnShutdown(web *http.Server) {
	var unused sync.Map
	web.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			unused.Store(conn, nil)
		} else {
			unused.Delete(conn)
		}
	}
	web.RegisterOnShutdown(func() {
		for conn := range unused.Range {
			_ = conn.(net.Conn).Close()
		}
	})
}
