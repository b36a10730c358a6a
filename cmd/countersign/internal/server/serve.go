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
)

const drainTimeout = 5 * time.Second

// Serve answers on the listener until ctx ends. It then lets the calls in flight finish, and closes the database.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	web := &http.Server{
		Handler:           s.Mux,
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          slog.NewLogLogger(s.config.Log.Handler(), slog.LevelWarn),
	}
	closeUnusedOnShutdown(web)

	parts, ctx := errgroup.WithContext(ctx)
	// The platforms' links outlive the listener, so that a click that it took still gets its reply.
	linked, unlink := context.WithCancel(context.WithoutCancel(ctx))
	parts.Go(func() error { s.gate.Run(ctx); return nil })
	parts.Go(func() error { s.watchPolicy(ctx); return nil })
	for _, link := range s.links {
		parts.Go(func() error { return link.run(linked) })
	}
	parts.Go(func() error {
		if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	parts.Go(func() error {
		defer unlink()
		<-ctx.Done()
		draining, cancel := context.WithTimeout(linked, drainTimeout)
		defer cancel()
		if web.Shutdown(draining) != nil {
			return web.Close()
		}
		return nil
	})
	defer s.closeUpstreams()
	return errors.Join(parts.Wait(), s.store.Close(), s.unlock())
}

// closeUnusedOnShutdown spares a shutdown the wait for connections that browsers open ahead of need.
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
