package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

const returnOrder = `{"action": "order.return", "args": {"order": "1"}}`

const returnFacts = `
      order: {executor: files, path: "/orders/{{ args.order }}", keep: [status, customer, lines.sku], show: [status]}
      customer: {executor: files, path: "/customers/{{ facts.order.customer }}", keep: [city], show: []}
      products: {executor: files, each: facts.order.lines, path: "/products/{{ item.sku }}", keep: [shelf, cents], money: [cents], currency: USD}
      coupon: {executor: files, path: /coupon, keep: [code], missing: ok}
      patch: {executor: files, path: /patch, as: diff}`

// withReturns adds an action with those facts. The executor that they name must be added too.
func withReturns(facts string) option {
	return withPolicy("\nactions:\n", `
actions:
  order.return:
    tier: change
    schema: {type: object, properties: {order: {type: string}}}
    resource: order/{{ args.order }}
    execute: {executor: target}
    facts:`+facts+"\n")
}

// warehouse answers a GET of each path that it has, and any other with a 404.
type warehouse struct{ sync.Map }

func newWarehouse() *warehouse {
	house := &warehouse{}
	house.Store("/orders/1", `{"status": "delivered", "customer": "dana", "lines": `+
		`[`+strings.Repeat(`{"sku": "a"}, `, 19)+`{"sku": "b"}]}`)
	house.Store("/customers/dana", `{"city": "Oslo"}`)
	house.Store("/products/a", `{"shelf": "north"}`)
	house.Store("/products/b", `{"shelf": "south", "cents": 1250}`)
	house.Store("/patch", "@@ -1 +1 @@\n-<b>old</b>\n+new @everyone\n")
	return house
}

func (h *warehouse) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if body, found := h.Load(r.URL.Path); found {
		fmt.Fprint(w, body)
	} else {
		http.NotFound(w, r)
	}
}

func TestFactsForTheRulesDoNotBuryTheCardAndStayWithinReach(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.addFiles(newWarehouse().ServeHTTP, withReturns(returnFacts))
		p, _ := w.ask(support, returnOrder)
		card := w.card(support, p.ID, "delivered", "does not exist", "-<b>old</b>", "43 more values of", "/countersign show "+p.ID)
		if card.Contains("Oslo") || card.Contains("north") {
			w.Error("the card shows what is only for rules")
		}
		w.command(ann, "show "+p.ID, "Oslo", "products[19].shelf", "south")
		w.pageInOrder("ann", "/proposals/"+p.ID, "delivered", "<b>old</b>", "Also read for the rules (43)", "Oslo", "south")
	})
}

func TestASuccessorsCardSaysWhichFactChangedAndHow(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		house := newWarehouse()
		w.addFiles(house.ServeHTTP, withReturns(returnFacts))
		p, card := w.ask(support, returnOrder)
		house.Store("/products/b", `{"shelf": "cellar", "cents": 900}`)
		house.Store("/coupon", `{"code": "SPRING"}`)
		w.approve(ann, card)

		next := w.successor(p.ID)
		w.wantText("the message", w.get(p.ID).Message, "Facts changed at the target: coupon, products.")
		card = w.card(support, next, "Changed since the last card", "products[19].shelf", "south", "cellar", "SPRING", "$12.50", "$9.00")
		w.approve(ann, card)
		w.ends(next, client.Executed)
		w.wantEffects(1)
	})
}

func TestFactsThatDoNotDependOnEachOtherAreAllReadAtOnce(t *testing.T) {
	const count = 20
	var facts strings.Builder
	for i := range count {
		fmt.Fprintf(&facts, "\n      f%d: {executor: files, path: /%d, keep: [a]}", i, i)
	}
	onEachDatabase(t, func(w *world) {
		var arrived atomic.Int64
		all := make(chan struct{})
		w.addFiles(func(rw http.ResponseWriter, r *http.Request) {
			if arrived.Add(1) == count {
				close(all)
			}
			select {
			case <-all:
				fmt.Fprint(rw, `{"a": 1}`)
			case <-r.Context().Done():
			}
		}, withReturns(facts.String()), withSettings("timeout: 10m, headers", "timeout: 10s, headers"))
		w.wantState(w.propose(returnOrder).ID, client.Pending)
	})
}

func TestATargetThatIsSlowEndlessOrWrongDeniesAndIsNamed(t *testing.T) {
	t.Parallel()
	for want, misbehave := range map[string]http.HandlerFunc{
		"no answer within 1s": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
		"did not end within 1s": func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, `{"shelf": "`)
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		},
		"over 1 MiB": func(w http.ResponseWriter, _ *http.Request) {
			for range 1024 {
				if _, err := w.Write(make([]byte, 1<<16)); err != nil {
					return
				}
			}
		},
		"not a JSON object or list": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<h1>Sign in</h1>") },
	} {
		t.Run(want, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				routes := http.NewServeMux()
				routes.Handle("/", newWarehouse())
				routes.Handle("/products/b", misbehave)
				timeout := "timeout: 10m, headers"
				if strings.HasSuffix(want, "1s") {
					timeout = "timeout: 1s, headers"
				}
				w.addFiles(routes.ServeHTTP, withSettings("timeout: 10m, headers", timeout),
					withReturns("\n      products: {executor: files, each: \"['b']\", path: \"/products/{{ item }}\", keep: [shelf]}"))
				w.wantText("the message", w.wantState(w.propose(returnOrder).ID, client.Denied).Message, "products[0]: ", want)
			})
		})
	}
}

func TestAFactComesFromAnMCPTool(t *testing.T) {
	type question struct {
		Order string `json:"order"`
	}
	onEachDatabase(t, func(w *world) {
		var status atomic.Value
		status.Store("delivered")
		tools := sdk.NewServer(&sdk.Implementation{Name: "orders"}, nil)
		sdk.AddTool(tools, &sdk.Tool{Name: "order"},
			func(_ context.Context, _ *sdk.CallToolRequest, q question) (*sdk.CallToolResult, map[string]any, error) {
				if q.Order != "1" {
					return nil, nil, errors.New("no such order")
				}
				return nil, map[string]any{"status": status.Load(), "internal": "not for cards"}, nil
			})
		sdk.AddTool(tools, &sdk.Tool{Name: "note"},
			func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: `{"text": "Handle with care"}`}}}, nil, nil
			})
		upstream := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return tools }, nil))
		w.Cleanup(upstream.Close)
		w.Cleanup(w.stopAll)
		w.settings += fmt.Sprintf("  orders: {mcp: {url: %q}}\n", upstream.URL)
		w.restart(withReturns(`
      order: {executor: orders, tool: order, args: {order: args.order}, keep: [status]}
      note: {executor: orders, tool: note, keep: [text]}
      whole: {executor: orders, tool: note, as: text}`))

		unknown := w.propose(`{"action": "order.return", "args": {"order": "2"}}`)
		w.wantText("the message", w.wantState(unknown.ID, client.Denied).Message, "order: the tool reported an error")

		p, _ := w.ask(support, returnOrder)
		card := w.card(support, p.ID, "delivered", "note.text", `{"text": "Handle with care"}`)
		status.Store("returned")
		w.approve(ann, card)
		if w.card(support, w.successor(p.ID), "returned").Contains("not for cards") {
			w.Error("the card shows a field that is not kept")
		}
	})
}

func TestAnApprovalThatWaitsForItsFactsSaysSo(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		house := newWarehouse()
		w.addFiles(house.ServeHTTP, withReturns(returnFacts+"\n      note: {executor: files, path: /patch, as: text}"))
		p, card := w.ask(support, returnOrder)
		if card.Contains("U+000A") {
			w.Error("the card spells out the line break that ends a text")
		}
		house.Delete("/customers/dana")
		w.approve(ann, card)
		w.card(support, p.ID, "Its facts cannot be read from the target")
		w.wantText("the message", w.wantState(p.ID, client.Approved).Message, "Its facts cannot be read")
		w.wantEffects(0)
	})
}
