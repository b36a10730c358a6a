package signin

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// method is a way to sign in. It is a code in the audit entries of sign-ins and their refusals.
type method string

const (
	byInvitation method = "invitation"
	byPasskey    method = "passkey"
	byLink       method = "link"
)

// auditedRefusals is how many refusals are audited in a day for each person, and for all unknown visitors together.
// Anybody can cause one, so without a limit anybody could fill the database.
const auditedRefusals = 20

// lastAudited marks the entry that reaches the limit.
const lastAudited = "last_today"

// refuse audits a refusal, and returns it as a [bot.NotAdmittedError].
func (s *Service) refuse(ctx context.Context, who policy.Principal, by method, refusal *policy.Refusal) error {
	if err := s.auditRefusal(ctx, who, by, refusal.Ground); err != nil {
		return err
	}
	return bot.NotAdmittedError{Refusal: refusal}
}

// auditRefusal takes the person who owns the invitation or the passkey, or "" if that is unknown.
func (s *Service) auditRefusal(ctx context.Context, who policy.Principal, by method, ground policy.Ground) error {
	snap := s.Policies.Current()
	cursor := store.SeqCursor("refused sign-ins of " + who)
	// The cursor counts refusals, and each day has its own range of numbers.
	dayStart := snap.Now().Unix() / int64(24*time.Hour/time.Second) * auditedRefusals
	dayEnd := dayStart + auditedRefusals

	reached, err := s.Store.Seq(ctx, cursor)
	if err != nil || reached >= dayEnd { // a flood never gets to the writer
		return err
	}
	return snap.Records.UnderAnyPolicy().Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
		number := max(tx.Seq(cursor), dayStart) + 1
		if number > dayEnd {
			return
		}
		codes := []string{string(ground), string(by)}
		if number == dayEnd {
			codes = append(codes, lastAudited)
		}
		tx.Put(cursor.Set(number))
		tx.Add(store.Change{Entries: []store.Entry{{At: tx.Now, Event: store.EventRefused, By: who, Codes: codes}}})
	})
}

var errNotListed = policy.Refuse("not_listed", "You are no longer under people in the policy.")

// decide commits a step for a person who is listed in the policy and is in a group. If they are not, or the step
// refuses, it commits only the refusal.
func (s *Service) decide(
	ctx context.Context, who policy.Principal, by method, step func(*engine.Snapshot, *engine.Tx) *policy.Refusal,
) error {
	refusal, err := engine.Under(s.Policies, func(snap *engine.Snapshot) (refusal *policy.Refusal, _ error) {
		person := snap.Directory.Viewer(ctx, policy.Account{Platform: policy.Console, ID: string(who)})
		// Even these refusals go through the transaction, which finds out if the policy has changed.
		err := snap.Records.Transact(ctx, store.Needs{}, func(tx *engine.Tx) {
			refusal = checkListedMember(snap, person)
			if refusal == nil {
				refusal = step(snap, tx)
			}
			if refusal != nil {
				tx.Change = store.Change{}
			}
		})
		return refusal, err
	})
	if err != nil || refusal == nil {
		return err
	}
	return s.refuse(ctx, who, by, refusal)
}

func checkListedMember(snap *engine.Snapshot, person engine.Person) *policy.Refusal {
	if !snap.Policy.Listed(policy.Principal(person.Account.ID)) {
		return errNotListed
	}
	return snap.Access.CheckMember(person)
}

func signedIn(tx *engine.Tx, who policy.Principal, by method, details ...string) store.Change {
	codes := append([]string{string(by)}, details...)
	return store.Change{Entries: []store.Entry{{At: tx.Now, Event: store.EventSignedIn, By: who, Codes: codes}}}
}
