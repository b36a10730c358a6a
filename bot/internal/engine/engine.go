// Package engine holds what the parts of the gate share: the policy in force, one transaction, the admission of a
// proposal, who a person is, and who may do or see what.
//
// A use case takes a [Snapshot] from [Policies] and then has three steps. It asks the outside world what it must.
// It decides in one [Tx], with the pure moves of package lifecycle. It leaves whatever follows to the outbox.
package engine

import (
	"log/slog"
	"net/url"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Config holds what does not change while a replica runs.
type Config struct {
	Store     *store.Store
	Chats     map[policy.Platform]bot.Chat
	Executors Executors
	Callbacks map[policy.AgentName]bot.Callback
	CPU       *CPU
	PublicURL *url.URL // may be nil
	Clock     clockwork.Clock
	Log       *slog.Logger
}

// Snapshot is one version of the policy, with everything that is derived from it. It never changes, so work that
// takes it once never sees parts of two policies.
type Snapshot struct {
	Policy  *policy.Policy
	Edition store.Edition
	// Cards is for chat. Pages is for the console, which needs no link to itself.
	Cards, Pages card.Builder

	Access    Access
	Directory *Directory
	Drafter   *Drafter
	Admission *Admission
	Records   Records
	Router    Router
	Signing   Signing
	Alerts    *Alerts
	Views     *Views

	clock clockwork.Clock
}

func newSnapshot(policies *Policies, rules *policy.Policy, edition store.Edition) *Snapshot {
	config := policies.config
	s := &Snapshot{Policy: rules, Edition: edition, clock: config.Clock}
	s.Cards = card.Builder{Policy: rules, PublicURL: config.PublicURL}
	s.Pages = card.Builder{Policy: rules, ForPages: true}
	s.Access = Access{policy: rules}
	s.Signing = newSigning(rules, config.PublicURL)
	s.Router = Router{policy: rules, signing: s.Signing, cards: s.Cards}
	s.Alerts = &Alerts{policy: rules, cards: s.Cards, access: s.Access, clock: config.Clock}
	s.Directory = &Directory{
		policy: rules, chats: config.Chats, store: config.Store, behind: policies.Behind, clock: config.Clock,
		log: config.Log,
	}
	s.Records = Records{
		store: config.Store, policies: policies, edition: edition, alerts: s.Alerts, clock: config.Clock,
	}
	s.Views = &Views{store: config.Store, records: s.Records, access: s.Access, cards: s.Cards, chats: config.Chats}
	s.Drafter = &Drafter{
		policy: rules, store: config.Store, executors: config.Executors, cpu: config.CPU, clock: config.Clock,
		directory: s.Directory,
	}
	s.Admission = &Admission{
		drafter: s.Drafter, records: s.Records, router: s.Router, alerts: s.Alerts, cards: s.Cards,
		callbacks: config.Callbacks, store: config.Store, cpu: config.CPU, clock: config.Clock,
	}
	return s
}

// Now returns the time as it is stored.
func (s *Snapshot) Now() time.Time { return now(s.clock) }

// now is to the millisecond, which every format that carries a time keeps exactly.
func now(clock clockwork.Clock) time.Time { return clock.Now().UTC().Truncate(time.Millisecond) }
