package store

import (
	"context"

	"gorm.io/gorm"

	"github.com/countersign-bot/countersign/policy"
)

// ForgetKeys makes a database usable whose data key is gone. No server may be on it. It drops all that only the
// key could read: the content of proposals with secrets, idempotency keys, joins and cool-downs. Budgets,
// counterparties and unknown outcomes are worked out again from the proposals that are not erased.
func (s *Store) ForgetKeys(ctx context.Context) error {
	forget := func(tx *gorm.DB, _ head) error {
		err := tx.Exec(`DELETE FROM repeats;
			DELETE FROM resources;
			DELETE FROM tallies WHERE id LIKE '#%';
			DELETE FROM markers WHERE id LIKE '#%';
			UPDATE head SET index_key = ''`).Error
		if err != nil {
			return err
		}
		return eachPage(tx, func(page []Proposal) error {
			index := newIndexer(tx, s.rules)
			for _, p := range page {
				if err := dropEncrypted(tx, p); err != nil {
					return err
				}
				index.count(s.rules.BudgetUsage(p), 1)
				index.count(s.rules.CounterpartyRuns(p), 1)
			}
			if err := index.addToResources(page); err != nil {
				return err
			}
			return index.flush()
		})
	}
	return s.runOnWriter(ctx, func() error { return s.underLock(ctx, forget) })
}

func dropEncrypted(tx *gorm.DB, p Proposal) error {
	if p.EncryptedTerms == "" {
		return nil
	}
	p.Intent = nil
	p.EncryptedTerms, p.EncryptedProgress = "", ""
	row, err := newRow(p)
	if err != nil {
		return err
	}
	return rewriteContent(tx, row)
}

// WithoutIntent lists the proposals whose intent [Store.ForgetKeys] has dropped, and that are not yet erased.
func (s *Store) WithoutIntent(ctx context.Context) (ids []policy.ID, err error) {
	err = eachPage(s.read(ctx), func(page []Proposal) error {
		for _, p := range page {
			if len(p.Intent) == 0 && !p.Erased() {
				ids = append(ids, p.ID)
			}
		}
		return nil
	})
	return ids, unavailable(err)
}
