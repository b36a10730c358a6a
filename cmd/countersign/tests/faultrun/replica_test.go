//go:build linux

package faultrun

import (
	"bufio"
	"context"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	agentToken = "the-fault-run-s-agent-token"
	lastWords  = 40 // lines kept of what a server writes outside its log
)

// replica is a server that is started again whenever it ends.
type replica struct {
	*tally
	binary, settings string
	proxy            *storetest.Proxy // nil on SQLite
	pooled           bool             // it is behind PgBouncer

	serving          atomic.Pointer[process] // nil while it is down
	spared           atomic.Bool             // it must live through a long fault
	diskFull         atomic.Bool
	refusals         atomic.Int64 // of proposals, because the store was away
	acknowledgements atomic.Int64 // of proposals
}

// process is one life of a replica. Each has a port of its own, so that no request goes to one that was given up.
type process struct {
	*os.Process
	replica    *replica
	url        string
	web        *http.Client
	agent      *client.Client
	noisyAgent *client.Client

	inFlight atomic.Int64
	killed   atomic.Bool
	freezes  atomic.Int64 // counts both stops and continuations, so it is odd while the process is stopped
}

func (r *replica) supervise(ctx context.Context) {
	for r.live(ctx); pause(ctx, 50*time.Millisecond); {
		r.live(ctx)
	}
}

func (r *replica) live(ctx context.Context) {
	command := exec.CommandContext(ctx, r.binary, "serve", "--config", r.settings, "--log-format", "json")
	// A Ctrl-C is for the run alone, and a run that is killed takes its servers with it.
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	log, err := command.StderrPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		r.count("servers: could not be run")
		return
	}
	transport := &http.Transport{MaxIdleConnsPerHost: agents + reviewers}
	defer transport.CloseIdleConnections()
	p := &process{Process: command.Process, replica: r, web: &http.Client{Transport: transport, Timeout: ackDeadline}}
	said := r.follow(p, log)
	r.serving.Store(nil)
	err = command.Wait()
	switch {
	case ctx.Err() != nil, p.killed.Load():
	case p.url == "" && command.ProcessState.ExitCode() == 1:
		r.count("servers: refused to start")
	default:
		r.breach(crashedServer, "%v\n%s", err, strings.Join(said, "\n"))
	}
}

// follow reads a server's log to its end, and returns the lines that were no log entries.
func (r *replica) follow(p *process, log io.Reader) (said []string) {
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var entry struct {
			Level   string `json:"level"`
			Message string `json:"msg"`
			Address string `json:"address"`
			Error   string `json:"error"`
		}
		switch err := json.Unmarshal(lines.Bytes(), &entry); {
		case err != nil && len(said) < lastWords:
			said = append(said, lines.Text())
		case strings.Contains(entry.Error, "panic"):
			r.breach(crashedServer, "%s", lines.Text())
		case entry.Message == "listening":
			r.admit(p, entry.Address)
		case entry.Level == "ERROR":
			r.count("logged: " + entry.Message)
		}
	}
	return said
}

func (r *replica) admit(p *process, address string) {
	p.url = "http://" + address
	p.agent = p.clientFor(agentToken)
	p.noisyAgent = p.clientFor(noisyToken)
	r.serving.Store(p)
	if r.diskFull.Load() {
		_ = limitFiles(p.Pid, true) // it may be gone already
	}
}

func (p *process) clientFor(token string) *client.Client {
	agent, _ := client.New(client.Config{URL: p.url, Token: token, Transport: p.web.Transport, RetryFor: -1}) // the URL is valid
	return agent
}

// kill reports whether the process was in the middle of a request.
func (p *process) kill() (busy bool) {
	p.killed.Store(true)
	p.replica.serving.CompareAndSwap(p, nil)
	busy = p.inFlight.Load() > 0
	return p.Kill() == nil && busy
}

// watch returns a function that reports whether the process has run since, without being killed or stopped.
func (p *process) watch() (undisturbed func() bool) {
	freezes := p.freezes.Load()
	return func() bool { return !p.killed.Load() && freezes%2 == 0 && p.freezes.Load() == freezes }
}

type fleet []*replica

func (f fleet) allUp() bool {
	return !slices.ContainsFunc(f, func(r *replica) bool { return r.serving.Load() == nil })
}

// victim waits for the first process from that replica on which is up, and not spared. It returns nil once the run is over.
func (f fleet) victim(ctx context.Context, first int) *process {
	for pause(ctx, rand.N(20*time.Millisecond)) { // so that the fault falls at any point of a request
		for i := range f {
			replica := f[(first+i)%len(f)]
			if p := replica.serving.Load(); p != nil && !replica.spared.Load() {
				return p
			}
		}
	}
	return nil
}

// any waits for a process that is up, as a load balancer would. It returns nil once the run is over.
func (f fleet) any(ctx context.Context) *process {
	for ctx.Err() == nil {
		if p := f[rand.IntN(len(f))].serving.Load(); p != nil {
			return p
		}
		pause(ctx, 10*time.Millisecond)
	}
	return nil
}
