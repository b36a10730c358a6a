package store

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"gorm.io/gorm"
)

const (
	// pageSize bounds the rows, or the ids, of one query.
	pageSize = 500
	// largeRow is the size in bytes above which a list leaves a row's content out, to be read by itself.
	largeRow = 16 << 10
	// pageBytes is how much ends a page, however few proposals it has.
	pageBytes = 4 << 20
)

// contents names the columns to read, of those that can be large.
type contents []string

var (
	wholeContents = contents{"progress", "terms", "intent"}
	withoutIntent = contents{"progress", "terms"}
)

// size is SQL for the bytes in the columns. Neither database reads a value to measure it.
func (c contents) size() string {
	return "octet_length(" + strings.Join(c, ") + octet_length(") + ")"
}

// columns is SQL for [contentColumns]. The large ones are empty unless the condition holds.
func (c contents) columns(condition string) string {
	columns := []string{"id, seq, agent, action, resource, state, due_at"}
	for _, name := range wholeContents {
		if slices.Contains(c, name) {
			columns = append(columns, fmt.Sprintf("CASE WHEN %s THEN %s ELSE '' END", condition, name))
		} else {
			columns = append(columns, "''")
		}
	}
	return strings.Join(columns, ", ")
}

// listedRow is a row of a list. A large one has no content until it is loaded.
type listedRow struct {
	proposalRow
	size int
}

func (r listedRow) large() bool { return r.size > largeRow }

// list runs a query of proposals, in little memory whatever their size.
func (c contents) list(query *gorm.DB) ([]listedRow, error) {
	return c.scan(query, fmt.Sprintf("%s <= %d", c.size(), largeRow))
}

// load returns a listed row with its content. A large one is read anew, and may have changed since.
func (c contents) load(db *gorm.DB, row listedRow) (proposalRow, error) {
	if !row.large() {
		return row.proposalRow, nil
	}
	found, err := c.scan(db.Session(&gorm.Session{NewDB: true}).Where("id = ?", row.ID), "1 = 1")
	if err != nil {
		return proposalRow{}, err
	}
	if len(found) == 0 {
		return proposalRow{}, ErrNotFound
	}
	return found[0].proposalRow, nil
}

func (c contents) scan(query *gorm.DB, withContent string) (found []listedRow, err error) {
	rows, err := query.Model(&proposalRow{}).Select(c.columns(withContent) + ", " + c.size()).Rows()
	if err != nil {
		return nil, unavailable(err)
	}
	defer rows.Close()
	for err == nil && rows.Next() {
		var row listedRow
		err = rows.Scan(append(row.contentFields(), &row.size)...)
		found = append(found, row)
	}
	return found, unavailable(errors.Join(err, rows.Err()))
}

// each yields the proposals that a query finds, holding one large one at a time. An error ends it.
func (k *keyring) each(query *gorm.DB, read contents) iter.Seq2[Proposal, error] {
	return func(yield func(Proposal, error) bool) {
		rows, err := read.list(query)
		if err != nil {
			yield(Proposal{}, err)
			return
		}
		for _, row := range rows {
			p, err := k.load(query, read, row)
			if !yield(p, err) || err != nil {
				return
			}
		}
	}
}

func (k *keyring) load(db *gorm.DB, read contents, listed listedRow) (Proposal, error) {
	row, err := read.load(db, listed)
	if err != nil {
		return Proposal{}, err
	}
	return k.proposal(row)
}

// Page is a stretch of a list, bounded by bytes as well as by count. A short page need not be the last.
type Page struct {
	Proposals []Proposal
	// More is set unless the list is known to end here.
	More bool
	// End is where the list of open proposals goes on.
	End Position
}

// page reads at most limit of the rows that a query finds, and stops early at pageBytes.
func (k *keyring) page(query *gorm.DB, limit int) (Page, error) {
	rows, err := wholeContents.list(query)
	if err != nil {
		return Page{}, err
	}
	var page Page
	var bytes int
	for _, row := range rows {
		if len(page.Proposals) == limit || bytes >= pageBytes {
			page.More = true
			break
		}
		p, err := k.load(query, wholeContents, row)
		if err != nil {
			return Page{}, err
		}
		page.Proposals = append(page.Proposals, p)
		page.End = row.position()
		bytes += row.size
	}
	return page, nil
}

// maxOutlineSummary is far more of a summary than any list shows.
const maxOutlineSummary = 4 << 10

// Outline returns the proposal without the parts that an agent can make large. It is for lists and counts,
// and must never be stored.
func (p Proposal) Outline() Proposal {
	if p.Drawn() { // who may take the second look depends on it
		p.WasFor = p.Requester()
	}
	p.Intent = nil
	p.intentCache = nil
	p.Claims = Claims{}
	p.Result = nil
	p.Seen = nil
	p.Wording.Readings = nil
	p.Wording.Diff = nil
	p.Wording.Links = nil
	if summary := p.Wording.Summary; len(summary) > maxOutlineSummary {
		p.Wording.Summary = strings.Clone(strings.ToValidUTF8(summary[:maxOutlineSummary], ""))
	}
	return p
}
