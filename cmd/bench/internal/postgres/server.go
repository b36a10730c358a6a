// Package postgres provides a durable PostgreSQL and empty databases on it.
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
)

const statementTimeout = time.Minute

// Server is a PostgreSQL on which the benchmark may create databases.
type Server struct {
	Version string
	url     url.URL
}

// Connect reaches the server at rawURL, and refuses one that would acknowledge
// a commit before it is on disk.
func Connect(ctx context.Context, rawURL string) (*Server, error) {
	address, err := url.Parse(rawURL)
	if err != nil || (address.Scheme != "postgres" && address.Scheme != "postgresql") {
		return nil, errors.New("the address of PostgreSQL must be a postgres:// URL")
	}
	s := &Server{url: *address}

	const query = `SELECT split_part(current_setting('server_version'), ' ', 1),
		current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off'`
	var durable bool
	err = s.session(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query).Scan(&s.Version, &durable)
	})
	if err != nil {
		return nil, err
	}
	if !durable {
		return nil, errors.New("PostgreSQL must run with fsync and synchronous_commit on")
	}
	return s, nil
}

// CreateDatabase returns the URL of a new database, and a function that drops it.
func (s *Server) CreateDatabase(ctx context.Context) (databaseURL string, drop func() error, err error) {
	// An interrupt must not leave a database behind on someone's server.
	ctx = context.WithoutCancel(ctx)

	name := "countersign_bench_" + strings.ToLower(rand.Text())
	if err := s.exec(ctx, "CREATE DATABASE "+name); err != nil {
		return "", nil, err
	}
	address := s.url
	address.Scheme = "postgres"
	address.Path = "/" + name
	return address.String(), func() error { return s.exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)") }, nil
}

func (s *Server) exec(ctx context.Context, statement string) error {
	return s.session(ctx, func(ctx context.Context, conn *pgx.Conn) error {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return fmt.Errorf("%s: %w", statement, err)
		}
		return nil
	})
}

func (s *Server) session(ctx context.Context, use func(context.Context, *pgx.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	conn, err := pgx.Connect(ctx, s.url.String())
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	return use(ctx, conn)
}
