package gate_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/sweep"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	scheduleSeed = 1
	// mostSends is the first call and the five resends that an idempotent action may have.
	mostSends = 6
)

// The tier lets payments through without a click. Each has its own resource, so that one whose outcome is
// unknown sends no other to review.
const paymentsPolicy = `
people: {ana: {}}
groups: {finance: {members: [ana]}}
agents: {agent: {actions: ["*"]}}
owners: [{resource: "*", group: finance}]
actions:
  pay: &pay
    tier: prepare
    schema: {type: object, properties: {invoice: {type: integer}}}
    resource: invoice/{{ args.invoice }}
    execute: {executor: bank, method: POST, path: "/invoices/{{ args.invoice }}"}
    verify:
      path: /payments/{{ result.payment }}
      matches: response.body.paid
      absent: response.status == 404
      within: 1s
      search: {path: "/invoices/{{ args.invoice }}", matches: response.body.paid, absent: response.status == 404}
  pay_idempotently:
    <<: *pay
    execute: {executor: bank, method: POST, path: "/invoices/{{ args.invoice }}", idempotent: true}
`

// fate is what the target does with one call: whether it acts, and what the gate then hears.
type fate struct {
	acts  bool
	reply replyKind
}

type replyKind string

const (
	answers replyKind = "answers"
	hangs   replyKind = "hangs"
	drops   replyKind = "drops the connection"
	lies    replyKind = "falsely says 200"
)

var fates = []fate{{true, answers}, {true, hangs}, {true, drops}, {false, answers}, {false, hangs}, {false, drops}, {false, lies}}

func (f fate) String() string {
	if f.acts {
		return "acts and " + string(f.reply)
	}
	return "does nothing and " + string(f.reply)
}

// invoice is the schedule for one proposal, and the truth about what came of it.
type invoice struct {
	idempotent bool
	// hidden keeps its payment from every read, as a lagging index would. Absence then proves nothing.
	hidden bool
	// draw gives the fate of its next call. It has a source of its own, so the order of goroutines changes nothing.
	draw func() fate

	met    []fate
	paidBy []policy.ID // the idempotency key of each effect
}

func newInvoice(number int) *invoice {
	random := rand.New(rand.NewPCG(scheduleSeed, uint64(number)))
	in := &invoice{idempotent: random.IntN(2) == 0, hidden: random.IntN(5) == 0}
	in.draw = func() fate { return fates[random.IntN(len(fates))] }
	if random.IntN(10) == 0 { // chance alone would seldom use up the resends
		always := in.draw()
		in.draw = func() fate { return always }
	}
	return in
}

func (in *invoice) action() policy.ActionName {
	if in.idempotent {
		return "pay_idempotently"
	}
	return "pay"
}

// breach names the promise that the gate broke over this invoice, or is empty.
func (in *invoice) breach(p store.Proposal) string {
	happened := len(in.paidBy) > 0
	switch {
	case !p.Done():
		return "never ended"
	case len(in.met) == 0:
		return "was never sent"
	case len(in.paidBy) > 1:
		return "happened twice"
	case len(in.met) > 1 && !in.idempotent:
		return "was sent again, and is not idempotent"
	case len(in.met) > mostSends:
		return "was sent too often"
	case len(in.met) != len(p.Attempts):
		return "has a ledger that does not list each call once"
	case p.State == store.Failed && happened:
		return "is called failed, and happened"
	case p.State == store.Verified && !happened:
		return "is called verified, and did not happen"
	case p.State != store.Verified && happened && !in.hidden:
		return "is not verified, though the target shows it"
	default:
		return ""
	}
}

// unreliableBank is an executor that follows each invoice's schedule. A payment has its invoice's number.
type unreliableBank struct {
	mu       sync.Mutex
	invoices []*invoice
}

func (*unreliableBank) Terms() bot.ExecutorTerms {
	return bot.ExecutorTerms{Timeout: time.Second, Concurrency: 256}
}

func (b *unreliableBank) Execute(ctx context.Context, order bot.Order) bot.Response {
	number := numberIn(order.HTTP.Path)
	switch f := b.receive(number, order.ID); {
	case f.reply == hangs:
		<-ctx.Done()
		return bot.Response{Outcome: store.Unknown, Detail: "timed out"}
	case f.reply == drops:
		return bot.Response{Outcome: store.Unknown, Detail: "connection lost"}
	case f.acts, f.reply == lies:
		return bot.Response{Outcome: store.Accepted, Detail: "HTTP 200", Body: fmt.Appendf(nil, `{"payment":%d}`, number)}
	default:
		return bot.Response{Outcome: store.Declined, Detail: "HTTP 402"}
	}
}

// receive gives a call its fate, and its effect if it has one.
func (b *unreliableBank) receive(number int, key policy.ID) fate {
	b.mu.Lock()
	defer b.mu.Unlock()
	in := b.invoices[number]
	f := in.draw()
	in.met = append(in.met, f)
	if duplicate := in.idempotent && slices.Contains(in.paidBy, key); f.acts && !duplicate {
		in.paidBy = append(in.paidBy, key)
	}
	return f
}

func (b *unreliableBank) Read(_ context.Context, query policy.Query) (policy.Reply, error) {
	target := query.Path
	b.mu.Lock()
	defer b.mu.Unlock()
	if in := b.invoices[numberIn(target)]; len(in.paidBy) == 0 || in.hidden {
		return policy.Reply{Status: http.StatusNotFound}, nil
	}
	return policy.Reply{Status: http.StatusOK, Body: []byte(`{"paid":true}`)}, nil
}

func numberIn(target string) int {
	number, err := strconv.Atoi(path.Base(target))
	if err != nil {
		panic(err)
	}
	return number
}

// payAll proposes every invoice to a running gate, and returns the proposals once all is quiet. It must
// be called in a bubble.
func (b *unreliableBank) payAll(t *testing.T) []store.Proposal {
	t.Helper()
	rules, policyErr := policy.Parse("policy.yaml", []byte(paymentsPolicy), nil)
	schedule, scheduleErr := sweep.ParseSchedule("@every 10s")
	if err := errors.Join(policyErr, scheduleErr); err != nil {
		t.Fatal(err)
	}
	db := storetest.SQLite(t).Open(t)
	g := gate.New(gate.Config{
		Policy: rules, Store: db, Sweep: schedule, ConsoleURL: &url.URL{}, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
		Executors: map[policy.ExecutorName]bot.Executor{"bank": b},
	})

	ids := make([]policy.ID, len(b.invoices))
	var agents errgroup.Group
	agents.SetLimit(256) // side by side, proposals share commits
	// The gate gets several times as long as any schedule needs. In a bubble, its idle time costs nothing.
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	var running sync.WaitGroup
	running.Go(func() { g.Run(ctx) })
	for number, in := range b.invoices {
		agents.Go(func() error {
			report, err := g.Agents.Propose(ctx, bot.Submission{Caller: bot.Caller{Agent: "agent"}, Action: in.action(), Args: fmt.Appendf(nil, `{"invoice":%d}`, number)})
			ids[number] = report.ID
			return err
		})
	}
	err := agents.Wait()
	if running.Wait(); err != nil {
		t.Fatal(err)
	}

	proposals := make([]store.Proposal, len(ids))
	for number, id := range ids {
		if proposals[number], err = db.Proposal(t.Context(), id); err != nil {
			t.Fatal(err)
		}
	}
	return proposals
}

func TestUnreliableTargetNeverMakesTheGateRepeatOrMisreportAnEffect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		bank := &unreliableBank{}
		for number := range storetest.Size(300, 10_000) {
			bank.invoices = append(bank.invoices, newInvoice(number))
		}

		calls, endings, sends := map[fate]int{}, map[store.State]int{}, map[int]int{}
		deduplicated, refusedAfterActing := 0, 0
		for number, p := range bank.payAll(t) {
			in := bank.invoices[number]
			if breach := in.breach(p); breach != "" {
				t.Fatalf("%s of invoice %d %s: it is %s, and the target %q", p.Action, number, breach, p.State, in.met)
			}
			endings[p.State]++
			sends[len(in.met)]++
			acted := false
			for _, f := range in.met {
				calls[f]++
				if acted && f.acts {
					deduplicated++
				} else if acted && f.reply == answers {
					refusedAfterActing++
				}
				acted = acted || f.acts
			}
		}
		t.Logf("calls by fate: %v\nproposals by state: %v\nproposals by number of calls: %v", calls, endings, sends)

		// The promises are only worth something if the schedule put each of them to the test.
		occurrences := map[string]int{
			"the resends run out":                        sends[mostSends],
			"the target deduplicates a resend":           deduplicated,
			"the target refuses a resend of what it did": refusedAfterActing,
		}
		for _, f := range fates {
			occurrences["the target "+f.String()] = calls[f]
		}
		for _, state := range []store.State{store.Verified, store.Failed, store.Contradictory, store.Indeterminate} {
			occurrences["a proposal ends "+string(state)] = endings[state]
		}
		for what, times := range occurrences {
			if times == 0 {
				t.Errorf("the schedule has no case in which %s", what)
			}
		}
	})
}
