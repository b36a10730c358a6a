// Package store keeps proposals, the audit chain and the outbox, on SQLite or PostgreSQL. It holds no
// business rule: what it must know about a proposal, it asks of [Rules].
//
// Every write goes through [Store.Write]. One goroutine commits whatever operations are waiting as a
// single transaction, so that they share its queries and its flush to disk. The transaction locks the
// head of the audit chain, so operations run one after another, even across replicas, and need no other
// guard against races.
package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"gorm.io/gorm"
)

var (
	// ErrNotFound means that there is no such proposal.
	ErrNotFound = errors.New("no such proposal")
	// ErrDamaged means that a stored proposal cannot be read.
	ErrDamaged = errors.New("is damaged")
	// ErrUnavailable means that the database could not be used. After a write, it may or may not have committed.
	ErrUnavailable = errors.New("the store is unavailable")
)

func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// Store is one replica's connection to the database.
type Store struct {
	connections
	database string
	rules    Rules
	replica  string
	keyring  atomic.Pointer[keyring]
	rowCache rowCache
	// byID is prepared, since every click and every wait runs it.
	byID rowQuery

	urgent, requests chan *request
	tasks            chan func()
	onCommit         atomic.Pointer[func(Commit)]
	stop             context.CancelFunc
	stopped          <-chan struct{}
	writer           sync.WaitGroup

	clock      atomic.Pointer[func() time.Time] // nil unless it is to be checked
	rolledBack chan struct{}

	probes     rate.Sometimes
	probeFault atomic.Pointer[error]

	// Only the writer goroutine touches these.
	large      []*request // each waits for a transaction of its own
	logClean   bool       // SQLite's log holds nothing that has been erased
	leased     bool       // this replica has held a lease before
	adoptsFrom time.Time  // when it may again take the jobs of replicas that seem silent
	uncertain  bool       // a commit may have added jobs that were never handed over
	seen       seenHead
	clockFault error // from the last comparison
}

// Open connects to a postgres:// URL or an SQLite file, and brings its schema up to date. It refuses a copy
// from a backup with [ErrCopy]. The first key encrypts, and the others are for reading what has yet to be
// brought under it. An SQLite file's [KeyFile] counts as the last of them.
func Open(ctx context.Context, database string, rules Rules, keys ...DataKey) (*Store, error) {
	s, err := open(ctx, database, rules)
	if err != nil {
		return nil, err
	}
	err = s.requireOriginal(ctx)
	if err == nil {
		err = s.UseKeys(ctx, keys)
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// OpenToRestore is [Open] for a database that may be a copy. The caller must go on to [Store.UseKeys], and
// must not run its jobs.
func OpenToRestore(ctx context.Context, database string, rules Rules) (*Store, error) {
	return open(ctx, database, rules)
}

// open leaves the store without keys.
func open(ctx context.Context, database string, rules Rules) (*Store, error) {
	conns, err := connect(ctx, database)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	if err := migrate(ctx, conns, rules); err != nil {
		return nil, errors.Join(fmt.Errorf("migrate the database: %w", err), conns.close())
	}
	byID, err := conns.prepare(ctx, "SELECT "+contentColumns+" FROM proposals WHERE id = $1")
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), conns.close())
	}

	running, stop := context.WithCancel(context.Background())
	s := &Store{
		connections: conns,
		database:    database,
		rules:       rules,
		replica:     rand.Text(),
		rowCache:    newRowCache(),
		byID:        byID,
		urgent:      make(chan *request),
		requests:    make(chan *request),
		tasks:       make(chan func()),
		rolledBack:  make(chan struct{}, 1),
		stop:        stop,
		stopped:     running.Done(),
		probes:      rate.Sometimes{Interval: probeEvery},
	}
	s.keyring.Store(&keyring{})
	s.OnCommit(func(Commit) {})
	s.writer.Go(s.runWriter)
	return s, nil
}

// Close finishes the transaction in hand, and disconnects.
func (s *Store) Close() error {
	s.stop()
	s.writer.Wait()
	return s.close()
}

// Ping reports whether the database answers.
func (s *Store) Ping(ctx context.Context) error {
	return unavailable(s.read(ctx).Take(&head{}).Error)
}

const (
	probeEvery   = time.Second
	probeTimeout = 2 * time.Second
)

// Probe reports whether the database takes a write. However many ask, it makes one a second at most.
func (s *Store) Probe(ctx context.Context) error {
	s.probes.Do(func() {
		// Others get this answer too, so it must not depend on the patience of whoever asked first.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), probeTimeout)
		defer cancel()
		err := s.Write(ctx, Needs{}, func(*View) (Change, error) {
			return Change{Tallies: []Tally{{Key: NewTallyKey("probes"), Count: 1}}}, nil
		})
		s.probeFault.Store(&err)
	})
	return *s.probeFault.Load()
}

func (s *Store) read(ctx context.Context) *gorm.DB { return s.reader.WithContext(ctx) }
