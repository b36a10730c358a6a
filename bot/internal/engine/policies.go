package engine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// followEvery bounds how long an idle replica shows things under an old policy. Writes do not depend on it.
const followEvery = time.Second

// ErrStale means that a write was refused because its policy is no longer in force. A newer snapshot is ready.
var ErrStale = errors.New("the policy has changed")

var errBehind = errors.New("this replica cannot load the policy in force")

// Policies holds the snapshot of the newest policy that this replica knows.
type Policies struct {
	config    Config
	latest    atomic.Pointer[Snapshot]
	reconcile chan struct{}

	mu sync.Mutex // orders adoptions
	// seen is the edition that was read last, and unusable says why it could not be adopted.
	seen     store.Edition
	unusable error
	// behind is set along with unusable, for those who cannot wait for the lock.
	behind atomic.Bool
}

// NewPolicies starts with a policy that governs only a database in which none was ever published.
func NewPolicies(config Config, initial *policy.Policy) *Policies {
	p := &Policies{config: config, reconcile: make(chan struct{}, 1)}
	p.adopt(initial, 0)
	return p
}

// Current returns the newest snapshot. Work that writes should use [Policies.Do] or [Under] instead.
func (p *Policies) Current() *Snapshot { return p.latest.Load() }

// Behind reports whether this replica has failed to load the policy in force. It then decides nothing.
func (p *Policies) Behind() bool { return p.behind.Load() }

// Do runs work on the current snapshot, and again from its start whenever the policy changes under it.
func (p *Policies) Do(work func(*Snapshot) error) error {
	for {
		if err := work(p.Current()); !errors.Is(err, ErrStale) {
			return err
		}
	}
}

// Under is [Policies.Do] for work that has a result.
func Under[T any](p *Policies, work func(*Snapshot) (T, error)) (result T, err error) {
	err = p.Do(func(snap *Snapshot) (err error) {
		result, err = work(snap)
		return err
	})
	return result, err
}

// Audit commits an entry that no policy has a say in.
func (p *Policies) Audit(ctx context.Context, entry store.Entry) error {
	return p.Do(func(snap *Snapshot) error { return snap.Records.Audit(ctx, entry) })
}

// RecordEffect commits what has already happened outside, even if ctx has ended. That must be kept whichever
// policy is in force, even one that this replica cannot load. So decide must not depend on the policy.
func (p *Policies) RecordEffect(ctx context.Context, id policy.ID, needs store.Needs, decide func(*Tx)) error {
	records := p.Current().Records.UnderAnyPolicy()
	_, err := records.UpdateNeeding(context.WithoutCancel(ctx), id, needs, decide)
	return err
}

// RequestReconcile asks for the open proposals to be checked against the policy. Each new policy does so.
func (p *Policies) RequestReconcile() {
	select {
	case p.reconcile <- struct{}{}:
	default:
	}
}

// ReconcileRequests has a value while such a check is owed.
func (p *Policies) ReconcileRequests() <-chan struct{} { return p.reconcile }

// Follow adopts what other replicas publish, until ctx ends.
func (p *Policies) Follow(ctx context.Context) {
	ticker := p.config.Clock.NewTicker(followEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.Chan():
			_ = p.CatchUp(ctx) // after a failure, the next tick asks again
		case <-ctx.Done():
			return
		}
	}
}

// CatchUp adopts the policy in force. If it cannot, this replica's writes stay refused.
func (p *Policies) CatchUp(ctx context.Context) error { return p.CatchUpWith(ctx, nil) }

// CatchUpWith is [Policies.CatchUp] for a caller that has most likely compiled that policy already, for this replica.
func (p *Policies) CatchUpWith(ctx context.Context, rules *policy.Policy) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	db, log := p.config.Store, p.config.Log

	newest, err := db.RevisionUnless(ctx, p.seen)
	if err != nil || newest.ID == 0 {
		return cmp.Or(err, p.unusable)
	}
	if rules == nil || !bytes.Equal(rules.Source, newest.Source) {
		rules, err = policy.Parse(fmt.Sprintf("published policy %d", newest.ID), newest.Source, p.deployment())
	}
	if err == nil && len(rules.ActionsWithSecrets()) > 0 && !db.Protected() {
		// Encryption starts before the policy is adopted, so that no secret is ever written in the clear.
		err = db.Protect(ctx)
		if err != nil && !errors.Is(err, store.ErrKeyRequired) {
			return err
		}
	}

	p.seen = newest.Edition()
	p.behind.Store(err != nil)
	if err != nil {
		p.unusable = fmt.Errorf("%w: %w: %w", store.ErrUnavailable, errBehind, err)
		log.Error("this replica cannot load the policy in force, and decides nothing until it can", "error", err)
		return p.unusable
	}
	p.unusable = nil
	p.adopt(rules, newest.Edition())
	log.Info("a policy is in force", "number", newest.ID, "digest", policy.DigestOf(newest.Source).Short())
	return nil
}

func (p *Policies) adopt(rules *policy.Policy, edition store.Edition) {
	p.latest.Store(newSnapshot(p, rules, edition))
	p.RequestReconcile()
}

func (p *Policies) deployment() *policy.Deployment {
	deployment := &policy.Deployment{Platforms: slices.Collect(maps.Keys(p.config.Chats))}
	for name, executor := range p.config.Executors {
		deployment.AddExecutor(name, executor.Terms().MCP)
	}
	return deployment
}
