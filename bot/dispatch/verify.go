package dispatch

import (
	"context"
	"fmt"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const longestPoll = 30 * time.Second

// Verifier checks a call's effect at its target.
type Verifier struct {
	policies  *engine.Policies
	executors engine.Executors
	clock     clockwork.Clock
}

// NewVerifier returns the handler of [store.Verify] jobs.
func NewVerifier(config Config) *Verifier {
	return &Verifier{policies: config.Policies, executors: config.Executors, clock: config.Clock}
}

// Route gives each executor's verifications a lane, apart from its calls.
func (v *Verifier) Route(job store.Job) outbox.Route {
	return outbox.Route{
		Lane:   "verify " + string(job.Executor),
		Width:  v.executors.Concurrency(job.Executor),
		Handle: v.policies.Handle(v.verify),
	}
}

func (v *Verifier) verify(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	seen, err := snap.Records.ProposalOf(ctx, task)
	if err != nil {
		return err
	}
	var observed lifecycle.Observed
	if !seen.VerifyUntil.IsZero() {
		observed = v.observe(ctx, snap, seen)
		if ctx.Err() != nil {
			return ctx.Err()
		}
	}

	// If the proposal has moved on, the reading was about an earlier state, and any new check has its own job.
	stillChecking := func(p store.Proposal) bool {
		return !p.VerifyUntil.IsZero() && p.VerifyUntil.Equal(seen.VerifyUntil) && p.State == seen.State
	}
	p, err := snap.Records.Update(ctx, seen.ID, func(tx *engine.Tx) {
		current := stillChecking(tx.Proposal)
		if current {
			tx.Apply(observed)
		}
		if !current || tx.VerifyUntil.IsZero() {
			tx.Finish(task.ID)
		}
	})
	if err != nil || !stillChecking(p) {
		return err
	}
	wait := min(max(v.clock.Since(task.CreatedAt)/2, time.Second), longestPoll)
	return &outbox.WaitError{For: min(wait, v.clock.Until(p.VerifyUntil))}
}

func (v *Verifier) observe(ctx context.Context, snap *engine.Snapshot, p store.Proposal) lifecycle.Observed {
	impossible := lifecycle.Observed{Finding: policy.Unreadable, Detail: "there is no way to check it", Last: true}
	intent, err := p.Thaw()
	if err != nil || v.executors.Moved(p, intent) {
		return impossible
	}
	draft, err := snap.Drafter.Redraft(ctx, p, intent)
	if err != nil {
		return lifecycle.Observed{} // the caller sees that ctx has ended
	}
	// The policy may have changed. Its check fits this call only if it would still make the same call.
	probe, possible := draft.Probe(engine.AcceptedResult(p, intent), p.State == store.Indeterminate)
	if !possible || draft.Executor != p.Executor || endpoint(draft.Intent) != endpoint(intent) {
		return impossible
	}

	last := !snap.Now().Before(p.VerifyUntil)
	reply, err := v.executors[p.Executor].Read(ctx, policy.Query{Path: probe.Path})
	if err != nil {
		return lifecycle.Observed{Finding: policy.Unreadable, Detail: err.Error(), Last: last}
	}
	detail := fmt.Sprintf("HTTP %d", reply.Status)
	observed := lifecycle.Observed{Finding: probe.Judge(reply), Detail: detail, Last: last}
	if seen := probe.Seen(reply); seen != nil {
		observed.Seen = p.Wording.Secrets.Keep(intent.Args, seen, reply.Credentials).JSON
	}
	return observed
}

func endpoint(intent policy.Intent) string {
	if intent.Call.HTTP == nil {
		return ""
	}
	return intent.Call.Method + " " + intent.Call.Path
}
