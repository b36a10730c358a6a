package signin

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const invitationLife = 24 * time.Hour

// Operator is what whoever runs the server can do about passkeys. It needs no running gate.
type Operator struct {
	Snapshot *engine.Snapshot
	Store    *store.Store
	// ConsoleURL is the base of invitations.
	ConsoleURL *url.URL
}

// Invitation is a link for the operator to pass on.
type Invitation struct {
	Person    policy.Principal
	Link      string
	ExpiresAt time.Time
	// Kept and Removed count the passkeys that the person had.
	Kept    int
	Removed int
}

// The policy only says who exists and whom to tell. A server checks the person again when they sign in.
func (o Operator) transact(ctx context.Context, decide func(*engine.Tx)) error {
	return o.Snapshot.Records.UnderAnyPolicy().Transact(ctx, store.Needs{}, decide)
}

// Invite issues an invitation, in place of the person's last. The person is a key of `people`, or an e-mail address.
func (o Operator) Invite(ctx context.Context, person string) (Invitation, error) {
	return o.invite(ctx, person, func(*engine.Tx, []store.Passkey) int { return 0 })
}

// Replace is [Operator.Invite] after a loss. It also removes the person's passkeys, and ends their sessions.
func (o Operator) Replace(ctx context.Context, person string) (Invitation, error) {
	invitation, err := o.invite(ctx, person, func(tx *engine.Tx, keys []store.Passkey) int {
		for _, key := range keys {
			o.Snapshot.Alerts.ChangePasskey(tx, key, store.EventPasskeyRemoved, engine.ByOperator)
		}
		return len(keys)
	})
	if err != nil {
		return Invitation{}, err
	}
	return invitation, o.Store.EndSessionsOf(ctx, invitation.Person)
}

// invite gives the person's passkeys to remove, which returns how many of them it has removed.
func (o Operator) invite(
	ctx context.Context, person string, remove func(*engine.Tx, []store.Passkey) int,
) (Invitation, error) {
	rules := o.Snapshot.Policy
	who := cmp.Or(rules.ByEmail(person), policy.Principal(person))
	if !rules.Listed(who) {
		return Invitation{}, fmt.Errorf("nobody under `people` in the policy has the key or e-mail address %q", person)
	}

	token := rand.Text()
	issued := Invitation{Person: who, Link: o.ConsoleURL.JoinPath(bot.InvitationPath, token).String()}
	err := o.transact(ctx, func(tx *engine.Tx) {
		all, err := tx.View.PasskeysOf(who)
		tx.Fail(err)
		keys := kept(all)
		issued.Removed = remove(tx, keys)
		issued.Kept = len(keys) - issued.Removed
		issued.ExpiresAt = tx.Now.Add(invitationLife)

		invitation := store.Invitation{
			Person: who, TokenHash: policy.DigestOf([]byte(token)),
			ExpiresAt: issued.ExpiresAt, State: store.InvitationIssued,
		}
		entry := store.Entry{At: tx.Now, Event: store.EventInvited, By: who, Codes: []string{engine.ByOperator.Code}}
		tx.Add(store.Change{Invitations: []store.Invitation{invitation}, Entries: []store.Entry{entry}})
	})
	return issued, err
}

// Passkeys returns everybody's, except those that were removed.
func (o Operator) Passkeys(ctx context.Context) ([]store.Passkey, error) {
	keys, err := o.Store.Passkeys(ctx)
	return kept(keys), err
}

// Remove removes all of the passkeys, or none.
func (o Operator) Remove(ctx context.Context, fingerprints []store.KeyFingerprint) error {
	return o.change(ctx, fingerprints, store.EventPasskeyRemoved, store.PasskeyActive, store.PasskeySuspended)
}

// Confirm makes all of the suspended passkeys count again, or none.
func (o Operator) Confirm(ctx context.Context, fingerprints []store.KeyFingerprint) error {
	return o.change(ctx, fingerprints, store.EventPasskeyConfirmed, store.PasskeySuspended)
}

// change applies the event to passkeys that must each be in one of the states.
func (o Operator) change(
	ctx context.Context, fingerprints []store.KeyFingerprint, event store.Event, from ...store.PasskeyState,
) error {
	distinct := slices.Compact(slices.Sorted(slices.Values(fingerprints)))
	return o.transact(ctx, func(tx *engine.Tx) {
		for _, fingerprint := range distinct {
			key, err := tx.View.Passkey(fingerprint)
			switch {
			case err != nil:
				tx.Fail(err)
			case key.Person == "":
				tx.Fail(fmt.Errorf("no passkey has the fingerprint %q, so nothing was changed", fingerprint))
			case !slices.Contains(from, key.State):
				tx.Fail(fmt.Errorf("the passkey %s is already %s, so nothing was changed", fingerprint, key.State))
			default:
				o.Snapshot.Alerts.ChangePasskey(tx, key, event, engine.ByOperator)
			}
		}
	})
}
