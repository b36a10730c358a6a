package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

type passkeyRow struct {
	ID         KeyFingerprint
	Person     policy.Principal
	Credential policy.Digest
	Record     string
}

func (passkeyRow) TableName() string { return "passkeys" }

// decodePasskeys sorts by person, and then puts the oldest first.
func decodePasskeys(rows []passkeyRow) ([]Passkey, error) {
	keys := make([]Passkey, len(rows))
	for i, row := range rows {
		err := json.Unmarshal([]byte(row.Record), &keys[i])
		if err != nil || keys[i].Fingerprint != row.ID || FingerprintOfKey(keys[i].PublicKey) != row.ID {
			return nil, fmt.Errorf("the passkey %s %w", row.ID, ErrDamaged)
		}
	}
	slices.SortFunc(keys, func(a, b Passkey) int {
		return cmp.Or(
			cmp.Compare(a.Person, b.Person), a.AddedAt.Compare(b.AddedAt), cmp.Compare(a.Fingerprint, b.Fingerprint),
		)
	})
	return keys, nil
}

func firstPasskey(keys []Passkey, err error) (Passkey, error) {
	if len(keys) == 0 {
		return Passkey{}, err
	}
	return keys[0], err
}

func findPasskeys(query *gorm.DB) ([]Passkey, error) {
	var rows []passkeyRow
	if err := query.Find(&rows).Error; err != nil {
		return nil, unavailable(err)
	}
	return decodePasskeys(rows)
}

// Passkeys returns everybody's, in every state.
func (s *Store) Passkeys(ctx context.Context) ([]Passkey, error) { return findPasskeys(s.read(ctx)) }

// Passkeys returns everybody's, in every state. The schema must be current.
func (a *Archive) Passkeys(ctx context.Context) ([]Passkey, error) {
	return findPasskeys(a.db.WithContext(ctx))
}

// HasPasskeys reports whether anybody has ever added one.
func (s *Store) HasPasskeys(ctx context.Context) (found bool, _ error) {
	err := s.read(ctx).Raw("SELECT EXISTS (SELECT 1 FROM passkeys)").Row().Scan(&found)
	return found, unavailable(err)
}

// PasskeysOf returns a person's, in every state, the oldest first.
func (s *Store) PasskeysOf(ctx context.Context, who policy.Principal) ([]Passkey, error) {
	return findPasskeys(s.read(ctx).Where("person = ?", who))
}

// Passkey returns the one with that fingerprint, or the zero one.
func (s *Store) Passkey(ctx context.Context, fingerprint KeyFingerprint) (Passkey, error) {
	return firstPasskey(findPasskeys(s.read(ctx).Where("id = ?", fingerprint)))
}

// PasskeyByCredential returns the one that an authenticator knows by that id, or the zero one.
func (s *Store) PasskeyByCredential(ctx context.Context, id []byte) (Passkey, error) {
	return firstPasskey(findPasskeys(s.read(ctx).Where("credential = ?", policy.DigestOf(id))))
}

// Passkeys returns everybody's, in every state.
func (v *View) Passkeys() ([]Passkey, error) {
	return v.findPasskeys(func(passkeyRow) bool { return true }, "")
}

// PasskeysOf returns a person's, in every state, the oldest first.
func (v *View) PasskeysOf(who policy.Principal) ([]Passkey, error) {
	matches := func(row passkeyRow) bool { return row.Person == who }
	return v.findPasskeys(matches, " WHERE person = $1", string(who))
}

// Passkey returns the one with that fingerprint, or the zero one.
func (v *View) Passkey(fingerprint KeyFingerprint) (Passkey, error) {
	matches := func(row passkeyRow) bool { return row.ID == fingerprint }
	return firstPasskey(v.findPasskeys(matches, " WHERE id = $1", string(fingerprint)))
}

// PasskeyByCredential returns the one that an authenticator knows by that id, or the zero one.
func (v *View) PasskeyByCredential(id []byte) (Passkey, error) {
	hash := policy.DigestOf(id)
	matches := func(row passkeyRow) bool { return row.Credential == hash }
	return firstPasskey(v.findPasskeys(matches, " WHERE credential = $1", string(hash)))
}

// findPasskeys takes its condition twice: in SQL for the disk, and in Go for what this group has changed.
func (v *View) findPasskeys(matches func(passkeyRow) bool, where string, args ...any) ([]Passkey, error) {
	var row passkeyRow
	query := statement{
		sql:  "SELECT id, person, credential, record FROM passkeys" + where,
		args: args,
		into: []any{&row.ID, &row.Person, &row.Credential, &row.Record},
		each: func() {
			if _, known := v.passkeys[row.ID]; !known {
				v.passkeys[row.ID] = row
			}
		},
	}
	if v.failure == nil {
		v.failure = unavailable(v.tx.send(query))
	}
	if v.failure != nil {
		return nil, v.failure
	}

	var rows []passkeyRow
	for _, row := range v.passkeys {
		if matches(row) {
			rows = append(rows, row)
		}
	}
	return decodePasskeys(rows)
}

func (b *group) stagePasskeys(keys []Passkey) error {
	for _, key := range keys {
		text, err := json.Marshal(key)
		if err != nil {
			return err
		}
		row := passkeyRow{
			ID: key.Fingerprint, Person: key.Person, Credential: policy.DigestOf(key.CredentialID), Record: string(text),
		}
		b.view.passkeys[row.ID] = row
		b.passkeys[row.ID] = row
	}
	return nil
}
