package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// largestDenial is how much of a denied request is kept. Nobody will act on it, and an agent can send any number.
const largestDenial = 64 << 10

// Admission freezes drafts and stores them as proposals. New proposals, successors and undos all pass through it.
type Admission struct {
	drafter   *Drafter
	records   Records
	router    Router
	alerts    *Alerts
	cards     card.Builder
	callbacks map[policy.AgentName]bot.Callback
	store     *store.Store
	cpu       *CPU
	clock     clockwork.Clock
}

// Candidate is a proposal that is not stored yet, after all the work on it that needs no lock.
type Candidate struct {
	Judgement
	Proposal store.Proposal
	// RequestKey finds the proposals that ask for the same.
	RequestKey store.RepeatKey
	// subjectKey finds those of other sessions too. They are only named to reviewers, and never joined.
	subjectKey store.RepeatKey
	// Expected is the verdict that it is prepared for.
	Expected policy.Verdict
	// Readable is set, for a review, if a reviewer in chat could be given all of the proposal.
	Readable bool

	admission *Admission
	twins     twinSearch
	// toStore is the proposal as the expected verdict has it stored, and hashes cover that.
	toStore store.Proposal
	hashes  store.Hashes
}

// NewCandidate freezes a draft, and prepares it for the verdict that it gets if the records hold no surprise.
// The terms are those that do not follow from the draft.
func (a *Admission) NewCandidate(
	ctx context.Context, draft *policy.Draft, terms store.Terms, situation policy.Situation,
) (*Candidate, error) {
	isNew, err := a.meetsNewCounterparty(ctx, draft)
	if err != nil {
		return nil, err
	}
	situation.History.NewCounterparty = isNew
	if situation.History, err = a.drafter.withMarks(ctx, draft, situation.History); err != nil {
		return nil, err
	}
	draft.Editors = terms.Editors()

	return compute(ctx, a.cpu, draft.Intent.Agent, func() (*Candidate, error) {
		frozen, err := a.freeze(draft, terms)
		if err != nil {
			return nil, err
		}
		c := &Candidate{Proposal: frozen, RequestKey: store.RequestKey(draft.Intent), admission: a}
		c.subjectKey = store.SubjectRequestKey(draft.Intent)
		c.Judgement = Judgement{Evaluation: draft.Evaluate(frozen.CreatedAt, situation.History), drafter: a.drafter}
		return c, c.prepareFor(c.Judge(situation))
	})
}

// meetsNewCounterparty needs no lock, since admitting a proposal changes no counterparty.
func (a *Admission) meetsNewCounterparty(ctx context.Context, draft *policy.Draft) (bool, error) {
	keys := make([]store.TallyKey, len(draft.Counterparties))
	for i, party := range draft.Counterparties {
		keys[i] = store.CounterpartyKey(party)
	}
	known, err := a.store.AllSet(ctx, keys)
	return !known, err
}

// freeze completes a draft's intent, and makes of it a proposal that has yet to be judged.
func (a *Admission) freeze(draft *policy.Draft, terms store.Terms) (store.Proposal, error) {
	intent := draft.Intent
	intent.Salt = rand.Text()
	intent.ExpiresAt = terms.ExpiresAt
	intent.Call = a.drafter.executors.destination(draft.Executor, draft.Plan)
	intent.Call.HTTP = draft.Intent.Call.HTTP
	intent.Call.Tool = draft.Intent.Call.Tool

	terms.CreatedAt = now(a.clock)
	terms.CallsBack = a.callbacks[intent.Agent] != nil
	terms.SessionID = intent.SessionID
	terms.Marks = draft.Marks
	terms.Executor = draft.Executor
	terms.Plan = draft.Plan
	terms.Plan.Exclusive = terms.Plan.Exclusive || terms.Undoes != ""
	terms.Wording = draft.Wording
	terms.Counterparties = draft.Counterparties
	terms.Claims = card.ScrubClaims(terms.Claims, draft.Wording.Secrets.Scrubber(intent.Args))

	p := store.Proposal{ID: intent.ID, Agent: intent.Agent, Action: intent.Action, Resource: intent.Resource}
	p.Terms = terms
	err := p.Freeze(intent)
	return p, err
}

func (c *Candidate) prepareFor(verdict policy.Verdict) (err error) {
	c.Expected = verdict
	c.toStore = c.Proposal
	c.toStore.Verdict = verdict
	switch {
	case verdict.Outcome == policy.Review:
		c.Readable = c.admission.readable(c.Proposal)
	case verdict.Outcome == policy.Deny && c.Proposal.Size() > largestDenial:
		err = abridge(&c.toStore)
	}
	c.hashes = lifecycle.Cover(&c.toStore)
	return err
}

// abridge keeps of a denied proposal only who asked for which action on which resource, and why it was denied.
func abridge(p *store.Proposal) error {
	intent, err := p.Thaw()
	if err != nil {
		return err
	}
	p.Verdict.Reasons = append(slices.Clip(p.Verdict.Reasons), policy.Reason{
		Cause: policy.NotKept,
		Text:  fmt.Sprintf("Its content is not kept, since it is larger than %d KiB.", largestDenial>>10),
	})
	p.Claims = store.Claims{}
	p.Wording = policy.Wording{Summary: "Run " + string(p.Action), Reversibility: p.Wording.Reversibility}
	p.Counterparties = nil
	intent.Args = jsontext.Value("{}")
	intent.Facts = nil
	intent.Question = nil
	intent.Call.HTTP, intent.Call.Tool = nil, nil
	return p.Freeze(intent)
}

// readable reports whether a reviewer in chat could be given all of the proposal, on its card and in its files.
func (a *Admission) readable(p store.Proposal) bool {
	if len(p.Amendments) == 0 && p.Size()*card.WorstGrowth < card.MaxFileBytes {
		return true
	}
	p.State = store.Denied // it is not judged yet
	return a.cards.Proposal(p, p.CreatedAt).FileBytes() <= card.MaxFileBytes
}

// Begin starts the transaction that may store the candidate.
func (c *Candidate) Begin(view *store.View, now time.Time) *Tx {
	return &Tx{Proposal: c.Proposal, View: view, Now: now}
}

// PreparedFor reports whether the transaction can go on under the verdict. If not, it will be run again.
func (c *Candidate) PreparedFor(tx *Tx, verdict policy.Verdict) bool {
	if !verdict.Agrees(c.Expected) {
		tx.PrepareFirst(func(ctx context.Context) (err error) {
			cutShort := c.admission.cpu.Run(ctx, c.Proposal.Agent, func() { err = c.prepareFor(verdict) })
			return cmp.Or(cutShort, err)
		})
	}
	return tx.Err == nil
}

// Admit stores the candidate under the verdict.
func (c *Candidate) Admit(tx *Tx, verdict policy.Verdict) {
	if !c.PreparedFor(tx, verdict) {
		return
	}
	// These were only known under the lock.
	p := c.toStore
	p.Verdict.Charges = verdict.Charges
	p.Verdict.Shadows = verdict.Shadows
	p.Verdict.Idle = verdict.Idle
	p.Twin = tx.Twin
	p.Precedent = tx.Precedent
	p.Escalations = tx.Escalations
	p.OvertakenBy = tx.OvertakenBy
	p.SharedCard = tx.SharedCard
	p.GrantScopes = scopeKeys(c.GrantScopes())

	tx.Proposal = p
	tx.Apply(lifecycle.Admitted{Hashes: c.hashes})
	if verdict.Grant.ID != "" {
		c.admission.alerts.DrawForSecondLook(tx)
	}
	c.admission.router.Reroute(tx)
}

// StillStands returns the intent of an open proposal, and whether it can still be decided. It revokes one that
// was altered. The caller has thawed the proposal, and has had it renewed if it was outdated.
func (a *Admission) StillStands(tx *Tx) (policy.Intent, bool) {
	intent, err := tx.Thaw()
	if err != nil {
		a.alerts.RevokeAltered(tx)
		return intent, false
	}
	return intent, a.drafter.Outdated(tx.Proposal, intent) == ""
}
