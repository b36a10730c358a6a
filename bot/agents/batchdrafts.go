package agents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	// maxBatchReads bounds the facts that one batch reads.
	maxBatchReads = 1000
	// maxBatchBytes bounds what one batch stores, since that is one transaction.
	maxBatchBytes = 4 << 20
	// fewWorkers are enough for work that waits for no target. Each more would only have a stack to grow.
	fewWorkers = 4
)

var (
	errTooManyReads  = policy.Invalid("items", fmt.Sprintf("need more than %d facts; split the batch", maxBatchReads))
	errBatchTooLarge = policy.Invalid("items",
		fmt.Sprintf("are larger than %d MiB, with their facts; split the batch", maxBatchBytes>>20))
)

// batchItem is one item after all the work that needs no transaction.
type batchItem struct {
	index     int
	draft     *policy.Draft
	candidate *engine.Candidate
	likeness  policy.Likeness
	idle      idleness
	fault     error
}

// prepareItems drafts and freezes each item.
func (s *Service) prepareItems(ctx context.Context, in *batchIntake, submission bot.BatchSubmission) (err error) {
	if in.requester, err = in.snap.Directory.Requester(ctx, submission.Agent, submission.OnBehalfOf); err != nil {
		return err
	}
	items := make([]*batchItem, len(submission.Items))
	for i := range items {
		items[i] = &batchItem{index: i}
	}
	if err := in.draftEach(ctx, items, submission); err != nil {
		return err
	}
	idle, err := s.readIdleness(ctx, items[0].draft, submission.Claims.Session)
	if err != nil {
		return err
	}

	claims := submission.Claims
	if err := s.cpu.Run(ctx, submission.Agent, func() { claims = withoutSecrets(claims, items) }); err != nil {
		return err
	}

	now := in.snap.Now()
	err = eachItem(items, fewWorkers, func(item *batchItem) (err error) {
		terms := store.Terms{
			ExpiresAt: now.Add(item.draft.Lifetime), Claims: claims, UntilReceived: submission.UntilReceived,
			Batch: in.batch.ID,
		}
		if in.batch.InOrder {
			terms.Step = item.index + 1
			terms.ExpiresAt = now.Add(shortestLifetime(items))
		}
		item.idle = idle
		situation := policy.Situation{History: policy.History{Idle: idle.at(now)}}
		if item.candidate, err = in.snap.Admission.NewCandidate(ctx, item.draft, terms, situation); err != nil {
			return err
		}
		return s.cpu.RunBySize(ctx, item.candidate.Proposal, func() {
			item.likeness = in.snap.Policy.Likeness(item.draft.Intent, item.draft.Wording)
		})
	})
	if err == nil {
		err = in.checkWhole(items)
	}
	if err == nil {
		in.items = items
	}
	return err
}

// withoutSecrets masks the secrets of every item in the agent's words, since each item carries those.
func withoutSecrets(claims store.Claims, items []*batchItem) store.Claims {
	for _, item := range items {
		if secrets := item.draft.Wording.Secrets; len(secrets) > 0 {
			claims = card.ScrubClaims(claims, secrets.Scrubber(item.draft.Intent.Args))
		}
	}
	return claims
}

func (in *batchIntake) draftEach(ctx context.Context, items []*batchItem, submission bot.BatchSubmission) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	drafter := in.snap.Drafter.LimitReads(maxBatchReads, func() { stop(errTooManyReads) })
	var factBytes atomic.Int64
	workers := fewWorkers
	readsFacts := func(item bot.Item) bool { return in.snap.Policy.ReadsFacts(item.Action) }
	if slices.ContainsFunc(submission.Items, readsFacts) {
		workers = engine.Parallelism
	}

	err := eachItem(items, workers, func(item *batchItem) (err error) {
		asked := submission.Items[item.index]
		item.draft, err = drafter.Draft(ctx, policy.Request{
			ID: policy.NewID(), Agent: submission.Agent, Action: asked.Action, Args: asked.Args,
			OnBehalfOf: in.requester, Session: submission.Claims.Session, Binding: in.binding,
		})
		if err == nil && factBytes.Add(int64(len(item.draft.Intent.Facts))) > maxBatchBytes {
			stop(errBatchTooLarge)
		}
		return err
	})
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// eachItem shares the items among workers, and returns the fault of the first item that has one.
func eachItem(items []*batchItem, workers int, work func(*batchItem) error) error {
	var group sync.WaitGroup
	for worker := range min(workers, len(items)) {
		group.Go(func() {
			for i := worker; i < len(items); i += workers {
				items[i].fault = work(items[i])
			}
		})
	}
	group.Wait()
	for _, item := range items {
		if item.fault != nil {
			return inItem(item.index, item.fault)
		}
	}
	return nil
}

// inItem makes a fault of a request name the item that has it.
func inItem(index int, err error) error {
	invalid, ok := errors.AsType[*policy.InvalidError](err)
	if !ok {
		return err
	}
	faults := slices.Clone(invalid.Faults)
	for i := range faults {
		faults[i].Field = itemField(index) + "." + faults[i].Field
	}
	return &policy.InvalidError{Faults: faults}
}

func itemField(index int) string { return "items[" + strconv.Itoa(index) + "]" }

func shortestLifetime(items []*batchItem) time.Duration {
	shortest := items[0].draft.Lifetime
	for _, item := range items {
		shortest = min(shortest, item.draft.Lifetime)
	}
	return shortest
}

// checkWhole makes the checks that no item can make alone.
func (in *batchIntake) checkWhole(items []*batchItem) error {
	size := 0
	for _, item := range items {
		size += item.candidate.Proposal.Size()
	}
	if size > maxBatchBytes {
		return errBatchTooLarge
	}
	if !in.batch.InOrder {
		return nil
	}
	if i := slices.IndexFunc(items, func(item *batchItem) bool { return item.draft.Plan.NeedsAnswer }); i >= 0 {
		return policy.Invalid(itemField(i), "needs an answer, so it cannot be a step of a plan; propose it by itself")
	}
	in.fitsOneCard = size <= card.MaxSharedSize && in.countFiles(items) < card.MaxFiles
	return checkFactsOfSteps(items)
}

func (in *batchIntake) countFiles(items []*batchItem) (files int) {
	for _, item := range items {
		if len(item.draft.Wording.Binary) > 0 {
			files += len(card.Attachments(item.draft.Intent, item.draft.Wording))
		}
	}
	return files
}

// checkFactsOfSteps refuses a step whose facts an earlier step may change. What was approved would be out of date
// by the time that it ran.
func checkFactsOfSteps(steps []*batchItem) error {
	for i, step := range steps {
		sameResource := func(earlier *batchItem) bool {
			return policy.Fold(earlier.draft.Intent.Resource) == policy.Fold(step.draft.Intent.Resource)
		}
		earlier := slices.IndexFunc(steps[:i], sameResource)
		if step.draft.HasFacts && step.draft.Intent.Resource != "" && earlier >= 0 {
			return policy.Invalid(itemField(i), fmt.Sprintf("has facts on the resource of %s, which runs first and "+
				"may change them; propose this step once the plan is done", itemField(earlier)))
		}
	}
	return nil
}
