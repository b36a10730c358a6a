package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/store"
)

func live(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

// ready answers 503 with a line for each part that cannot do its job. A load balancer asks with
// ?exclude=chat, since an outage of the platform would take every replica away, and the console with them.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	faults := s.ownFaults(r.Context())
	if r.URL.Query().Get("exclude") != "chat" {
		faults = append(faults, s.chatFaults()...)
	}
	if len(faults) > 0 {
		http.Error(w, strings.Join(faults, "\n"), http.StatusServiceUnavailable)
		return
	}
	live(w, r)
}

// ownFaults checks the database and the policy. The database's errors go only to the log, because they name
// hosts and users, and anyone can call /readyz.
func (s *Server) ownFaults(ctx context.Context) (faults []string) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := s.store.Ping(ctx); err != nil {
		s.config.Log.Error("the database does not answer", "error", err)
		faults = append(faults, "database: it does not answer")
	} else if err := s.store.Probe(ctx); err != nil {
		s.config.Log.Error("the database takes no writes", "error", err)
		faults = append(faults, "database: "+whyUnwritable(err))
	}
	if !s.gate.HasPolicy() {
		faults = append(faults, "policy: this replica cannot load the one in force")
	}
	return faults
}

func whyUnwritable(err error) string {
	switch {
	case errors.Is(err, store.ErrNewerSchema):
		return "a newer Countersign has migrated its schema, so this replica writes nothing; upgrade it"
	case errors.Is(err, store.ErrNoKey):
		return "another replica has begun to use a data key, so this one writes nothing; " +
			"restart it with the same data_key"
	case errors.Is(err, store.ErrClockSkew):
		return "its clock and this replica's are far apart, so this replica decides nothing; synchronise both"
	case errors.Is(err, store.ErrRolledBack):
		return "it has lost commits, as in a failover; " +
			"its open proposals are being ended, and the gate will then be paused"
	default:
		return "it can be read but not written; its disk may be full, or it may be read-only or locked"
	}
}

func (s *Server) chatFaults() (faults []string) {
	for _, link := range s.links {
		if err := link.ready(); err != nil {
			faults = append(faults, fmt.Sprintf("%s: %v", link.platform, err))
		}
	}
	return faults
}
