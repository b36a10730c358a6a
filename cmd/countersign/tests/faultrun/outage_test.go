//go:build linux

package faultrun

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
)

// trouble is a way in which an outside service fails.
type trouble string

const (
	erring     trouble = "errors"
	throttling trouble = "429s"
	hanging    trouble = "hangs before the effect"
	stalling   trouble = "hangs after the effect"
	dropping   trouble = "replies dropped after the effect"
)

var troubles = []trouble{erring, throttling, hanging, stalling, dropping}

// service is an outside system that can have an outage.
type service struct {
	outage atomic.Pointer[outage]
	hits   atomic.Int64 // calls that met one
}

type outage struct {
	trouble trouble
	over    chan struct{}
}

func (s *service) fail(t trouble) (heal func()) {
	o := &outage{t, make(chan struct{})}
	s.outage.Store(o)
	return func() {
		s.outage.Store(nil)
		close(o.over)
	}
}

// serve answers a call by act, as far as an outage lets it. It calls taken unless the caller is told that
// nothing happened.
func (s *service) serve(w http.ResponseWriter, r *http.Request, taken func(), act func(http.ResponseWriter)) {
	o := s.outage.Load()
	if o == nil {
		taken()
		act(w)
		return
	}
	s.hits.Add(1)
	if o.trouble == throttling {
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
		return
	}
	if taken(); o.trouble == erring {
		w.WriteHeader(http.StatusInternalServerError)
		return
	}
	if o.trouble != hanging {
		act(httptest.NewRecorder())
	}
	if o.trouble != dropping {
		select {
		case <-o.over:
		case <-r.Context().Done():
		}
	}
	panic(http.ErrAbortHandler)
}
