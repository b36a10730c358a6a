package server

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"
)

func live(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready answers 503 with a line for each part that cannot do its job.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
	defer cancel()

	var faults []string
	if err := s.store.Ping(ctx); err != nil {
		s.config.Log.Error("the database does not answer", "error", err) // the cause names hosts and users, and anyone can ask
		faults = append(faults, "database: it does not answer")
	}
	if !s.gate.HasPolicy() {
		faults = append(faults, "policy: this replica cannot load the one in force")
	}
	for _, link := range s.links {
		if err := link.ready(); err != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", link.platform, err))
		}
	}
	if len(faults) > 0 {
		http.Error(w, strings.Join(faults, "\n"), http.StatusServiceUnavailable)
		return
	}
	live(w, r)
}
