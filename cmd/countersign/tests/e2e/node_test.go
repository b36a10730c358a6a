package e2e

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

// nodeNeeded skips the test unless Node and the folder's packages are installed. In CI they must be.
func nodeNeeded(t *testing.T, dir string) {
	t.Helper()
	storetest.Program(t, "node")
	_, err := os.Stat(filepath.Join(dir, "node_modules"))
	if err == nil {
		return
	}
	stop := t.Skipf
	if os.Getenv("CI") == "true" {
		stop = t.Fatalf
	}
	stop("this needs `npm ci` in %s: %v", dir, err)
}

// nodeWorld starts a world on SQLite alone, since the program under test is outside the server.
func nodeWorld(t *testing.T, options ...option) *world {
	w := newWorld(t, storetest.SQLite(t), options...)
	w.start()
	return w
}

// nodeProcess is an agent that runs as a program of its own.
type nodeProcess struct {
	w      *world
	output syncBuffer
	exit   chan error
}

// nodeStart runs the command in dir as the helper agent. It inherits no API key, proxy or tracing switch.
func (w *world) nodeStart(gateURL, dir, program string, args ...string) *nodeProcess {
	w.Helper()
	p := &nodeProcess{w: w, exit: make(chan error, 1)}
	command := exec.CommandContext(w.Context(), program, args...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"), "COUNTERSIGN_URL=" + gateURL, "COUNTERSIGN_TOKEN=" + helperToken}
	command.Dir, command.Stdout, command.Stderr = dir, &p.output, &p.output
	w.must(command.Start())
	go func() { p.exit <- command.Wait() }()
	w.Cleanup(func() {
		if w.Failed() {
			w.Logf("the output of %s:\n%s", program, p.output.String())
		}
	})
	return p
}

func (p *nodeProcess) prints(text string) {
	p.w.Helper()
	p.w.eventually("the agent prints "+text, func() bool { return strings.Contains(p.output.String(), text) })
}

func (p *nodeProcess) succeeds() string { p.w.Helper(); return p.ends(true) }
func (p *nodeProcess) fails() string    { p.w.Helper(); return p.ends(false) }

func (p *nodeProcess) ends(well bool) string {
	p.w.Helper()
	p.w.eventually("the agent ends", func() bool { return len(p.exit) > 0 })
	if err := <-p.exit; (err == nil) != well {
		p.w.Fatalf("the agent ended with the error %v", err)
	}
	return p.output.String()
}

func (w *world) nodeProposals() []client.Proposal {
	w.Helper()
	return decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals", ""), http.StatusOK).Proposals
}

// nodePending waits for a proposal of the action to be pending, with its card posted, and returns its id.
func (w *world) nodePending(action string) (id string) {
	w.Helper()
	w.eventually(action+" waits for review", func() bool {
		for _, p := range w.nodeProposals() {
			if p.Action == action && p.State == client.Pending && p.Delivery == "posted" {
				id = p.ID
			}
		}
		return id != ""
	})
	return id
}
