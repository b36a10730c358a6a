package e2e

import (
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const pageBenchPolicy = `
people: {ann: {}, fay: {}, sam: {}}
groups: {support: {members: [ann]}, finance: {members: [fay]}, audit: {members: [sam]}}
agents: {helper: {actions: [refund]}}
owners: [{resource: order/*, group: support}]
actions:
  refund:
    tier: change
    schema: {type: object, required: [order], properties: {order: {type: string}}}
    resource: order/{{ args.order }}
    execute: {executor: target}
limits: [{name: per-order, actions: [refund], per: [args.order], window: 30d, max: 5}]
oversight: {group: audit}
`

func BenchmarkPages(b *testing.B) {
	for name, newDatabase := range map[string]func(testing.TB) storetest.Database{"sqlite": storetest.SQLite, "postgres": storetest.Postgres} {
		for _, size := range []int{1000, 1_000_000} {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				pages, id := pageBenchConsole(b, newDatabase(b), size)
				for _, page := range [][3]string{
					{"queue", "ann", "/"}, {"history", "ann", "/history"}, {"by-id", "ann", "/history?q=" + id},
					{"no-match", "sam", "/history?q=absent"}, {"quiet-group", "fay", "/history"}, {"period", "ann", "/history?from=2000-01-01&to=2999-01-01"},
					{"timeline", "ann", "/proposals/" + id + "/timeline"}, {"reviews", "sam", "/reviews"}, {"limits", "ann", "/limits"}, {"policy", "ann", "/policy"},
				} {
					b.Run(page[0], func(b *testing.B) {
						signedIn := httptest.NewRecorder()
						if err := pages.SignIn(b.Context(), signedIn, policy.Principal(page[1])); err != nil {
							b.Fatal(err)
						}
						request := httptest.NewRequest(http.MethodGet, page[2], nil)
						cookie, _, _ := strings.Cut(signedIn.Header().Get("Set-Cookie"), ";")
						request.Header.Set("Cookie", cookie)
						for b.Loop() {
							response := httptest.NewRecorder()
							if pages.ServeHTTP(response, request); response.Code != http.StatusOK {
								b.Fatalf("got %d", response.Code)
							}
						}
					})
				}
			})
		}
	}
}

// pageBenchConsole returns a console over copies of one finished proposal, and that proposal's id.
func pageBenchConsole(b *testing.B, db storetest.Database, size int) (*console.Console, string) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	rules, err := policy.Parse("policy.yaml", []byte(pageBenchPolicy), nil)
	must(err)
	records, clock, log := db.Open(b), clockwork.NewRealClock(), slog.New(slog.NewTextHandler(b.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	gate := bot.New(bot.Config{Policy: rules, Store: records, Executors: map[policy.ExecutorName]bot.Executor{"target": pageBenchExecutor{}}, Clock: clock, Log: log})
	must(gate.Publish(b.Context(), rules))

	p := store.Proposal{ID: policy.NewID(), Agent: "helper", Action: "refund", Resource: "order/A-1", State: store.Withdrawn}
	p.Intent = policy.Frozen(`{"args":{"note":"` + strings.Repeat("x", 300) + `"}}`)
	p.Digest, p.CreatedAt, p.Wording.Summary = p.Intent.Digest(), time.Now(), "Refund order A-1"
	p.Verdict = policy.Verdict{
		Outcome: policy.Review, Tier: policy.Change, Owner: "support", Seats: []policy.GroupName{"support"},
		Charges: []policy.Charge{{Limit: "per-order", Budget: p.Digest, Amount: 1, Max: 5, Window: policy.Period(time.Hour), Counted: true}},
	}
	entry := store.Entry{At: p.CreatedAt, Event: store.EventProposed, Proposal: p.ID, Digest: p.Digest, Agent: p.Agent, Action: p.Action, State: p.State}
	must(records.Write(b.Context(), store.Needs{Proposals: []policy.ID{p.ID}}, func(*store.View) (store.Change, error) {
		return store.Change{Created: []store.Proposal{p}, Entries: []store.Entry{entry}}, nil
	}))
	numbers := fmt.Sprintf("WITH RECURSIVE n (i) AS (SELECT 3 UNION ALL SELECT i + 1 FROM n WHERE i <= %d) ", size)
	db.Exec(b, numbers+`INSERT INTO proposals (id, seq, agent, action, resource, audience, state, progress, terms, intent)
		SELECT 'copy' || i, i, agent, action, resource || i, audience, state, progress, terms, intent FROM n, proposals`)
	db.Exec(b, numbers+`INSERT INTO audit_entries SELECT i, replace(entry, '`+string(p.ID)+`', 'copy' || i), hash FROM n, audit_entries WHERE seq = 2`)
	if db.IsPostgres() {
		db.Exec(b, "VACUUM ANALYZE")
	}
	return console.New(console.Config{Gate: gate.Reviews, Clock: clock, Log: log, SessionKey: make([]byte, 32)}), string(p.ID)
}

// pageBenchExecutor is never called.
type pageBenchExecutor struct{ bot.Executor }

func (pageBenchExecutor) Terms() bot.ExecutorTerms { return bot.ExecutorTerms{} }
