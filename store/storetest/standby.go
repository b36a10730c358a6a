package storetest

import (
	"strconv"
	"testing"
	"time"
)

// Standby is a server that follows another by asynchronous replication.
type Standby struct {
	*Server
	primary *Server
}

// Standby starts a standby of the server. It is removed when the test ends.
func (s *Server) Standby(tb testing.TB) *Standby {
	tb.Helper()
	follower, err := newServer()
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(follower.remove)
	err = follower.run("pg_basebackup", "--host=127.0.0.1", "--port="+strconv.Itoa(s.listen.Port),
		"--username=postgres", "--write-recovery-conf", "--checkpoint=fast", "--no-sync")
	if err == nil {
		err = follower.Start()
	}
	if err != nil {
		tb.Fatal(err)
	}
	return &Standby{follower, s}
}

// Lag waits until the standby has all that the primary has committed, and then keeps anything more from reaching it.
func (s *Standby) Lag(tb testing.TB) {
	tb.Helper()
	written := s.primary.Database.Count(tb, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint")
	await(tb, "the standby to catch up", func() bool {
		return s.Database.Count(tb, "SELECT (pg_last_wal_replay_lsn() - '0/0')::bigint") >= written
	})
	s.Database.Exec(tb, "ALTER SYSTEM SET primary_conninfo = ''")
	s.Database.Exec(tb, "SELECT pg_reload_conf()")
	await(tb, "replication to stop", func() bool {
		return s.Database.Count(tb, "SELECT count(*) FROM pg_stat_wal_receiver") == 0
	})
}

// Promote returns once the standby takes writes. [Proxy.Redirect] then brings clients to it.
func (s *Standby) Promote(tb testing.TB) {
	tb.Helper()
	if err := s.run("pg_ctl", "--wait", "promote"); err != nil {
		tb.Fatal(err)
	}
}

// await polls another process, for a minute at most.
func await(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}
