package engine

import (
	"fmt"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// PasskeyCause says on whose word a passkey changes.
type PasskeyCause struct {
	// By is empty unless the passkey's person made the change.
	By policy.Principal
	// Code is for the audit entry: the fingerprint of the passkey that allowed the change, or a word.
	Code string
	// Text is a sentence for oversight.
	Text string
}

// ByOperator is the cause of what is done from the command line.
var ByOperator = PasskeyCause{Code: "operator", Text: "The operator did this from the command line."}

var passkeyMoves = map[store.Event]struct {
	to   store.PasskeyState
	verb string
}{
	store.EventPasskeyAdded:     {store.PasskeyActive, "added"},
	store.EventPasskeyRemoved:   {store.PasskeyRemoved, "removed"},
	store.EventPasskeySuspended: {store.PasskeySuspended, "suspended"},
	store.EventPasskeyConfirmed: {store.PasskeyActive, "confirmed"},
}

// ChangePasskey applies one of a passkey's events, audits it with the public key, and tells oversight.
func (a *Alerts) ChangePasskey(tx *Tx, key store.Passkey, event store.Event, cause PasskeyCause) {
	move := passkeyMoves[event]
	key.State = move.to
	if key.State == store.PasskeyRemoved {
		key.RemovedAt = tx.Now
		key.Label = ""
	}
	tx.Add(store.Change{Passkeys: []store.Passkey{key}})

	entry := store.Entry{Event: event, By: cause.By, Passkey: &key.PublicPasskey, Codes: []string{cause.Code}}
	notice := store.Notice{
		Title: fmt.Sprintf("A passkey of %s was %s", a.policy.Name(key.Person), move.verb),
		Text:  fmt.Sprintf("Its fingerprint is %s. %s", key.Fingerprint, cause.Text),
	}
	tx.Add(a.Announce(entry, notice, a.policy.Destinations(a.policy.Oversight)))
}
