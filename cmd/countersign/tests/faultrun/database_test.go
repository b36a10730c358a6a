//go:build linux

package faultrun

import (
	"context"
	"database/sql"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	poolSize = 20
	// stuckAfter is when a lock that a lost packet left behind is taken to be held for good.
	stuckAfter = time.Minute
)

// setUpPostgres makes three replicas. The first connects directly, and the others through one PgBouncer.
// Each has a proxy of its own.
func (r *run) setUpPostgres(binary string) {
	r.postgres = storetest.OwnPostgres(r)
	r.database = r.postgres.Database
	direct := r.database.Proxy(r)
	behindPooler := r.database.Proxy(r)
	r.toPrimary = []*storetest.Proxy{direct, behindPooler}

	pooled := behindPooler.Database.PgBouncer(r, poolSize)
	for _, proxy := range []*storetest.Proxy{direct, pooled.Proxy(r), pooled.Proxy(r)} {
		r.replicas = append(r.replicas, &replica{
			tally: r.tally, binary: binary, settings: r.writeSettings(proxy.Database), proxy: proxy, pooled: proxy != direct,
		})
	}
}

// losePackets silences a replica's connections in the middle of a write, so that its backend is left with the
// lock that all writers need, and nobody is told. New connections work again after a while.
func (r *run) losePackets(replica *replica) injection {
	return func(ctx context.Context, hold func()) bool {
		defer r.spare(ctx, replica)()
		defer replica.proxy.Restore()
		select {
		case <-replica.proxy.SwallowFrom(`"agent":"loader"`): // of an audit entry
		case <-time.After(aimFor):
			replica.proxy.SwallowFrom("nothing that a replica sends")
			return false
		}
		hold()
		replica.proxy.Restore()

		waiting, cancel := context.WithTimeout(ctx, stuckAfter)
		defer cancel()
		err := eachRow(waiting, r.database, "SELECT id FROM head FOR UPDATE", func(*sql.Rows) error { return nil })
		if err != nil && ctx.Err() == nil {
			r.breach(stuckGate, "after a lost packet, behind PgBouncer %t: %v", replica.pooled, err)
			replica.proxy.Cut()
		}
		return true
	}
}

// eachRow reads behind the gate's back. Unlike storetest's helpers, it does not fail the test if the database is away.
func eachRow(ctx context.Context, database storetest.Database, query string, scan func(*sql.Rows) error) error {
	driver := "sqlite"
	if database.IsPostgres() {
		driver = "pgx"
	}
	db, err := sql.Open(driver, string(database))
	if err != nil {
		return err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}
