package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/jonboulle/clockwork"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store/storetest"
)

// mcpProxy passes requests on as a reverse proxy would, under the public host name.
type mcpProxy struct{ token string }

func (p mcpProxy) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Host = "gate.example.com"
	r.Header.Set("Authorization", "Bearer "+p.token)
	return agentClient.Transport.RoundTrip(r)
}

func (w *world) mcpConnect(token string) *sdk.ClientSession {
	w.Helper()
	transport := &sdk.StreamableClientTransport{Endpoint: w.url + "/mcp?hold=10s", HTTPClient: &http.Client{Transport: mcpProxy{token}}}
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(w.Context(), transport, nil)
	w.must(err)
	return session
}

// mcpCall calls in the background. The result is nil if the client gave up.
func (w *world) mcpCall(ctx context.Context, name, args string) <-chan *sdk.CallToolResult {
	session, answer := w.mcpConnect(helperToken), make(chan *sdk.CallToolResult, 1)
	go func() {
		defer session.Close()
		result, _ := session.CallTool(ctx, &sdk.CallToolParams{Name: name, Arguments: json.RawMessage(args)})
		answer <- result
	}()
	return answer
}

func (w *world) mcpAnswers(name, args string, isError bool, parts ...string) {
	w.Helper()
	w.mcpWant(<-w.mcpCall(w.Context(), name, args), isError, parts...)
}

// mcpHolds lets the hold run out.
func (w *world) mcpHolds(name, args string, parts ...string) {
	w.Helper()
	answer := w.mcpCall(w.Context(), name, args)
	w.inTime("the hold is over", func() bool { return len(answer) > 0 })
	w.mcpWant(<-answer, true, append(parts, "Repeat this call")...)
}

func (w *world) mcpWant(result *sdk.CallToolResult, isError bool, parts ...string) {
	w.Helper()
	if result == nil || result.IsError != isError {
		w.Fatalf("got %s, want isError %t", mcpJSON(result), isError)
	}
	var text strings.Builder
	for _, content := range result.Content {
		text.WriteString(content.(*sdk.TextContent).Text + "\n")
	}
	w.wantText("the result", text.String(), parts...)
}

func mcpJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// mcpPending waits until the newest proposal is pending, with its card posted.
func (w *world) mcpPending() (p client.Proposal) {
	w.Helper()
	w.eventually("a proposal is pending", func() bool {
		page := decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals?limit=1", ""), http.StatusOK)
		if len(page.Proposals) > 0 {
			p = page.Proposals[0]
		}
		return p.State == client.Pending && p.Delivery == "posted"
	})
	return p
}

func mcpWorld(t *testing.T, options ...option) *world {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), options...)
	w.start()
	return w
}

const mcpRefund = `{"order": "A-1", "amount": 100}`

func TestRepeatsOfAToolCallJoinItUntilItsResultIsHandedOver(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		ctx, giveUp := context.WithCancel(w.Context())
		abandoned := w.mcpCall(ctx, "orders.refund", mcpRefund)
		p := w.mcpPending()
		giveUp()
		<-abandoned
		w.mcpHolds("orders.refund", mcpRefund, "Pending, not run", p.ID)

		w.approve(ann, w.card(support, p.ID))
		w.ends(p.ID, client.Executed)
		w.mcpAnswers("orders.refund", mcpRefund, false, `result: {"ok":true}`, "Nothing ran just now")
		w.mcpHolds("orders.refund", mcpRefund, "Pending, not run")
		if w.mcpPending().ID == p.ID {
			w.Error("a call after the result joined the old proposal")
		}
		w.wantEffects(1)
	})
}

func TestAToolCallCollectsAProposalOfTheAPIOnlyOnce(t *testing.T) {
	w := mcpWorld(t)
	p, card := w.ask(support, refund(100))
	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
	w.mcpAnswers("orders.refund", mcpRefund, false, "Nothing ran just now", p.ID)
	w.mcpHolds("orders.refund", mcpRefund, "Pending, not run")
}

func TestAClientNamesThePersonForWhomItActs(t *testing.T) {
	w := mcpWorld(t, withPolicy(`helper: {actions: ["*"]}`, `helper: {actions: ["*"], acts_for: [support]}`))
	w.mcpAnswers("orders.lookup", `{"order": "A-1"}`, true, "on_behalf_of is required", "Stop")
	answer := w.call(helperToken, http.MethodPost, "/mcp?on_behalf_of=ann",
		`{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "orders.lookup", "arguments": {"order": "A-1"}}}`,
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
	w.wantText("the result", answer.body, "Allowed by the policy")
	w.wantEffects(1)
}

func TestAPropertyThatTakesAnythingIsListedAsAnObject(t *testing.T) {
	w := mcpWorld(t, withPolicy("properties: {amount: {type: integer}}}", "properties: {amount: {type: integer}, note: true}}"))
	session := w.mcpConnect(helperToken)
	defer session.Close()
	list, err := session.ListTools(w.Context(), nil)
	w.must(err)
	w.wantText("the list", mcpJSON(list), `"note":{}},"type":"object"`)
}

func TestAToolCallSaysThatItsArgumentsWereEdited(t *testing.T) {
	w := mcpWorld(t, onSlack)
	w.mcpHolds("orders.refund", mcpRefund)
	old := w.mcpPending()
	w.edits(ann, w.reads(old.ID), map[string]string{"arg_0": "50"})
	next := w.get(old.ID).SupersededBy
	w.approve(bob, w.card(support, next))
	w.ends(next, client.Executed)
	w.mcpAnswers("orders.refund", mcpRefund, false, "Ann edited amount", `"amount":50`)
	w.mcpHolds("orders.refund", mcpRefund, "Pending, not run")
	w.wantEffects(1)
}

func TestRefusalsAreToolResults(t *testing.T) {
	w := mcpWorld(t, withSettings("agents:", "max_body: 2KB\nagents:"), withPolicy("actions:\n  orders.lookup:", `actions:
  own.read: {tier: observe, schema: {type: object}, resource: own, execute: caller}
  orders.lookup:`))
	w.mcpAnswers("no.such", `{}`, true, "no action named no.such")
	w.mcpAnswers("orders.refund", `{"order": "A-1"}`, true, "Not run", "amount", "Correct the arguments")
	w.mcpAnswers("orders.lookup", `{"order": "A", "order": "B"}`, true, "Not run", "cannot be read")
	w.mcpAnswers("own.read", `null`, true, "not run", "Claim it")
	for token, want := range map[string]int{helperToken: http.StatusRequestEntityTooLarge, "wrong": http.StatusUnauthorized} {
		if got := w.call(token, http.MethodPost, "/mcp", strings.Repeat(" ", 3000)); got.status != want {
			t.Errorf("got %d %s, want %d", got.status, got.body, want)
		}
	}
	w.wantEffects(0)
}

func TestToolsAreTheAgentsActionsUnderThePolicyInForce(t *testing.T) {
	w := mcpWorld(t)
	session := w.mcpConnect(otherToken)
	defer session.Close()
	tools := func() string {
		list, err := session.ListTools(w.Context(), nil)
		w.must(err)
		return mcpJSON(list.Tools)
	}
	if got := tools(); !strings.Contains(got, `"email.send"`) || strings.Contains(got, "orders.") {
		t.Errorf("the tools are %s", got)
	}
	w.must(os.WriteFile(w.policyFile, []byte(w.replace(w.policy, "[email.*]", "[orders.*]")), 0o600))
	w.inTime("the tools follow the policy", func() bool { return strings.Contains(tools(), `"orders.refund"`) })
}

func TestAnApprovedToolCallGoesExactlyAndOnlyWhereItWasShown(t *testing.T) {
	var calls atomic.Int32
	ledger := sdk.NewServer(&sdk.Implementation{Name: "ledger"}, nil)
	ledger.AddTool(&sdk.Tool{Name: "post", InputSchema: map[string]string{"type": "object"}}, func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		calls.Add(1)
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: string(r.Params.Arguments)}}}, nil
	})
	upstream := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return ledger }, nil))
	t.Cleanup(upstream.Close)
	w := mcpWorld(t, withSettings("executors:\n", fmt.Sprintf("executors:\n  ledger: {mcp: {url: %q}}\n", upstream.URL+"/old")),
		withPolicy("actions:\n  orders.lookup:", `actions:
  ledger.post:
    tier: change
    schema: {type: object, properties: {n: {type: integer}}}
    resource: order/1
    execute: {executor: ledger, tool: post, json: {entry: args.n}}
  orders.lookup:`))

	const args = `{"n": 9007199254740993}`
	w.mcpHolds("ledger.post", args)
	old := w.mcpPending()
	w.restart(withSettings("/old", "/new"))
	w.inTime("it is superseded", func() bool { return w.get(old.ID).State == client.Superseded })
	w.approve(ann, w.card(support, w.mcpPending().ID, "MCP tool post"))
	w.mcpAnswers("ledger.post", args, false, "\n"+`{"entry":9007199254740993}`+"\n")
	if w.stopAll(); calls.Load() != 1 {
		t.Errorf("the tool was called %d times", calls.Load())
	}
}

// BenchmarkAllowedToolCall goes from /mcp through SQLite to a webhook and back. The same call of the API is its baseline.
func BenchmarkAllowedToolCall(b *testing.B) {
	url := mcpBenchServer(b)
	for _, size := range []int{16, 512 << 10} {
		for name, way := range map[string]struct{ path, body string }{
			"mcp": {"/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"note","arguments":{"text":"%d%s"}}}`},
			"api": {"/v1/proposals?wait=4s", `{"action":"note","args":{"text":"%d%s"}}`},
		} {
			b.Run(fmt.Sprintf("%s/%dB", name, size), func(b *testing.B) {
				w, padding := &world{replica: &replica{url: url}}, strings.Repeat("x", size)
				for i := 0; b.Loop(); i++ {
					r := w.call(helperToken, http.MethodPost, way.path, fmt.Sprintf(way.body, i, padding),
						"Content-Type", "application/json", "Accept", "application/json, text/event-stream")
					if !strings.Contains(r.body, "noted") {
						b.Fatalf("%.300s", r.body)
					}
				}
			})
		}
	}
}

func mcpBenchServer(b *testing.B) (url string) {
	must := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	target := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, `"noted"`)
	}))
	b.Cleanup(target.Close)
	path := filepath.Join(b.TempDir(), "countersign.yaml")
	must(os.WriteFile(path, fmt.Appendf(nil, "agents: {helper: {token: %s, rate: 100000}}\nexecutors: {target: {url: %q, secret: %s}}", helperToken, target.URL, targetSecret), 0o600))
	must(os.WriteFile(filepath.Join(filepath.Dir(path), "policy.yaml"), []byte(`agents: {helper: {actions: [note]}}
actions: {note: {tier: prepare, schema: {type: object, properties: {text: {type: string}}}, resource: notes, execute: {executor: target}}}`), 0o600))
	loaded, err := settings.Load(path)
	must(err)
	s, err := server.New(b.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)})
	must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	stopped := make(chan error)
	go func() { stopped <- s.Serve(b.Context(), listener) }()
	b.Cleanup(func() { must(<-stopped) })
	return "http://" + listener.Addr().String()
}
