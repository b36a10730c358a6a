package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

// withTools gates a coding agent's tools by globs.
var withTools = withPolicy("\nactions:\n", `
actions:
  mcp__*: &tool
    tier: change
    schema: {type: object, additionalProperties: true}
    resource: file/project
    execute: caller
    on_unknown: record
  Web*: {<<: *tool, tier: prepare}
`)

func callOfTool(name string) string { return fmt.Sprintf(`{"action": %q, "args": {"q": "x"}}`, name) }

func TestRespellingAToolEvadesNoCooldownAndNoPause(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, callOfTool("mcp__github__Merge"))
		w.card(support, p.ID, "mcp__github__Merge")
		w.decide(ann, card, "Reject", "not_needed", "")
		w.wantState(p.ID, client.Rejected)
		w.wantState(w.propose(callOfTool("mcp__github__MERGE")).ID, client.Denied)
		w.wantState(w.propose(callOfTool("mcp__github__close")).ID, client.Pending)
		w.command(ann, "clear mcp__github__Merge file/project", "is over")
		w.wantState(w.propose(callOfTool("mcp__github__Merge")).ID, client.Pending)

		w.command(commander, "pause mcp__jira__*", "You have paused")
		w.command(commander, "pause WebFetch", "You have paused")
		w.command(commander, "pause Wbe*", "Nothing was paused")
		w.wantState(w.propose(callOfTool("mcp__Jira__create")).ID, client.Denied)
		w.wantState(w.propose(callOfTool("WebFETCH")).ID, client.Denied)
		w.wantState(w.propose(callOfTool("WebSearch")).ID, client.Approved)
	}, withTools)
}

func TestInventedToolsAddOnlySoManyMetrics(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for i := range 102 {
			w.propose(callOfTool(fmt.Sprint("Web", i)))
			w.clock.Advance(time.Second) // to stay within the agent's rate
		}
		scraped := w.monthScrape()
		if n := strings.Count(scraped, `countersign_proposals_total{action="Web`); n != 101 {
			w.Errorf("got %d series, want 100 and the glob's", n)
		}
		w.wantText("the metrics", scraped, `countersign_proposals_total{action="Web*",group="support",tier="prepare"} 2`)
	}, withTools, monthWithMetrics)
}

func TestAnUnknownOutcomeThatIsOnlyRecordedTroublesNobody(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		abandon := func(name string) client.Proposal {
			p := w.wantState(w.propose(callOfTool(name)).ID, client.Approved)
			w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
			w.clock.Advance(15 * time.Minute)
			return w.ends(p.ID, client.Indeterminate)
		}
		first := abandon("WebFetch")
		w.wantText("the message", first.Message, "the outcome is unknown", "Nobody needs to settle it")
		second := abandon("WebFetch")
		if second.ID == first.ID || strings.Contains(w.log.String(), "may have happened") {
			w.Error("the repeat was joined to the unknown outcome, or an alert was raised")
		}
		w.wantText("the metrics", w.monthScrape(), `action="WebFetch",group="support",state="indeterminate",tier="prepare"} 0`)
		w.proposal(w.report(first.ID, `{"state": "executed"}`), http.StatusOK)
		w.wantState(first.ID, client.Executed)

		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("it is erased", func() bool { return w.erased(second.ID) })
		w.proposal(w.report(second.ID, `{"state": "failed", "result": {"late": true}}`), http.StatusOK)
		if p := w.wantState(second.ID, client.Failed); p.Result != nil {
			w.Errorf("an erased proposal has the result %s", p.Result)
		}
	}, withTools, monthWithMetrics, withSettings("\nagents:", "\nretention: 24h\nagents:"))
}

func TestByDefaultAnUnknownOutcomeHoldsBackEveryToolOfItsGlob(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(callOfTool("WebFetch"))
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.proposal(w.report(p.ID, `{"state": "indeterminate"}`), http.StatusOK)
		w.wantState(w.propose(callOfTool("WebSearch")).ID, client.Pending)
	}, withTools, withPolicy("    on_unknown: record\n", ""))
}
