package store

import (
	"errors"
	"strings"

	"gorm.io/gorm"
	"gorm.io/gorm/clause"

	"github.com/countersign-bot/countersign/policy"
)

// migration8 is in Go because it needs the policy, Unicode's tables, and SQL that differs between the databases.
func migration8(tx *gorm.DB, rules Rules) error {
	if err := foldKeys(tx, rules); err != nil {
		return err
	}
	if err := eachPage(tx, func(page []Proposal) error { return fillProposalColumns(tx, page) }); err != nil {
		return err
	}
	return fillEntryColumns(tx)
}

func fillProposalColumns(tx *gorm.DB, page []Proposal) error {
	var claimable, charged []policy.ID
	for _, p := range page {
		if p.Claimable() {
			claimable = append(claimable, p.ID)
		}
		if p.charged() {
			charged = append(charged, p.ID)
		}
	}
	if err := tx.Exec("UPDATE proposals SET claimable = TRUE WHERE id IN ?", claimable).Error; err != nil {
		return err
	}
	return tx.Exec("UPDATE proposals SET charged = TRUE WHERE id IN ?", charged).Error
}

// fillEntryColumns must not fail on a damaged entry, which is for `audit verify` to report.
func fillEntryColumns(tx *gorm.DB) error {
	proposal := `CASE WHEN json_valid(entry) THEN entry ->> 'proposal' END`
	if tx.Name() == "postgres" {
		proposal = `substring(entry FROM '"proposal":"([^"]*)"')`
	}
	return tx.Exec("UPDATE audit_entries SET proposal_id = coalesce(" + proposal + ", '')").Error
}

// foldKeys files each proposal under its folded resource and budgets. Schema 6 booked every charge at the time
// of arrival, so each is booked anew: as held, or at the time of its call.
func foldKeys(tx *gorm.DB, rules Rules) error {
	// A policy that no longer loads folds no budget. Each then counts under its exact spelling.
	var inForce Revision
	if err := tx.Order("id DESC").Limit(1).Find(&inForce).Error; err != nil {
		return err
	}
	parsed, _ := policy.Parse("", inForce.Source, nil)

	err := eachPage(tx, func(page []Proposal) error {
		index := newIndexer(tx, rules)
		if err := index.addToResources(page); err != nil {
			return err
		}
		for _, p := range page {
			if err := foldProposal(index, parsed, p); err != nil {
				return err
			}
		}
		return index.flush()
	})
	if err != nil {
		return err
	}
	if err := tx.Exec(`DELETE FROM tallies WHERE count = 0 AND id LIKE '#%'`).Error; err != nil {
		return err
	}
	// What erased proposals used cannot be folded, so each budget that has any use says so. See [MigratedFlag].
	return tx.Exec(`INSERT INTO markers (id, value)
		SELECT DISTINCT substr(id, 1, 33) || ' migrated', 1 FROM tallies
		WHERE id LIKE '#% used 1048576 %' OR id LIKE '#% held'`).Error
}

func foldProposal(index *indexer, inForce *policy.Policy, p Proposal) error {
	if p.Erased() { // what it used stays where it is
		return nil
	}
	return errors.Join(foldCharges(index, inForce, p), foldCooldown(index.tx, p), listEdit(index.tx, p))
}

func foldCharges(index *indexer, inForce *policy.Policy, p Proposal) error {
	if len(index.rules.BudgetUsage(p)) == 0 {
		return nil
	}
	for _, charge := range p.Verdict.Charges {
		if charge.Counted {
			index.count(SpentTallies(charge, p.CreatedAt), -1)
		}
	}

	// An altered proposal keeps its budgets, and must still hold its charges in order to release them.
	if intent, err := p.Thaw(); err == nil && inForce != nil {
		draft, err := inForce.Redraft(index.tx.Statement.Context, p.ID, intent, p.Claims.Session)
		if err != nil {
			return err
		}
		for _, folded := range draft.Evaluate(p.CreatedAt, p.Verdict.Past()).Charges() {
			for i, charge := range p.Verdict.Charges {
				if charge.Budget == folded.Exact {
					p.Verdict.Charges[i].Budget = folded.Budget
				}
			}
		}
	}
	// While the charges are held, nothing reads this. It is set again when they are spent.
	p.ChargedAt = p.LastAttemptAt()
	index.count(index.rules.BudgetUsage(p), 1)

	row, err := newRow(p)
	if err != nil {
		return err
	}
	const update = "UPDATE proposals SET terms = ?, progress = ? WHERE id = ?"
	return index.tx.Exec(update, row.Terms, row.Progress, p.ID).Error
}

// foldCooldown moves a cool-down that leads to the proposal. Of two spellings, the later rejection stays.
func foldCooldown(tx *gorm.DB, p Proposal) error {
	if p.State != Rejected || policy.Fold(p.Resource) == p.Resource {
		return nil
	}
	parts := []string{"rejected", string(p.Agent), string(p.Action), p.Resource}
	exact := policy.DigestOf([]byte(strings.Join(parts, "\x00")))
	removed := tx.Exec("DELETE FROM repeats WHERE id = ? AND proposal_id = ?", exact.Hex(), p.ID)
	if removed.RowsAffected == 0 {
		return removed.Error
	}

	key := CooldownKey(p.Agent, p.Action, p.Resource)
	var other proposalRow
	query := tx.Select(contentColumns).Where("id = (SELECT proposal_id FROM repeats WHERE id = ?)", key)
	if err := query.Find(&other).Error; err != nil {
		return err
	}
	if rejected, damage := other.proposal(); damage == nil && rejected.ChangedAt.After(p.ChangedAt) {
		return nil
	}
	return tx.Clauses(overwrite("proposal_id")).Create(&Repeat{Key: key, Proposal: p.ID}).Error
}

// listEdit lets a repeat of the edited arguments find the proposal.
func listEdit(tx *gorm.DB, p Proposal) error {
	if len(p.Amendments) == 0 {
		return nil
	}
	intent, altered := p.Thaw()
	if altered != nil {
		return nil
	}
	repeat := Repeat{Key: RequestKey(intent), Proposal: p.ID}
	return tx.Clauses(clause.OnConflict{DoNothing: true}).Create(&repeat).Error
}
