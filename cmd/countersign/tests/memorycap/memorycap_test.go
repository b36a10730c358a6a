//go:build linux

package memorycap

import (
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

var largeText = `"text":"` + strings.Repeat("some text ", 100_000) + `"`

func TestMemoryStaysUnderItsCap(t *testing.T) {
	storetest.Slow(t, "it builds and runs the program")
	binary := filepath.Join(t.TempDir(), "countersign")
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", binary, "../..").CombinedOutput(); err != nil {
		t.Fatalf("build: %v\n%s", err, output)
	}
	for name, story := range map[string]func(*gate){
		"large proposals":   largeProposals,
		"wrong-typed lists": wrongTypedLists,
		"unfinished posts":  unfinishedPosts,
		"unread replies":    unreadReplies,
		"waits that end":    waitsThatEndTogether,
		"large history":     largeHistory,
	} {
		t.Run(name, func(t *testing.T) {
			g := newGate(t, binary)
			story(g)
			g.wantOthersServed()
		})
	}
}

func largeProposals(g *gate) {
	for way, call := range map[string]func() reply{
		"announced": func() reply {
			return g.call(noisy, http.MethodPost, "/v1/proposals", g.request("bulk", largeText))
		},
		"chunked": func() reply {
			return g.call(noisy, http.MethodPost, "/v1/proposals", io.MultiReader(g.request("bulk", largeText)))
		},
		"over MCP": func() reply {
			const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"note.add","arguments":%s}}`
			return g.call(noisy, http.MethodPost, "/mcp?hold=100ms", strings.NewReader(fmt.Sprintf(call, g.args("bulk", largeText))))
		},
	} {
		taken := func(statuses map[int]int) int { return statuses[http.StatusCreated] + statuses[http.StatusOK] }
		if statuses := g.atOnce(6, call); taken(statuses) != 6 {
			g.Errorf("%s, a handful got %v", way, statuses)
		}
		if statuses := g.atOnce(100, call); taken(statuses) == 0 || taken(statuses)+statuses[http.StatusTooManyRequests] != 100 {
			g.Errorf("%s, a hundred got %v", way, statuses)
		}
	}
}

func wrongTypedLists(g *gate) {
	list := `"tags":[` + strings.Repeat("1,", 500_000) + `1]`
	statuses := g.atOnce(4, func() reply { return g.call(noisy, http.MethodPost, "/v1/proposals", g.request("bulk", list)) })
	if statuses[http.StatusUnprocessableEntity] != 4 {
		g.Errorf("got %v", statuses)
	}
}

func unfinishedPosts(g *gate) {
	const unfinished = "POST %s HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer " + noisy + "\r\nContent-Length: 1000000\r\n\r\n%s"
	g.abandon(500, fmt.Sprintf(unfinished, "/slack", strings.Repeat("x", 999_000)))
	g.abandon(100, fmt.Sprintf(unfinished, "/v1/proposals", strings.Repeat("x", 999_000)))

	var headers strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&headers, "%x:\r\n", i)
	}
	g.abandon(500, "POST /commands HTTP/1.1\r\n"+headers.String())
}

func unreadReplies(g *gate) {
	id := g.propose(noisy, "bulk", largeText).ID
	// Several to a connection, since the kernel takes the first few megabytes.
	get := "GET /v1/proposals/" + id + " HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer " + noisy + "\r\n\r\n"
	g.abandon(200, strings.Repeat(get, 8))
	for g.ctx.Err() == nil {
		if r := g.call(noisy, http.MethodGet, "/v1/proposals/"+id, nil); r.status == http.StatusTooManyRequests {
			return
		}
	}
	g.Error("an agent that reads no replies was never refused")
}

func waitsThatEndTogether(g *gate) {
	path := "/v1/proposals/" + g.propose(noisy, "bulk", largeText).ID + "?wait=2s"
	if statuses := g.atOnce(100, func() reply { return g.call(noisy, http.MethodGet, path, nil) }); statuses[http.StatusOK] != 100 {
		g.Errorf("got %v", statuses)
	}
}

func largeHistory(g *gate) {
	const (
		proposals = 100
		// commandCap leaves a command no room for the whole history beside the program.
		commandCap = 150_000_000
	)
	for range proposals {
		g.propose(noisy, "bulk", largeText)
	}
	g.stop()
	for _, args := range [][]string{{"audit", "verify"}, {"audit", "export"}, {"policy", "replay"}, {"report"}} {
		command := g.command(args...)
		g.must(command.Start())
		unwatch := g.watch(command, commandCap)
		err := command.Wait()
		unwatch()
		if err != nil {
			g.Errorf("%s: %v", args, err)
		}
	}

	g.start()
	if statuses := g.atOnce(4, func() reply { return g.call(noisy, http.MethodGet, "/v1/proposals?limit=100", nil) }); statuses[http.StatusOK] != 4 {
		g.Errorf("four pages got %v", statuses)
	}
	if page := decode[client.ProposalPage](g, g.call(noisy, http.MethodGet, "/v1/proposals?limit=100", nil)); page.Next == "" {
		g.Errorf("a page of %d has no next", len(page.Proposals))
	}
	g.must(g.slack.OpenHome(ann).Err)
	g.slack.WaitHome(ann)
}
