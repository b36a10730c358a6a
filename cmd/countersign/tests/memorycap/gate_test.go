//go:build linux

package memorycap

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	serverCap = 300_000_000
	timeCap   = 3 * time.Minute

	noisy, quiet = "token-of-the-noisy-agent-0123", "token-of-the-quiet-agent-0123"
	ann, support = "UANN", "CSUPPORT"

	settingsTemplate = `
listen: 127.0.0.1:0
policy: %q
slack: {bot_token: %s, signing_secret: %s, api_url: %q}
agents:
  noisy: {token: ` + noisy + `, rate: 1000}
  quiet: {token: ` + quiet + `}
`
)

// gate is the real program, on SQLite and with a fake Slack.
type gate struct {
	*testing.T
	ctx      context.Context
	binary   string
	settings string
	slack    *slacktest.Server
	address  string
	stop     func()
	serial   atomic.Int64
}

func newGate(t *testing.T, binary string) *gate {
	ctx, cancel := context.WithTimeout(t.Context(), timeCap)
	t.Cleanup(cancel)
	g := &gate{T: t, ctx: ctx, binary: binary, settings: filepath.Join(t.TempDir(), "countersign.yaml")}
	g.slack = slacktest.Start(t, clockwork.NewRealClock())
	g.slack.LiftRateLimits()
	g.slack.SetUsers(slacktest.User{ID: ann})
	g.slack.AddChannel(support)
	rules, err := filepath.Abs("testdata/policy.yaml")
	g.must(err)
	text := fmt.Appendf(nil, settingsTemplate, rules, slacktest.BotToken, slacktest.SigningSecret, g.slack.APIURL())
	g.must(os.WriteFile(g.settings, text, 0o600))
	g.start()
	return g
}

func (g *gate) must(err error) {
	g.Helper()
	if err != nil {
		g.Fatal(err)
	}
}

func (g *gate) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(g.ctx, g.binary, append(args, "--config", g.settings)...)
	command.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return command
}

func (g *gate) start() {
	server := g.command("serve", "--log-format", "json")
	log, err := server.StderrPipe()
	g.must(err)
	g.must(server.Start())
	unwatch := g.watch(server, serverCap)
	g.stop = sync.OnceFunc(func() {
		unwatch()
		_ = server.Process.Kill()
		_ = server.Wait() // it was killed
	})
	g.Cleanup(g.stop)

	var entry struct {
		Address string `json:"address"`
	}
	for lines := bufio.NewScanner(log); entry.Address == ""; _ = json.Unmarshal(lines.Bytes(), &entry) {
		if !lines.Scan() {
			g.Fatal("the server did not start")
		}
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	g.address = entry.Address
	g.slack.UseHTTP("http://" + g.address + "/slack")
}

// watch fails the test, and kills the process, once its resident memory has passed the cap.
func (g *gate) watch(command *exec.Cmd, limit int) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		var peak int
		for last := false; !last && peak <= limit; {
			select {
			case <-time.After(10 * time.Millisecond):
			case <-ctx.Done():
				last = true
			}
			peak = max(peak, peakBytes(command.Process.Pid))
		}
		g.Logf("%s took %d MB", command.Args[1], peak/1e6)
		if peak > limit {
			g.Errorf("that is past the cap of %d MB", limit/1e6)
			_ = command.Process.Kill()
		}
	})
	return func() {
		cancel()
		watching.Wait()
	}
}

// peakBytes is zero for a process that has ended.
func peakBytes(pid int) int {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kilobytes int
	_, _ = fmt.Sscan(line, &kilobytes)
	return kilobytes << 10
}

type reply struct {
	status int
	header http.Header
	body   string
}

func (g *gate) call(token, method, path string, body io.Reader) reply {
	request, err := http.NewRequestWithContext(g.ctx, method, "http://"+g.address+path, body)
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}

func decode[T any](g *gate, r reply) (value T) {
	g.Helper()
	if r.status/100 != 2 {
		g.Fatalf("got %d %.300s", r.status, r.body)
	}
	g.must(json.Unmarshal([]byte(r.body), &value))
	return value
}

// args are those of a new proposal for the team.
func (g *gate) args(team, more string) string {
	return fmt.Sprintf(`{"team":%q,"id":%d,%s}`, team, g.serial.Add(1), more)
}

func (g *gate) request(team, more string) *strings.Reader {
	return strings.NewReader(`{"action":"note.add","args":` + g.args(team, more) + `}`)
}

func (g *gate) propose(token, team, more string) client.Proposal {
	g.Helper()
	return decode[client.Proposal](g, g.call(token, http.MethodPost, "/v1/proposals", g.request(team, more)))
}

// atOnce makes n calls side by side, and counts their statuses. A refusal must say when to come back.
func (g *gate) atOnce(n int, call func() reply) map[int]int {
	var mu sync.Mutex
	statuses := map[int]int{}
	var calls sync.WaitGroup
	for range n {
		calls.Go(func() {
			r := call()
			refused := r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
			if r.status == 0 || refused && r.header.Get("Retry-After") == "" {
				g.Errorf("got %d %.300s", r.status, r.body)
			}
			mu.Lock()
			defer mu.Unlock()
			statuses[r.status]++
		})
	}
	calls.Wait()
	return statuses
}

// abandon sends the text on each of n connections, and leaves them open and unread until the test ends.
func (g *gate) abandon(n int, text string) {
	data := []byte(text)
	for range n {
		conn, err := new(net.Dialer).DialContext(g.ctx, "tcp", g.address)
		g.must(err)
		g.Cleanup(func() { _ = conn.Close() })
		g.must(conn.(*net.TCPConn).SetReadBuffer(4 << 10))
		_, _ = conn.Write(data) // the server may close it
	}
}

// wantOthersServed has the quiet agent make a large proposal, and a person approve a small one.
func (g *gate) wantOthersServed() {
	g.Helper()
	g.propose(quiet, "bulk", largeText)
	id := g.propose(quiet, "support", `"text":"Hello"`).ID
	g.must(g.slack.Press(ann, g.slack.WaitMessage(support, id), "Approve and run").Err)
	if p := decode[client.Proposal](g, g.call(quiet, http.MethodGet, "/v1/proposals/"+id+"?wait=1m", nil)); !p.Claimable {
		g.Errorf("after the click, the proposal is %s", p.State)
	}
}
