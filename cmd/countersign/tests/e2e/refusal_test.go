package e2e

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func cutOff(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Length", "100")
		replying(status, `{"ok":false}`)(w, r)
	}
}

func TestRefusedDecidesOnlyOnACompleteAnswer(t *testing.T) {
	t.Parallel()
	const (
		yes, no    = `{"ok":true}`, `{"ok":false}`
		refusal    = "the reply is a refusal"
		unreadable = "`refused` could not read it"
		unchecked  = "with a reply that broke off"
	)
	for name, c := range map[string]struct {
		replies      []http.HandlerFunc
		keys         string
		want         client.State
		says, result string
	}{
		"200 yes":      {[]http.HandlerFunc{replying(200, yes)}, "", client.Executed, "HTTP 200", yes},
		"200 no":       {[]http.HandlerFunc{replying(200, no)}, "", client.Failed, "failed (HTTP 200; " + refusal, no},
		"200 text":     {[]http.HandlerFunc{replying(200, "hm")}, "", client.Indeterminate, unreadable, `"hm"`},
		"200 cut off":  {[]http.HandlerFunc{cutOff(200)}, "", client.Indeterminate, unchecked, ""},
		"400 cut off":  {[]http.HandlerFunc{cutOff(400)}, "", client.Failed, "HTTP 400", ""},
		"400 yes":      {[]http.HandlerFunc{replying(400, yes)}, "", client.Failed, "(HTTP 400)", yes},
		"409 no":       {[]http.HandlerFunc{replying(409, no)}, "", client.Failed, refusal, no},
		"409 cut off":  {[]http.HandlerFunc{cutOff(409)}, "", client.Indeterminate, "HTTP 409", ""},
		"500 no":       {[]http.HandlerFunc{replying(500, no)}, "", client.Indeterminate, "HTTP 500", no},
		"429 then yes": {[]http.HandlerFunc{replying(429, no), replying(200, yes)}, "", client.Executed, "HTTP 200", yes},
		"with returns": {[]http.HandlerFunc{replying(200, no)}, ", returns: result.ok", client.Failed, refusal, ""},
		"not resent":   {[]http.HandlerFunc{replying(200, no)}, ", idempotent: true", client.Failed, refusal, no},
		"on a resend": {
			[]http.HandlerFunc{replying(500, no), replying(200, no)}, ", idempotent: true", client.Indeterminate,
			"may have happened", no,
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				p := w.ends(w.approved(shopCall).ID, c.want)
				w.wantText("the message", p.Message, c.says)
				w.card(support, p.ID, c.says)
				if got := strings.TrimSuffix(string(p.Result), "null"); got != c.result || len(p.Attempts) != len(c.replies) {
					w.Errorf("got the result %s after %d attempts", got, len(p.Attempts))
				}
			}, func(w *world) {
				replies := make(chan http.HandlerFunc, len(c.replies))
				for _, reply := range c.replies {
					replies <- reply
				}
				close(replies)
				next := func(w http.ResponseWriter, r *http.Request) { (<-replies)(w, r) }
				withShop(next, `execute: {executor: shop, method: POST, refused: "!response.body.ok"`+c.keys+"}")(w)
			})
		})
	}
}

func TestRefusedReadsAToolsResult(t *testing.T) {
	shop := sdk.NewServer(&sdk.Implementation{Name: "shop"}, nil)
	type order struct {
		Answer string `json:"answer"`
	}
	sdk.AddTool(shop, &sdk.Tool{Name: "post"}, func(_ context.Context, _ *sdk.CallToolRequest, o order) (*sdk.CallToolResult, any, error) {
		text := &sdk.TextContent{Text: o.Answer}
		if o.Answer == "long" {
			text.Text = strings.Repeat("a", 1<<20)
		}
		return &sdk.CallToolResult{IsError: o.Answer != "yes", Content: []sdk.Content{text}}, nil, nil
	})
	upstream := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return shop }, nil))
	t.Cleanup(upstream.Close)
	const refused = `refused: "response.isError && response.content[0].text != 'crash'"`
	for _, c := range []struct {
		tool, answer string
		want         client.State
	}{
		{"post", "yes", client.Executed},
		{"post", "no", client.Failed},
		{"post", "crash", client.Indeterminate},
		{"post", "long", client.Indeterminate},
		{"unknown", "no", client.Indeterminate},
	} {
		t.Run(c.tool+" "+c.answer, func(t *testing.T) {
			w := mcpWorld(t, withSettings("executors:\n", fmt.Sprintf("executors:\n  shop: {mcp: {url: %q}}\n", upstream.URL)),
				withShopAction("execute: {executor: shop, tool: "+c.tool+", "+refused+"}"))
			w.ends(w.approved(fmt.Sprintf(`{"action": "shop.call", "args": {"answer": %q}}`, c.answer)).ID, c.want)
		})
	}
}
