package recent_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot/recent"
)

// numbered answers each call with its number, once before has returned.
func numbered(clock clockwork.Clock, before func(ctx context.Context, call int32) error) *recent.Answers[int32] {
	var calls atomic.Int32
	return recent.New(clock, func(ctx context.Context, _ string) (int32, error) {
		call := calls.Add(1)
		return call, before(ctx, call)
	})
}

func expect(t *testing.T, answers *recent.Answers[int32], id string, want int32) {
	t.Helper()
	if got, err := answers.Get(t.Context(), id); got != want || err != nil {
		t.Errorf("%s: got the answer of call %d (%v), want that of call %d", id, got, err, want)
	}
}

func TestAnAnswerLastsTenSecondsFromTheQuestion(t *testing.T) {
	clock := clockwork.NewFakeClock()
	answers := numbered(clock, func(context.Context, int32) error { clock.Advance(4 * time.Second); return nil })
	expect(t, answers, "ann", 1)
	clock.Advance(6*time.Second - 1)
	expect(t, answers, "ann", 1)
	clock.Advance(1)
	expect(t, answers, "ann", 2)
	expect(t, answers, "bob", 3)
}

func TestAnAnswerThatArrivesTooOldIsAskedForAgain(t *testing.T) {
	clock := clockwork.NewFakeClock()
	expect(t, numbered(clock, func(_ context.Context, call int32) error {
		if call == 1 {
			clock.Advance(recent.MaxAge)
		}
		return nil
	}), "ann", 2)
}

func TestAHungCallFailsAndIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answers := numbered(clockwork.NewFakeClock(), func(ctx context.Context, call int32) error {
			if call == 1 {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		if _, err := answers.Get(t.Context(), "ann"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a time-out", err)
		}
		expect(t, answers, "ann", 2)
	})
}

func TestCallersShareOneCallThatOutlivesTheFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		answered := make(chan struct{})
		answers := numbered(clockwork.NewFakeClock(), func(ctx context.Context, _ int32) error { <-answered; return ctx.Err() })
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := answers.Get(impatient, "ann"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the caller's own time-out", err)
		}

		var callers sync.WaitGroup
		for range 5 {
			callers.Go(func() { expect(t, answers, "ann", 1) })
		}
		synctest.Wait()
		close(answered)
		callers.Wait()
	})
}
