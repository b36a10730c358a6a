package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"os"

	"github.com/libtnb/sqlite"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/countersign-bot/countersign/policy"
)

// Archive reads the proposals of a database that a server may be using. It creates nothing, migrates
// nothing, and holds up no writer.
type Archive struct {
	pool *sql.DB
	db   *gorm.DB
}

// OpenArchive opens a database that a server has set up.
func OpenArchive(ctx context.Context, database string) (*Archive, error) {
	dial := dialSQLiteToRead
	if IsURL(database) {
		dial = dialPostgres
	}
	pool, dialector, err := dial(database)
	if err != nil {
		return nil, fmt.Errorf("open the database: %w", err)
	}
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard, DisableAutomaticPing: true})
	if err == nil {
		err = checkReadable(ctx, pool)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open the database: %w", err), pool.Close())
	}
	return &Archive{pool, db}, nil
}

func dialSQLiteToRead(path string) (*sql.DB, gorm.Dialector, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, nil, err
	}
	pool, err := openReadOnly(path)
	return pool, sqlite.New(sqlite.Config{Conn: pool}), err
}

// checkReadable accepts an older schema, since every version has the columns that an archive reads.
func checkReadable(ctx context.Context, pool *sql.DB) error {
	newest, err := newestMigration()
	if err != nil {
		return err
	}
	version, err := schemaVersion(ctx, pool)
	if err == nil && version > newest {
		return fmt.Errorf("its schema has version %d, and this program knows up to %d", version, newest)
	}
	return err
}

// Close releases the connections.
func (a *Archive) Close() error { return a.pool.Close() }

// Proposal returns one proposal, or ErrNotFound.
func (a *Archive) Proposal(ctx context.Context, id policy.ID) (Proposal, error) {
	return oneProposal(a.db.WithContext(ctx), id)
}

// Proposals yields every proposal in order of arrival. It reads a page at a time, so that no transaction stays open.
func (a *Archive) Proposals(ctx context.Context) iter.Seq2[Proposal, error] {
	return func(yield func(Proposal, error) bool) {
		for after := int64(0); ; {
			page, err := proposals(a.db.WithContext(ctx).Where("seq > ?", after).Order("seq").Limit(pageSize))
			if err != nil {
				yield(Proposal{}, err)
				return
			}
			for _, p := range page {
				if after = p.Seq; !yield(p, nil) {
					return
				}
			}
			if len(page) < pageSize {
				return
			}
		}
	}
}
