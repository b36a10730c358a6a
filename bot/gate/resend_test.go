package gate_test

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAnAttemptIsStillInDoubtWhileItsResendIsInFlight(t *testing.T) {
	storetest.EachInBubble(t, func(t *testing.T, database storetest.Database) {
		rules, policyErr := policy.Parse("policy.yaml", []byte(paymentsPolicy), nil)
		schedule, scheduleErr := sweep.ParseSchedule("@every 10s")
		if err := errors.Join(policyErr, scheduleErr); err != nil {
			t.Fatal(err)
		}
		db, unanswered := database.Open(t), &invoice{draw: func() fate { return fate{false, hangs} }}
		g := gate.New(gate.Config{
			Policy: rules, Store: db, Sweep: schedule, ConsoleURL: &url.URL{}, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
			Executors: map[policy.ExecutorName]bot.Executor{"bank": &unreliableBank{invoices: []*invoice{unanswered}}},
		})
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		running.Go(func() { g.Run(ctx) })
		defer func() { cancel(); running.Wait() }()
		pay := func(key string) store.Proposal {
			report, err := g.Agents.Propose(ctx, bot.Submission{Caller: bot.Caller{Agent: "agent"}, Action: "pay_idempotently", Args: []byte(`{"invoice":0}`), Key: key})
			if err != nil {
				t.Fatal(err)
			}
			return report.Proposal
		}

		pay("first")
		time.Sleep(3500 * time.Millisecond) // a second each for the call, the search and the pause, and half of the resend's
		synctest.Wait()
		if first := pay("first"); first.State != store.Executing || len(first.Attempts) != 2 {
			t.Fatalf("the first is %s after %d attempts, want its resend in flight", first.State, len(first.Attempts))
		}
		if second := pay("second"); second.State != store.Pending || !second.Verdict.Cites(policy.UnknownOutcome) {
			t.Errorf("the second is %s for %q, want it pending for the unknown outcome", second.State, second.Verdict.Codes())
		}
	})
}
