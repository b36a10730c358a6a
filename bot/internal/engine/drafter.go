package engine

import (
	"context"
	"sync/atomic"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Drafter turns requests into drafts, which the policy can judge. It reads their facts from the targets, and runs
// the policy's expressions in the agent's share of the processor.
type Drafter struct {
	policy    *policy.Policy
	store     *store.Store
	executors Executors
	directory *Directory
	cpu       *CPU
	clock     clockwork.Clock
	// beforeRead is nil unless its reads are limited.
	beforeRead func()
}

// LimitReads returns a drafter that calls exceeded once it is about to read more facts than that, in all its drafts.
func (d *Drafter) LimitReads(limit int64, exceeded func()) *Drafter {
	var reads atomic.Int64
	limited := *d
	limited.beforeRead = func() {
		if reads.Add(1) > limit {
			exceeded()
		}
	}
	return &limited
}

// Draft drafts a request with its facts. If they cannot be read, the draft can only be denied.
func (d *Drafter) Draft(ctx context.Context, request policy.Request) (*policy.Draft, error) {
	draft, err := d.draftOnce(ctx, request)
	if err != nil || !draft.HasFacts {
		return draft, err
	}
	if request.Facts, err = d.readFacts(ctx, draft); err != nil {
		draft.Unread(err)
		return draft, nil
	}
	return d.draftOnce(ctx, request)
}

func (d *Drafter) draftOnce(ctx context.Context, request policy.Request) (*policy.Draft, error) {
	return compute(ctx, d.cpu, request.Agent, func() (*policy.Draft, error) {
		return d.policy.Draft(ctx, request)
	})
}

// Redraft drafts a stored proposal again, as itself, under this policy. It reads no facts.
func (d *Drafter) Redraft(ctx context.Context, p store.Proposal, intent policy.Intent) (*policy.Draft, error) {
	draft, err := d.redraftAs(ctx, p.ID, p, intent)
	if err != nil {
		return nil, err
	}
	draft.Editors = p.Editors()
	return draft, nil
}

func (d *Drafter) redraftAs(
	ctx context.Context, id policy.ID, p store.Proposal, intent policy.Intent,
) (*policy.Draft, error) {
	return compute(ctx, d.cpu, p.Agent, func() (*policy.Draft, error) {
		return d.policy.Redraft(ctx, id, intent, p.Claims.Session)
	})
}

// Reevaluate runs a stored proposal's rules now, on the history that it was admitted on and any newer marks.
func (d *Drafter) Reevaluate(ctx context.Context, p store.Proposal, draft *policy.Draft) (*Judgement, error) {
	history, err := d.withMarks(ctx, draft, p.Verdict.Past())
	if err != nil {
		return nil, err
	}
	j := &Judgement{drafter: d}
	err = d.cpu.Run(ctx, p.Agent, func() { j.Evaluation = draft.Evaluate(now(d.clock), history) })
	return j, err
}

// Outdated says what has changed under a proposal since it was frozen, or returns "".
func (d *Drafter) Outdated(p store.Proposal, intent policy.Intent) string {
	switch {
	case !d.policy.Governs(intent):
		return "The policy for it changed."
	case d.executors.Moved(p, intent):
		return "Its executor's address or credential changed."
	default:
		return ""
	}
}

// Reversal is what would undo a proposal, as its target stands now.
type Reversal struct {
	Action policy.ActionName
	Args   jsontext.Value
	// Subject is that of the proposal, which its undo keeps.
	Subject policy.Subject
	// Unsafe is why it must not be undone.
	Unsafe error
}

// Reversal reads the target afresh. An error means that it could not be read.
func (d *Drafter) Reversal(ctx context.Context, p store.Proposal) (Reversal, error) {
	intent, err := p.Thaw()
	if err != nil {
		return Reversal{Unsafe: err}, nil
	}
	draft, err := d.Redraft(ctx, p, intent)
	if err != nil {
		return Reversal{}, err
	}
	current, err := d.readFacts(ctx, draft)
	if err != nil {
		return Reversal{}, err
	}
	action, args, unsafe := draft.Undo(AcceptedResult(p, intent), current)
	return Reversal{Action: action, Args: args, Subject: intent.Subject, Unsafe: unsafe}, nil
}
