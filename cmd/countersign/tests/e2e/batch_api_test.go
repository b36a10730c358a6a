package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
)

const (
	refundOfB1 = `{"action": "orders.refund", "args": {"order": "B-1", "amount": 100}}`
	refundOfB2 = `{"action": "orders.refund", "args": {"order": "B-2", "amount": 200}}`
)

func itemList(items ...string) string { return `{"items": [` + strings.Join(items, ", ") + `]}` }

func (w *world) callBatches(method, path, body string, headers ...string) reply {
	return w.call(helperToken, method, "/v1/batches"+path, body, headers...)
}

func (w *world) wantItemStates(b client.Batch, want ...client.State) {
	w.Helper()
	if got := mapped(b.Proposals, func(p client.Proposal) client.State { return p.State }); !slices.Equal(got, want) {
		w.Fatalf("the items are %q, want %q: %s", got, want, b.Message)
	}
}

// approveAllOf presses the first button of the card that has the batch's id.
func (w *world) approveAllOf(batch string) {
	w.Helper()
	card := w.slack.WaitMessage(support, batch)
	w.must(w.slack.Press(ann, card, card.Buttons[0]).Err)
}

func TestTheAPIHoldsItsAnswerUntilABatchIsDone(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		request := itemList(refundOfB1, refundOfB2, trailLookup)
		first := w.callBatches(http.MethodPost, "", request, "Idempotency-Key", "k")
		b := decode[client.Batch](w, first, http.StatusCreated)
		if b.Done || b.InOrder || b.Proposals[1].Batch != b.ID || first.header.Get("Location") != "/v1/batches/"+b.ID {
			w.Errorf("got %s at %s", first.body, first.header.Get("Location"))
		}
		answers := make(chan reply, 2)
		go func() { answers <- w.callBatches(http.MethodGet, "/"+strings.ToLower(b.ID)+"?wait=5m", "") }()
		go func() { answers <- w.callBatches(http.MethodPost, "?wait=5m", request, "Idempotency-Key", "k") }()
		w.approveAllOf(b.ID)
		for range 2 {
			done := decode[client.Batch](w, <-answers, http.StatusOK)
			w.wantItemStates(done, client.Executed, client.Executed, client.Executed)
			if done.ID != b.ID || !done.Done {
				w.Errorf("got %+v", done)
			}
		}

		w.wantProblem(w.callBatches(http.MethodPost, "", itemList(refundOfB1), "Idempotency-Key", "k"), http.StatusUnprocessableEntity)
		read := decode[client.Batch](w, w.callBatches(http.MethodPost, "?wait=5m", itemList(trailLookup)), http.StatusCreated)
		w.wantItemStates(read, client.Executed)
		w.wantEffects(4)
	}, withAlikeRefunds)
}

func TestAWaitForABatchRunsOutAndOnlyItsAgentCanReachIt(t *testing.T) {
	w := mcpWorld(t, withAlikeRefunds)
	b := decode[client.Batch](w, w.callBatches(http.MethodPost, "", itemList(refundOfB1, refundOfB2)), http.StatusCreated)
	answer := make(chan reply, 1)
	go func() { answer <- w.callBatches(http.MethodGet, "/"+b.ID+"?wait=1s", "") }()
	w.inTime("the wait is over", func() bool { return len(answer) > 0 })
	w.wantItemStates(decode[client.Batch](w, <-answer, http.StatusOK), client.Pending, client.Pending)

	for path, method := range map[string]string{"": "GET", "?wait=1s": "GET", "/withdraw": "POST", "/receipt": "POST"} {
		w.wantProblem(w.call(otherToken, method, "/v1/batches/"+b.ID+path, ""), http.StatusNotFound, "no such batch")
		w.wantProblem(w.callBatches(method, "/nonsense"+path, ""), http.StatusNotFound, "no such batch")
		w.wantProblem(w.call("wrong", method, "/v1/batches/"+b.ID+path, ""), http.StatusUnauthorized)
	}
	w.wantProblem(w.callBatches(http.MethodPost, "/"+b.ID+"/receipt", ""), http.StatusConflict, "no outcome yet")
	w.wantEffects(0)
}

func TestAMalformedBatchIsRefusedByTheNameOfItsItem(t *testing.T) {
	w := mcpWorld(t)
	for request, location := range map[string]string{
		itemList(refundOfB1, with(refundOfB2, `"tier": "observe"`)):     "items[1].tier",
		itemList(refundOfB1, `{"args": {}}`):                            "items[1].action",
		itemList(refundOfB1, `{"action": 7, "args": {}}`):               "items[1].action",
		itemList(refundOfB1, `{"action": "orders.refund"}`):             "items[1].args",
		itemList(refundOfB1, `{"action": "orders.refund", "args": []}`): "items[1].args",
		itemList(refundOfB1, `{"action": "no.such", "args": "text"}`):   "items[1].args",
		itemList(refundOfB1, refund(0)):                                 "items[1].args.amount",
		itemList(refundOfB1, `"text"`):                                  "items[1]",
		itemList():                                                      "items",
		itemList(slices.Repeat([]string{refundOfB1}, 201)...):           "items",
		with(itemList(refundOfB1), `"in_order": "yes"`):                 "in_order",
		with(itemList(refundOfB1), `"action": "orders.refund"`):         "action",
	} {
		w.wantProblem(w.callBatches(http.MethodPost, "", request), http.StatusUnprocessableEntity, fmt.Sprintf(`"location":%q`, location))
	}
	w.wantProblem(w.callBatches(http.MethodPost, "", `{"items": [`), http.StatusBadRequest)
	w.wantProblem(w.callBatches(http.MethodPost, "?wait=1h", itemList(refundOfB1)), http.StatusUnprocessableEntity, "wait")
	w.wantProblem(w.callBatches(http.MethodPost, "", itemList(refundOfB1+strings.Repeat(" ", 2<<20))), http.StatusRequestEntityTooLarge)
	w.wantNoProposals()
	w.wantText("the description", w.call("", http.MethodGet, "/openapi.json", "").body,
		`"/v1/batches"`, `"/v1/batches/{id}"`, `"/v1/batches/{id}/withdraw"`, `"BatchRequest"`, `"in_order"`)
}

func TestTheGoClientProposesWaitsForAndWithdrawsBatches(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		gate, ctx := w.goClient(), w.Context()
		request := client.BatchRequest{InOrder: true, Items: []client.Item{
			{Action: "orders.lookup", Args: []byte(`{"order": "B-1"}`)},
			{Action: "orders.refund", Args: []byte(`{"order": "B-1", "amount": 100}`)},
		}}
		plan, err := gate.ProposeBatch(ctx, request, client.Options{Key: "plan"})
		w.must(err)
		w.approveAllOf(plan.ID)
		if plan, err = gate.WaitBatch(ctx, plan); err != nil || !plan.Ran() || plan.Proposals[1].Step != 2 {
			w.Fatalf("got %+v, %v", plan, err)
		}
		if again, err := gate.ProposeBatch(ctx, request, client.Options{Key: "plan"}); err != nil || again.ID != plan.ID {
			w.Errorf("the repeat got %+v, %v", again, err)
		}

		request.InOrder = false
		b, err := gate.ProposeBatch(ctx, request, client.Options{Key: "batch"})
		w.must(err)
		w.ends(b.Proposals[0].ID, client.Executed)
		for _, call := range []func() (client.Batch, error){
			func() (client.Batch, error) { return gate.WithdrawBatch(ctx, b.ID) },
			func() (client.Batch, error) { return gate.WithdrawBatch(ctx, b.ID) },
			func() (client.Batch, error) { return gate.PollBatch(ctx, b.ID, time.Minute) },
			func() (client.Batch, error) { return gate.GetBatch(ctx, b.ID) },
		} {
			latest, err := call()
			w.must(err)
			w.wantItemStates(latest, client.Executed, client.Withdrawn)
		}
		w.wantEffects(3)
	})
}

func (w *world) toolNames(token string) []string {
	session := w.mcpConnect(token)
	defer session.Close()
	list, err := session.ListTools(w.Context(), nil)
	w.must(err)
	return mapped(list.Tools, func(tool *sdk.Tool) string { return tool.Name })
}

func TestTheBatchToolIsListedOnlyBesideAnActionWithBatch(t *testing.T) {
	w := mcpWorld(t, withAlikeRefunds)
	if !slices.Contains(w.toolNames(helperToken), "propose_batch") || slices.Contains(w.toolNames(otherToken), "propose_batch") {
		w.Errorf("the agents have %q and %q", w.toolNames(helperToken), w.toolNames(otherToken))
	}
	w.mcpAnswers("propose_batch", with(itemList(refundOfB1), `"on_behalf_of": "bob"`), true, "Not run", "takes only items")
	w.mcpAnswers("propose_batch", itemList(refundOfB1, `{"tool": "x"}`), true, "Not run", "items[1]")
	w.mcpAnswers("propose_batch", itemList(refundOfB1, refund(0)), true, "Not run", "items[1].args.amount")
	w.wantNoProposals()
}

func TestAnActionKeepsItsNameFromTheBatchTool(t *testing.T) {
	w := mcpWorld(t, withAlikeRefunds, withPolicy("  keys.export:",
		"  propose_batch: {tier: observe, schema: {type: object}, resource: order/any, execute: {executor: target}}\n  keys.export:"))
	w.wantText("the tools", strings.Join(w.toolNames(helperToken), " "), "propose_batch propose_batch_")
	w.mcpAnswers("propose_batch", `{}`, false, `result: {"ok":true}`)
	w.mcpAnswers("propose_batch_", itemList(trailLookup, `{"action": "keys.export"}`), true,
		"Item 1, orders.lookup, is executed", `result: {"ok":true}`, "Item 2, keys.export, is denied")
	w.wantEffects(2)
}

func TestRepeatsOfTheBatchToolJoinUntilTheResultsAreHandedOver(t *testing.T) {
	for name, args := range map[string]string{
		"batch": itemList(refund(100), refund(200)),
		"plan":  with(itemList(refund(100), refund(200)), `"in_order": true`),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.mcpHolds("propose_batch", args, "Not finished", "2 pending")
				w.mcpHolds("propose_batch", args, "Not finished", "2 pending")
				batch := w.mcpPending().Batch
				w.approveAllOf(batch)
				decode[client.Batch](w, w.callBatches(http.MethodGet, "/"+batch+"?wait=5m", ""), http.StatusOK)
				w.clock.Advance(time.Hour)

				answer := w.mcpCall(w.Context(), "propose_batch", args)
				w.inTime("the call is answered", func() bool { return len(answer) > 0 })
				w.mcpWant(<-answer, false, "Item 2, orders.refund, is executed", `result: {"ok":true}`, "Nothing ran just now")
				w.mcpHolds("propose_batch", args, "Not finished", "2 pending")
				w.wantEffects(2)
			}, withAlikeRefunds)
		})
	}
}

func TestAnItemThatEndsLongBeforeItsBatchIsNotProposedAgain(t *testing.T) {
	w := mcpWorld(t)
	args := itemList(`{"action": "credit.grant", "args": {"amount": 5}}`, refundOfB1, refundOfB2)
	w.mcpHolds("propose_batch", args, "Not finished")
	b := decode[client.Batch](w, w.callBatches(http.MethodGet, "/"+w.mcpPending().Batch, ""), http.StatusOK)
	w.ends(b.Proposals[0].ID, client.Executed)
	w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+b.Proposals[1].ID+"/withdraw", ""), http.StatusOK)

	w.clock.Advance(15 * time.Minute)
	w.mcpHolds("propose_batch", args, "1 executed, 1 withdrawn, 1 pending")
	w.approve(ann, w.card(support, b.Proposals[2].ID))
	w.mcpAnswers("propose_batch", args, true, b.Proposals[0].ID+"). It ran for an earlier call", "Item 3, orders.refund, is executed")
	w.wantEffects(2)
}

func TestAnExportNamesTheBatchTheStepAndTheSharedDecision(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		request := with(itemList(refundOfB1, refundOfB2), `"in_order": true`)
		plan := decode[client.Batch](w, w.callBatches(http.MethodPost, "", request), http.StatusCreated)
		w.approveAllOf(plan.ID)
		w.ends(plan.Proposals[1].ID, client.Executed)

		export := w.trailExport(audit.Selection{}, audit.JSONL)
		w.wantText("the export", export,
			fmt.Sprintf(`"batch":%q,"step":2`, plan.ID), fmt.Sprintf(`"shared_card":%q,"together":2`, plan.ID))
		w.trailWant("the database", w.trailVerify(), true)
		w.trailWant("the export", w.trailVerifyFile(export), true)
		w.trailWant("a moved step", w.trailVerifyFile(w.replace(export, `"step":2`, `"step":3`)), false)
	})
}
