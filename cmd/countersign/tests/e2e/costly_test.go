package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

// searching adds an action that takes an and/or filter, and a list of texts.
var searching = withPolicy("\nactions:\n", `
actions:
  orders.search:
    tier: observe
    resource: order/all
    execute: {executor: target}
    schema:
      type: object
      properties:
        filter: {$ref: "#/$defs/filter"}
        ids: {type: array, items: {type: string}}
      $defs:
        filters: {type: array, items: {$ref: "#/$defs/filter"}}
        filter:
          oneOf:
            - {required: [op], properties: {op: {const: and}, of: {$ref: "#/$defs/filters"}}}
            - {required: [op], properties: {op: {const: or}, of: {$ref: "#/$defs/filters"}}}
            - {required: [field], properties: {field: {type: string}}}
`)

func TestCostlyArgumentsGetAnAnswer(t *testing.T) {
	search := func(args string) string { return `{"action": "orders.search", "args": {` + args + `}}` }
	filter := func(leaf string) string {
		return search(`"filter": ` + strings.Repeat(`{"op":"or","of":[`, 24) + leaf + strings.Repeat(`]}`, 24))
	}
	ids := func(item string, n int) string { return search(`"ids": [` + strings.Repeat(item+",", n) + item + `]`) }

	onEachDatabase(t, func(w *world) {
		w.wantProblem(w.post(filter(`{"field":1}`)), http.StatusUnprocessableEntity, "args.filter")
		w.wantProblem(w.post(ids("1", 500_000)), http.StatusUnprocessableEntity, "args.ids[0]", "must be of type string")
		w.wantProblem(w.post(ids("{}", 300_000)), http.StatusUnprocessableEntity, "more than 100000 objects and lists")
		w.wantNoProposals()

		w.ends(w.propose(filter(`{"field":"total"}`)).ID, client.Executed)
		w.wantEffects(1)
	}, searching)
}
