package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

// largeEmail is a new request of about a megabyte.
func largeEmail(n int) string {
	return fmt.Sprintf(`{"action": "email.send", "args": {"to": ["dana@example.com"], "subject": "Part %d", "body": %q}}`,
		n, strings.Repeat("some text ", 100_000))
}

func TestAnAgentHasABudgetOfBytesOverTime(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), withSettings(helperToken, helperToken+", rate: 2"))
	w.start()
	claim := func(token string) reply {
		return w.call(token, http.MethodPost, "/v1/proposals/none/claim", strings.Repeat("x", 1<<20))
	}
	for range 32 {
		w.wantProblem(claim(helperToken), http.StatusBadRequest)
	}
	refused := claim(helperToken)
	w.wantProblem(refused, http.StatusTooManyRequests, "20 KiB a second", "32 MiB")
	w.wantProblem(w.call(helperToken, http.MethodPost, "/mcp", "{}"), http.StatusTooManyRequests)
	w.wantProblem(claim(otherToken), http.StatusBadRequest)

	seconds, err := strconv.Atoi(refused.header.Get("Retry-After"))
	w.must(err)
	w.clock.Advance(time.Duration(seconds) * time.Second)
	w.wantProblem(claim(helperToken), http.StatusBadRequest)
}

func TestSlowSendersUseUpOnlyTheirOwnAgentsShare(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), withSettings("\nagents:", "\nmax_body: 2MiB\nagents:"))
	w.start()
	var slow []net.Conn
	for range 16 {
		conn, err := net.Dial("tcp", strings.TrimPrefix(w.url, "http://"))
		w.must(err)
		slow = append(slow, conn)
		fmt.Fprintf(conn, "POST /v1/proposals HTTP/1.1\r\nHost: gate\r\nAuthorization: Bearer %s\r\n", helperToken)
		fmt.Fprintf(conn, "Expect: 100-continue\r\nContent-Length: %d\r\n\r\n", 2<<20)
		if line, _ := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, "100 Continue") {
			w.Fatalf("within its share, a request got %q", line)
		}
	}
	notJSON := strings.Repeat("x", 1<<20)
	w.wantProblem(w.post(notJSON), http.StatusTooManyRequests, "32 MiB")
	w.wantProblem(w.call(otherToken, http.MethodPost, "/v1/proposals", notJSON), http.StatusBadRequest)
	w.propose(email)

	for _, conn := range slow {
		w.must(conn.(*net.TCPConn).CloseWrite())
		_, _ = io.Copy(io.Discard, conn)
		w.must(conn.Close())
	}
	w.wantProblem(w.post(notJSON), http.StatusBadRequest)
}

func TestShortPagesOfLargeProposalsLeaveNothingOut(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const proposals = 7
		var last client.Proposal
		for n := range proposals {
			last = w.propose(largeEmail(n))
		}
		listed, pages := map[string]bool{}, 0
		for cursor := "0"; cursor != ""; pages++ {
			page := decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals?cursor="+cursor, ""), http.StatusOK)
			for _, p := range page.Proposals {
				listed[p.ID] = true
			}
			cursor = page.Next
		}
		if len(listed) != proposals || pages != 2 {
			w.Errorf("%d proposals were listed, on %d pages", len(listed), pages)
		}
		w.command(ann, "pending", last.ID)
	}, withPolicy(`, channel: "slack:CSUPPORT"`, ""))
}
