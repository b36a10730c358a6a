//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

const opsToken = "token-of-the-agent-0123456789"

const opsPolicy = `
people: {ann: {email: ann@example.com}}
groups: {team: {members: [ann]}}
oversight: {group: team}
agents: {agent: {actions: ["*"]}}
owners: [{resource: "*", group: team}]
defaults: {schema: {type: object}, resource: thing, summary: Do it, execute: {executor: worker}}
actions: {draft: {tier: prepare}, send: {tier: communicate}}
`

// opsServer is `countersign serve` in a process of its own, with no chat.
type opsServer struct {
	agentSide
	*exec.Cmd
	log *bufio.Scanner
}

type opsLogLine struct{ Msg, Address, Proposal string }

func opsSetUp(t *testing.T, worker http.HandlerFunc) agentSide {
	a := agentSide{TB: t, folder: t.TempDir(), token: opsToken}
	settings := fmt.Sprintf("listen: 127.0.0.1:0\nagents: {agent: {token: %s}}\nexecutors: {worker: {url: %q, headers: {X-Key: k}}}\n", opsToken, serveFunc(t, worker))
	a.must(os.WriteFile(filepath.Join(a.folder, "countersign.yaml"), []byte(settings), 0o600))
	a.must(os.WriteFile(filepath.Join(a.folder, "policy.yaml"), []byte(opsPolicy), 0o600))
	return a
}

func opsServe(a agentSide) *opsServer {
	ctx, cancel := context.WithTimeout(a.Context(), time.Minute)
	a.Cleanup(cancel)
	s := &opsServer{agentSide: a, Cmd: exec.CommandContext(ctx, "countersign", "serve", "--log-format", "json")}
	s.Dir = a.folder
	stderr, err := s.StderrPipe()
	a.must(err)
	a.must(s.Start())
	s.log = bufio.NewScanner(stderr)
	s.url = "http://" + s.logs("listening").Address
	return s
}

// logs reads on to the line with that message. Every line on the way must be JSON.
func (s *opsServer) logs(message string) (line opsLogLine) {
	s.Helper()
	for !strings.HasPrefix(line.Msg, message) {
		if line = (opsLogLine{}); !s.log.Scan() || json.Unmarshal(s.log.Bytes(), &line) != nil {
			s.Fatalf("the log has %q in place of %q", s.log.Text(), message)
		}
	}
	return line
}

func (s *opsServer) call(method, path, body string) (p client.Proposal) {
	request, _ := http.NewRequestWithContext(s.Context(), method, s.url+path, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+s.token)
	if response, err := http.DefaultClient.Do(request); err == nil {
		defer response.Body.Close()
		_ = json.NewDecoder(response.Body).Decode(&p) // the caller checks the state
	}
	return p
}

func (s *opsServer) stop(signal os.Signal) {
	s.Helper()
	s.must(s.Process.Signal(signal))
	s.logs("stopping")
}

func TestASignalAnswersWaitingAgentsAndLetsCallsInFlightEnd(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt} {
		called, reply := make(chan struct{}), make(chan struct{})
		a := opsSetUp(t, func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			close(called)
			select {
			case <-reply:
			case <-r.Context().Done():
			}
		})
		s, answer := opsServe(a), make(chan client.Proposal, 1)
		go func() { answer <- s.call(http.MethodPost, "/v1/proposals?wait=5m", `{"action": "send", "args": {}}`) }()
		waiting := s.logs("proposed").Proposal
		inFlight := s.call(http.MethodPost, "/v1/proposals", `{"action": "draft", "args": {}}`)
		s.logs("reserved")
		<-called

		s.stop(signal)
		if got := <-answer; got.ID != waiting || got.State != client.Pending {
			t.Errorf("after %v, the waiting agent got %+v", signal, got)
		}
		close(reply)
		s.logs("answered")
		s.must(s.Wait())

		s = opsServe(a)
		if got := s.call(http.MethodGet, "/v1/proposals/"+inFlight.ID, ""); got.State != client.Executed {
			t.Errorf("after %v, the call in flight is %q", signal, got.State)
		}
		s.stop(signal)
		s.must(s.Wait())
	}
}

func TestBackupAndRestoreOnTheCommandLine(t *testing.T) {
	t.Parallel()
	a := opsSetUp(t, func(http.ResponseWriter, *http.Request) { t.Error("something ran") })
	a.start("", "backup", "early.db").exits(1, "no such file")
	a.start("", "restore").exits(1, "missing or empty")
	a.wantText(a.start("", "restore", "--help").exits(0), "move the old database away")
	s := opsServe(a)
	p := s.call(http.MethodPost, "/v1/proposals", `{"action": "send", "args": {}}`)

	const name = "a 'copy'?#%.db"
	backup, database := filepath.Join(a.folder, name), filepath.Join(a.folder, "countersign.db")
	a.start("", "backup", name).exits(0)
	if file, err := os.Stat(backup); err != nil || file.Mode().Perm() != 0o600 {
		t.Fatalf("the backup is %v, %v", file, err)
	}
	content := a.read(backup)
	a.start("", "backup", name).exits(1, "will not overwrite")
	a.start("", "restore", name).exits(1, "move the database away")
	s.stop(syscall.SIGTERM)
	a.must(s.Wait())

	a.must(os.WriteFile(database, []byte(content), 0o600))
	a.start("", "serve").exits(1, "run `countersign restore` first")
	a.must(os.Remove(database))
	a.start("", "restore", "policy.yaml").exits(1, "cannot be read as a Countersign database")
	a.wantText(a.start("", "restore", name).exits(0), p.ID+"  send  was pending  is revoked", "Everything is paused")
	if a.read(backup) != content {
		t.Error("the backup has changed")
	}

	s = opsServe(a)
	if got := s.call(http.MethodGet, "/v1/proposals/"+p.ID, ""); got.State != client.Revoked {
		t.Errorf("the proposal is %q", got.State)
	}
	s.stop(syscall.SIGTERM)
	a.must(s.Wait())
}
