package store

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// The events of a grant.
const (
	EventGrantOpened Event = "grant_opened"
	EventGrantEnded  Event = "grant_ended" // early; its code says why
)

// Grant is a reviewer's permission for more proposals like one that they approved. It holds nothing that an agent
// sent: its label is in the wording of that proposal.
type Grant struct {
	ID      policy.ID        `json:"id"`
	Name    policy.GrantName `json:"name"`
	Version policy.Digest    `json:"version"`
	Agent   policy.AgentName `json:"agent"`
	// Proposal is the one whose approval opened it.
	Proposal policy.ID        `json:"proposal"`
	By       policy.Reviewer  `json:"by"`
	Account  policy.Account   `json:"account"`
	Role     policy.GroupName `json:"role"`

	OpenedAt  time.Time `json:"opened_at"`
	ExpiresAt time.Time `json:"expires_at"`
	Max       int       `json:"max"`
	// Replaced is set once a newer grant has been opened in its scope.
	Replaced bool `json:"replaced,omitzero"`
	// Ended is set if it was ended early. Only that recalls the calls which it has covered.
	Ended bool `json:"ended,omitzero"`
}

// OpenAt reports whether the grant can cover one more proposal, after that many uses.
func (g Grant) OpenAt(now time.Time, uses int) bool {
	return !g.Ended && !g.Replaced && now.Before(g.ExpiresAt) && uses < g.Max
}

// GrantUses names the count of a grant's uses.
func GrantUses(grant policy.ID) TallyKey { return NewTallyKey("grant", string(grant)) }

// NewGrant is a grant to be opened. It replaces those in its scope.
type NewGrant struct {
	Grant
	Scope policy.Digest
}

// End returns the change that ends the grant early. The entry says when, why and by whom.
func (g Grant) End(entry Entry) Change {
	entry.Event = EventGrantEnded
	entry.Grant = g.ID
	entry.Agent = g.Agent
	return Change{GrantEndings: []Entry{entry}}
}

type grantRow struct {
	ID     policy.ID
	Scope  string // blinded
	Record string
}

func (grantRow) TableName() string { return "grants" }

func (k *keyring) grantScope(scope policy.Digest) string { return k.blind(scope.Hex()) }

// decodeGrants returns the latest first.
func decodeGrants(rows []grantRow) ([]Grant, error) {
	grants := make([]Grant, len(rows))
	for i, row := range rows {
		if json.Unmarshal([]byte(row.Record), &grants[i]) != nil {
			return nil, fmt.Errorf("the grant %s %w", row.ID, ErrDamaged)
		}
	}
	slices.SortFunc(grants, func(a, b Grant) int {
		return cmp.Or(b.OpenedAt.Compare(a.OpenedAt), cmp.Compare(a.ID, b.ID))
	})
	return grants, nil
}

// Grants returns all that are kept, the latest first. They are few, since people open them and they are soon pruned.
func (s *Store) Grants(ctx context.Context) ([]Grant, error) {
	var rows []grantRow
	if err := s.read(ctx).Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	return decodeGrants(rows)
}

// Grants returns all that are kept, the latest first.
func (v *View) Grants() ([]Grant, error) {
	if v.failure == nil {
		v.failure = unavailable(v.tx.send(v.selectGrants("")))
	}
	if v.failure != nil {
		return nil, v.failure
	}
	return decodeGrants(slices.Collect(maps.Values(v.grants)))
}

// GrantsIn returns those of one scope, the latest first.
func (v *View) GrantsIn(scope policy.Digest) ([]Grant, error) {
	if err := v.load(Needs{GrantScopes: []policy.Digest{scope}}); err != nil {
		return nil, err
	}
	key := v.keys.grantScope(scope)
	var rows []grantRow
	for _, row := range v.grants {
		if row.Scope == key {
			rows = append(rows, row)
		}
	}
	return decodeGrants(rows)
}

func (v *View) selectGrantsIn(scopes []string) statement {
	condition, list := v.tx.among("scope", scopes)
	return v.selectGrants(" WHERE "+condition, list)
}

func (v *View) selectGrants(where string, args ...any) statement {
	var row grantRow
	keep := func() {
		if _, known := v.grants[row.ID]; !known { // this group may have changed it
			v.grants[row.ID] = row
		}
	}
	into := []any{&row.ID, &row.Scope, &row.Record}
	return statement{sql: "SELECT id, scope, record FROM grants" + where, args: args, into: into, each: keep}
}

func (b *group) stageGrants(change Change) error {
	for _, opened := range change.Grants {
		if err := b.stageNewGrant(opened); err != nil {
			return err
		}
	}
	for _, ending := range change.GrantEndings {
		if err := b.stageGrantEnding(ending); err != nil {
			return err
		}
	}
	return nil
}

func (b *group) stageNewGrant(opened NewGrant) error {
	earlier, err := b.view.GrantsIn(opened.Scope)
	if err != nil {
		return err
	}
	scope := b.view.keys.grantScope(opened.Scope)
	for _, grant := range earlier {
		grant.Replaced = true
		if err := b.putGrant(scope, grant); err != nil {
			return err
		}
	}
	return b.putGrant(scope, opened.Grant)
}

// stageGrantEnding ends a grant once, however many rejections on one card ask for that. The operation has read it.
func (b *group) stageGrantEnding(entry Entry) error {
	row := b.view.grants[entry.Grant]
	var grant Grant
	if err := json.Unmarshal([]byte(row.Record), &grant); err != nil || grant.Ended {
		return err
	}
	grant.Ended = true
	if err := b.putGrant(row.Scope, grant); err != nil {
		return err
	}
	return b.stageEntry(entry)
}

func (b *group) putGrant(scope string, grant Grant) error {
	text, err := json.Marshal(grant)
	row := grantRow{ID: grant.ID, Scope: scope, Record: string(text)}
	b.view.grants[row.ID] = row
	b.grants[row.ID] = row
	return err
}

// DeleteGrants forgets grants and their counts. A proposal that one has covered can then no longer be reserved.
func (s *Store) DeleteGrants(ctx context.Context, ids []policy.ID) error {
	for some := range slices.Chunk(ids, pageSize) {
		err := s.exclusively(ctx, func(tx *gorm.DB) error {
			if err := tx.Exec("DELETE FROM grants WHERE id IN ?", some).Error; err != nil {
				return err
			}
			return tx.Exec("DELETE FROM tallies WHERE id IN ?", convert(some, GrantUses)).Error
		})
		if err != nil {
			return err
		}
	}
	return nil
}
