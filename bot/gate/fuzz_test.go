package gate_test

import (
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const freeTextPolicy = `
people: {ana: {}}
groups: {finance: {members: [ana]}}
agents: {agent: {actions: ["*"]}}
owners: [{resource: "*", group: finance}]
actions:
  run:
    tier: prepare
    schema: {type: object, additionalProperties: true}
    secret: [pin]
    resource: thing/{{ args.?thing }}
    summary: Run {{ args.?text }}
    execute: caller
`

// An agent that hears of an outage repeats its call, and would do so for ever.
func FuzzWhatAnAgentSendsIsKeptOrRefusedAndNeverTakenForAnOutage(f *testing.F) {
	for _, text := range []string{"plain", "\x00", "\xff", "\u202e", strings.Repeat("long ", 2000)} {
		f.Add(text, `{}`, "", "", `{}`)
		f.Add("run", `{}`, text, "", `{}`)
		f.Add("run", `{}`, "", text, `{}`)
	}
	for _, value := range []string{`{"thing":"\u0000"}`, `{"text":"\u0000","pin":"é"}`, `{"a":1,"a":2}`, "{\"a\":\"\xff\"}", `{`, ``} {
		f.Add("run", value, "", "é", `{}`)
		f.Add("run", `{}`, "", "", value)
	}
	rules, err := policy.Parse("policy.yaml", []byte(freeTextPolicy), nil)
	if err != nil {
		f.Fatal(err)
	}
	var gates []*gate.Gate
	for _, database := range []storetest.Database{storetest.SQLite(f), storetest.Postgres(f)} {
		gates = append(gates, gate.New(gate.Config{
			Policy: rules, Store: database.Open(f), ConsoleURL: &url.URL{}, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler),
		}))
	}
	f.Fuzz(func(t *testing.T, action, args, onBehalfOf, words, result string) {
		for _, g := range gates {
			report, err := g.Agents.Propose(t.Context(), bot.Submission{
				Caller: bot.Caller{Agent: "agent"}, Action: policy.ActionName(action), Args: []byte(args), OnBehalfOf: onBehalfOf, Key: string(policy.NewID()) + words,
				Claims: store.Claims{Session: words, Why: words, Doubts: []string{words}, Evidence: []store.Evidence{{Title: words, URL: words}}},
			})
			if err == nil && report.State == store.Approved {
				if _, err = g.Agents.Claim(t.Context(), bot.Caller{Agent: "agent"}, report.ID, []byte(args)); err == nil {
					_, err = g.Agents.ReportOutcome(t.Context(), bot.Caller{Agent: "agent"}, report.ID, store.Executed, []byte(result))
				}
			}
			if _, invalid := errors.AsType[*policy.InvalidError](err); err != nil && !invalid {
				t.Errorf("got %.300v, want it kept, or refused with the field at fault", err)
			}
		}
	})
}
