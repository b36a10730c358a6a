package store_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// directAndPooled runs the test on PostgreSQL itself, and behind PgBouncer in transaction mode.
func directAndPooled(t *testing.T, test func(t *testing.T, db storetest.Database)) {
	t.Parallel()
	t.Run("direct", func(t *testing.T) { t.Parallel(); test(t, storetest.Postgres(t)) })
	t.Run("pooled", func(t *testing.T) { t.Parallel(); test(t, storetest.Postgres(t).PgBouncer(t, 4)) })
}

func TestReplicasStartWriteAndReadTogetherBehindAPooler(t *testing.T) {
	db := storetest.Postgres(t).PgBouncer(t, 3)
	var replicas sync.WaitGroup
	for replica := range 4 {
		replicas.Go(func() {
			s, err := store.Open(t.Context(), string(db), storetest.Rules)
			if err != nil {
				t.Error(err)
				return
			}
			defer s.Close()
			for i := range 20 {
				id := policy.ID(fmt.Sprint(replica, "-", i))
				is(t, write(t, s, just(creation(pending(id)))), nil)
				_, err := s.Proposal(t.Context(), id)
				is(t, err, nil)
			}
		})
	}
	replicas.Wait()
	equal(t, "entries", len(audited(t, db.Open(t))), 80)
}

func TestNothingIsLeftInAPoolersSession(t *testing.T) {
	db := storetest.Postgres(t).PgBouncer(t, 1)
	const state = `SELECT hashtext(string_agg(setting, ' ' ORDER BY name)) + (SELECT count(*) FROM pg_prepared_statements)
		+ (SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()) FROM pg_settings`
	before := db.Count(t, state)

	examined(t, db)
	r := startReplica(t, db)
	r.queue()
	create(t, r.Store, pending("a"))
	load(t, r.Store, "a")
	must(t, r.ReleaseLease(t.Context()))
	equal(t, "the session's settings, statements and locks", db.Count(t, state), before)
}

func TestAReadHasThePlannersSettings(t *testing.T) {
	directAndPooled(t, func(t *testing.T, db storetest.Database) {
		s := db.Open(t)
		db.Exec(t, `DROP TABLE sessions; CREATE VIEW sessions AS
			SELECT concat(current_setting('jit'), ' ', current_setting('enable_seqscan')) AS id`)
		found, err := s.HasSession(t.Context(), "off off")
		must(t, err)
		equal(t, "found", found, true)
	})
}

func TestAWriteAndARenewalTakeTwoRoundTripsAndAReadOne(t *testing.T) {
	directAndPooled(t, func(t *testing.T, db storetest.Database) {
		proxy := db.Proxy(t)
		proxy.Delay(2 * time.Millisecond)
		r := startReplica(t, proxy.Database)
		create(t, r.Store, pending("a"))

		// The fewest of several, since the first prepares its statements, and a connection that has rested is tested.
		fewest := func(step func()) int {
			least := 100
			for range 5 {
				before := proxy.RoundTrips()
				step()
				least = min(least, proxy.RoundTrips()-before)
			}
			return least
		}
		needs := store.Needs{Proposals: []policy.ID{"a"}}
		equal(t, "a write", fewest(func() { must(t, r.Write(t.Context(), needs, editing("a", revise))) }), 2)
		equal(t, "a renewal", fewest(func() { r.renew(0) }), 2)
		equal(t, "a read", fewest(func() { load(t, r.Store, "a") }), 1)
	})
}

// succeedsInTheEnd tries again after a time-out, for a minute at most.
func succeedsInTheEnd(t *testing.T, try func(context.Context) error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for err := try(ctx); err != nil; err = try(ctx) {
		if ctx.Err() != nil {
			t.Fatalf("the lock was never freed: %v", err)
		}
	}
}

func TestAReplicaThatFallsSilentUnderTheLockHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	// The stories mostly wait, so they run all at once. The migrations' lock is one for a whole server.
	var stories sync.WaitGroup
	defer stories.Wait()
	for name, c := range map[string]struct {
		lostFrom string
		work     func(context.Context, *store.Store)
	}{
		"a batch": {"lost-proposal", func(ctx context.Context, s *store.Store) {
			_ = s.Write(ctx, store.Needs{}, func(*store.View) (store.Change, error) {
				return store.Change{Entries: []store.Entry{{}}, Jobs: []store.Job{{Proposal: "lost-proposal"}}}, nil
			})
		}},
		"a lone write": {"lost-session", func(ctx context.Context, s *store.Store) { _ = s.EndSession(ctx, "lost-session") }},
		"a migration":  {lostFrom: "CREATE TABLE tickets"},
	} {
		for _, pooled := range []bool{false, true} {
			story := func(t *testing.T) {
				db := storetest.Postgres(t)
				if c.work == nil {
					db = storetest.OwnPostgres(t).Database
				}
				if pooled {
					db = db.PgBouncer(t, 4)
				}
				proxy := db.Proxy(t)
				torn := proxy.SwallowFrom(c.lostFrom)
				var silent sync.WaitGroup
				defer silent.Wait()
				defer proxy.Cut()
				silent.Go(func() {
					if s, err := store.Open(t.Context(), string(proxy.Database), storetest.Rules); err == nil {
						c.work(t.Context(), s)
						_ = s.Close()
					}
				})
				<-torn

				succeedsInTheEnd(t, func(ctx context.Context) error {
					s, err := store.Open(ctx, string(db), storetest.Rules)
					if err != nil {
						return err
					}
					// A try that timed out just as the lock was freed may have committed.
					createOnce := func(v *store.View) (store.Change, error) {
						if _, err := v.Proposal("a"); !errors.Is(err, store.ErrNotFound) {
							return store.Change{}, err
						}
						return creation(pending("a")), nil
					}
					return errors.Join(s.Write(ctx, store.Needs{}, createOnce), s.Close())
				})
				equal(t, "entries", audited(t, db.Open(t)), []policy.ID{"a"})
			}
			stories.Go(func() { t.Run(fmt.Sprintf("%s, pooled: %t", name, pooled), story) })
		}
	}
}

func TestAnotherProgramsMigrationsAreNotOurs(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		db.Exec(t, `CREATE TABLE goose_db_version (version_id BIGINT, is_applied BOOLEAN);
			INSERT INTO goose_db_version VALUES (0, TRUE), (1, TRUE), (20240101120000, TRUE)`)
		equal(t, "version", examined(t, db).Version, 0)
		create(t, db.Open(t), pending("a"))
		equal(t, "its rows", db.Count(t, "SELECT count(*) FROM goose_db_version"), 3)
	})
}

func TestAnotherProgramsTableStopsTheStartAndNothingIsTouched(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db storetest.Database) {
		db.Exec(t, "CREATE TABLE sessions (id TEXT, expires_at BIGINT); CREATE TABLE jobs (title TEXT)")
		_, openErr := store.Open(t.Context(), string(db), storetest.Rules)
		_, examineErr := store.Examine(t.Context(), string(db))
		for _, err := range []error{openErr, examineErr} {
			if text := fmt.Sprint(err); !strings.Contains(text, "(jobs, sessions)") || !strings.Contains(text, " own") {
				t.Errorf("got %v, want both names and the fix", err)
			}
		}
		tables := "SELECT count(*) FROM sqlite_schema"
		if db.IsPostgres() {
			tables = "SELECT count(*) FROM pg_tables WHERE schemaname = current_schema()"
		}
		equal(t, "tables", db.Count(t, tables), 2)
	})
}

func TestLostCommitsStopWritesUntilOneRecoveryIsComplete(t *testing.T) {
	t.Parallel()
	for name, writtenSince := range map[string][]policy.ID{"older": nil, "forked": {"x"}, "forked and longer": {"x", "y"}} {
		t.Run(name, func(t *testing.T) {
			db := storetest.Postgres(t)
			first, second := db.Open(t), db.Open(t)
			create(t, first, pending("a"))
			create(t, first, pending("lost"))
			must(t, second.Probe(t.Context()))
			db.Exec(t, `DELETE FROM audit_entries WHERE seq = 2; UPDATE head SET (seq, hash) = (SELECT seq, hash FROM audit_entries)`)
			for _, id := range writtenSince {
				create(t, db.Open(t), pending(id))
			}
			recovering := func(s *store.Store) bool {
				underWay, err := s.BeginRecovery(t.Context())
				must(t, err)
				return underWay
			}

			is(t, write(t, first, just(creation(pending("b")))), store.ErrRolledBack)
			equal(t, "recovering", recovering(first), true)
			newcomer := db.Open(t)
			is(t, write(t, newcomer, just(creation(pending("b")))), store.ErrRolledBack)
			equal(t, "a newcomer takes it up", recovering(newcomer), true)
			done := store.Change{Entries: []store.Entry{{Event: store.EventRestored}}, Recovered: true}
			must(t, newcomer.Write(t.Context(), store.Needs{Recovery: true}, just(done)))

			equal(t, "a second witness begins another", recovering(second), false)
			create(t, first, pending("b"))
			create(t, second, pending("c"))
		})
	}
}
