package mcp_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/mcp"
)

func TestAnythingButAnOutcomeIsATruthfulErrorWithNoReceipt(t *testing.T) {
	const proposal = `{"id": "P", "action": "pay", "digest": "d", "state": %q}`
	for _, test := range []struct {
		status     int
		body, want string
	}{
		{200, fmt.Sprintf(proposal, "executing"), "running now"},
		{200, fmt.Sprintf(proposal, "executed"), "being verified"},
		{200, fmt.Sprintf(proposal, "indeterminate"), "may have run"},
		{200, "<html>", "not known whether"},
		{401, `{"detail": "Send a token."}`, "Stop, and tell the user"},
		{401, `{"detail": "It has ended. Stop, and tell the user; ask the host."}`, "Not run: It has ended. Stop, and tell the user; ask the host."},
		{422, `{"detail": "No such person.", "errors": [{"location": "on_behalf_of"}]}`, "name that person"},
		{422, `{"detail": "on_behalf_of is quoted.", "errors": [{"location": "args.to"}]}`, "Correct the arguments"},
		{429, `{"detail": "Slow down."}`, "Slow down. Repeat it in 1s"},
		{503, `{"detail": "The store is away."}`, "The store is away"},
		{0, "", "no answer from Countersign"},
	} {
		t.Run(test.want, func(t *testing.T) {
			api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if strings.HasSuffix(r.URL.Path, "/receipt") {
					t.Error("a receipt was sent")
				}
				if test.status == 0 {
					panic(http.ErrAbortHandler)
				}
				w.WriteHeader(test.status)
				fmt.Fprint(w, test.body)
			}))
			defer api.Close()
			ours, theirs := sdk.NewInMemoryTransports()
			go func() {
				_ = mcp.Serve(t.Context(), ours, client.Config{URL: api.URL}, mcp.Options{Hold: mcp.DefaultHold})
			}()
			session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), theirs, nil)
			if err != nil {
				t.Fatal(err)
			}
			result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "pay"})
			if err != nil {
				t.Fatal(err)
			}
			if got := result.Content[0].(*sdk.TextContent).Text; !result.IsError || !strings.Contains(got, test.want) {
				t.Errorf("got %q, with isError %t", got, result.IsError)
			}
		})
	}
}

// listOf is an API that offers one action.
type listOf struct{ name atomic.Value }

func (l *listOf) RoundTrip(*http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	fmt.Fprintf(reply, `{"actions": [{"name": %q, "schema": {"type": "object"}}]}`, l.name.Load())
	return reply.Result(), nil
}

func TestAClientIsToldWhenItsToolsChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var api listOf
		api.name.Store("old")
		ours, theirs := sdk.NewInMemoryTransports()
		go func() {
			_ = mcp.Serve(t.Context(), ours, client.Config{URL: "http://gate", Transport: &api}, mcp.Options{Hold: mcp.DefaultHold})
		}()
		told := make(chan struct{}, 1)
		session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, &sdk.ClientOptions{
			ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { told <- struct{}{} },
		}).Connect(t.Context(), theirs, nil)
		if err != nil {
			t.Fatal(err)
		}
		defer session.Close()
		<-time.After(time.Minute)
		if len(told) > 0 {
			t.Fatal("it was told of no change")
		}
		api.name.Store("new")
		<-time.After(time.Minute)
		if list, err := session.ListTools(t.Context(), nil); len(told) != 1 || err != nil || list.Tools[0].Name != "new" {
			t.Errorf("it was told %d times, and got %+v, %v", len(told), list, err)
		}
	})
}
