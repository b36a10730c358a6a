package mcp_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const secret = "upstream-secret-0123"

// TestMain doubles as the child.
func TestMain(m *testing.M) {
	switch os.Args[len(os.Args)-1] {
	case "serve":
		_ = newTools(func() {}).Run(context.Background(), &sdk.StdioTransport{})
		_ = os.WriteFile("ended", nil, 0o600)
	case "complain":
		fmt.Fprintln(os.Stderr, "cannot sign in with", os.Getenv("KEY"))
	default:
		m.Run()
	}
}

func says(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func newTools(onCall func()) *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "tools"}, &sdk.ServerOptions{PageSize: 2})
	add := func(name string, handle func(context.Context) (*sdk.CallToolResult, error)) {
		server.AddTool(&sdk.Tool{Name: name, InputSchema: map[string]string{"type": "object"}}, func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			onCall()
			return handle(ctx)
		})
	}
	returns := func(name string, result *sdk.CallToolResult, err error) {
		add(name, func(context.Context) (*sdk.CallToolResult, error) { return result, err })
	}
	returns("echo", says("key "+secret), nil)
	returns("env", says(strings.Join(os.Environ(), " ")), nil)
	returns("huge", says(strings.Repeat("x", 1<<20)), nil)
	returns("fail", &sdk.CallToolResult{IsError: true, Content: says("disk full").Content}, nil)
	returns("throw", nil, errors.New("bad key "+secret))
	returns("ask", &sdk.CallToolResult{InputRequests: sdk.InputRequestMap{}, RequestState: "again"}, nil)
	add("die", func(context.Context) (*sdk.CallToolResult, error) { os.Exit(1); return nil, nil })
	add("hang", func(ctx context.Context) (*sdk.CallToolResult, error) { <-ctx.Done(); return nil, ctx.Err() })
	return server
}

func upstream(route mcp.Route, secretName string) *mcp.Upstream {
	return mcp.NewUpstream(mcp.UpstreamConfig{
		Route: route, Timeout: time.Minute, Log: slog.New(slog.DiscardHandler),
		Secrets: map[string]func() (string, error){secretName: func() (string, error) { return secret, nil }},
	})
}

func child(t *testing.T, role string) mcp.Command {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return mcp.Command{Argv: []string{self, role}, Folder: t.TempDir()}
}

func endpoint(t *testing.T, handler http.Handler) (*mcp.Upstream, *httptest.Server) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, _ := url.Parse(server.URL + "/" + secret)
	u := upstream(mcp.Endpoint{URL: address}, "X-Key")
	t.Cleanup(u.Close)
	return u, server
}

func overHTTP(server *sdk.Server, stateless bool) http.Handler {
	options := &sdk.StreamableHTTPOptions{Stateless: stateless, PropagateRequestCancellation: true}
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, options)
}

func expect(ctx context.Context, t *testing.T, u *mcp.Upstream, tool string, outcome store.Outcome, part string) string {
	t.Helper()
	response := u.Execute(ctx, bot.Order{Tool: &policy.ToolCall{Name: tool, Arguments: []byte("{}")}})
	all := fmt.Sprint(response.Detail, " ", response.Credentials.JSON(response.Body).String(), " ", u.Terms().Call.Destination)
	if response.Outcome != outcome || !strings.Contains(all, part) || strings.Contains(all, secret) {
		t.Errorf("%s: got %s, %.300s; want %s with %q, and no secret", tool, response.Outcome, all, outcome, part)
	}
	return all
}

func TestOnlyAPlainResultCountsAsDoneAndNothingIsSentTwice(t *testing.T) {
	for _, test := range []struct {
		tool    string
		outcome store.Outcome
		part    string
	}{
		{"echo", store.Accepted, "key " + policy.Mask},
		{"huge", store.Accepted, "over 1 MiB"},
		{"fail", store.Unknown, "disk full"},
		{"throw", store.Unknown, "bad key"},
		{"ask", store.Unknown, "more input"},
	} {
		var calls atomic.Int32
		u, _ := endpoint(t, overHTTP(newTools(func() { calls.Add(1) }), true))
		expect(t.Context(), t, u, test.tool, test.outcome, test.part)
		if calls.Load() != 1 {
			t.Errorf("%s was called %d times", test.tool, calls.Load())
		}
	}
}

func TestOnlyACallThatProvablyWasNotTakenMayBeSentAgain(t *testing.T) {
	const hangUp = -1
	for status, want := range map[int64]store.Outcome{
		hangUp: store.Unknown, 307: store.Unknown, 401: store.Unknown, 502: store.Unknown, 404: store.NotSent, 429: store.NotSent,
	} {
		var armed atomic.Bool
		var calls atomic.Int32
		tools := overHTTP(newTools(func() { calls.Add(1) }), false)
		u, _ := endpoint(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Header.Get("X-Key") != secret:
				w.WriteHeader(http.StatusForbidden)
			case !armed.Swap(false):
				tools.ServeHTTP(w, r)
			case status == hangUp:
				panic(http.ErrAbortHandler)
			default:
				http.Redirect(w, r, "/again", int(status))
			}
		}))
		expect(t.Context(), t, u, "echo", store.Accepted, "")
		armed.Store(true)
		expect(t.Context(), t, u, "echo", want, "")
		expect(t.Context(), t, u, "echo", store.Accepted, "")
		if calls.Load() != 2 {
			t.Errorf("around a %d, the tool was called %d times, want 2", status, calls.Load())
		}
	}
}

func TestAServerThatIsDownGetsNothing(t *testing.T) {
	u, server := endpoint(t, overHTTP(newTools(func() {}), true))
	expect(t.Context(), t, u, "echo", store.Accepted, "")
	server.Close()
	expect(t.Context(), t, u, "echo", store.NotSent, "did not take")
	expect(t.Context(), t, u, "echo", store.NotSent, "no connection")
}

func TestACallWithNoAnswerInTimeIsUnknown(t *testing.T) {
	ctx, timeOut := context.WithCancel(t.Context())
	u, _ := endpoint(t, overHTTP(newTools(timeOut), true))
	expect(ctx, t, u, "hang", store.Unknown, "no answer within 1m")
}

func TestAChildGetsLittleIsRestartedAndEnds(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "not-for-children")
	command := child(t, "serve")
	u := upstream(command, "KEY")
	if env := expect(t.Context(), t, u, "env", store.Accepted, "KEY="+policy.Mask); strings.Contains(env, "SLACK") {
		t.Errorf("the child got %s", env)
	}
	expect(t.Context(), t, u, "die", store.Unknown, "connection was lost")
	expect(t.Context(), t, u, "echo", store.Accepted, "")
	if tools, err := u.Tools(t.Context()); len(tools) != 8 {
		t.Errorf("of four pages, got %v, %v", tools, err)
	}
	u.Close()
	if _, err := os.Stat(filepath.Join(command.Folder, "ended")); err != nil {
		t.Errorf("the child did not end in its folder: %v", err)
	}
}

func TestAChildThatDoesNotStartSaysWhy(t *testing.T) {
	u := upstream(child(t, "complain"), "KEY")
	defer u.Close()
	expect(t.Context(), t, u, "echo", store.NotSent, "no connection")
	if _, err := u.Tools(t.Context()); err == nil || !strings.Contains(err.Error(), "cannot sign in with "+policy.Mask) {
		t.Errorf("got %v", err)
	}
}
