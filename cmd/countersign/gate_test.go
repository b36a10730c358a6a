//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jonboulle/clockwork"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/policy"
)

const reviewer, cardChannel = "1100000000000000003", "1100000000000000005"

// moreActions join those of testdata/ask-always.yaml.
const moreActions = `
actions:
  deploy:
    schema: &command {type: object, properties: {argv: {type: array, items: {type: string}}, cwd: {type: string}}}
    resource: shell:deploy
    editable: [argv, cwd]
  free: {tier: prepare, schema: *command, resource: "shell:{{ id }}"}
  hushed: {tier: prepare, schema: *command, resource: shell:hushed, secret: [argv]}
  defaulted: {tier: prepare, schema: {type: object, additionalProperties: true, properties: {dry: {default: true}}}, resource: shell:defaulted}
  remote: {schema: {type: object, additionalProperties: true}, resource: shell:remote, execute: {executor: worker}}
  ask: {tier: change, schema: {type: object, additionalProperties: true}, resource: shell:ask, execute: none, answer: text}
  Fetch:
    tier: prepare
    schema: {type: object, additionalProperties: true, properties: {password: {type: string}, retries: {default: 3}}}
    secret: [password]
    resource: web
`

// agentSide is where the commands run.
type agentSide struct {
	testing.TB
	url, token, folder string
}

// liveGate is the real server, set up by `init --claude-code --discord` for one person.
type liveGate struct {
	agentSide
	guild *discordtest.Server
	api   *client.Client
	steps string
	// stop ends the server, and waits for that.
	stop func()
}

// startGate has a policy that asks about each of Claude Code's calls, and moreActions.
func startGate(t testing.TB) *liveGate { return startGateWith(t, nil) }

// startGateWith also takes pairs of texts to replace in the policy.
func startGateWith(t testing.TB, policyEdits []string) *liveGate {
	return startGateFor(t, starter.ClaudeCode, func(written string) string {
		people, _, _ := strings.Cut(written, "\nagents:\n")
		rest := agentSide{TB: t}.read(filepath.Join("testdata", "ask-always.yaml"))
		rest = strings.Replace(rest, "\nactions:\n", moreActions, 1)
		return strings.NewReplacer(policyEdits...).Replace(people + "\n" + rest)
	})
}

// startGateFor starts what `init` gives a coding agent. editPolicy may be nil. Colleagues make it a team.
func startGateFor(t testing.TB, agent starter.CodingAgent, editPolicy func(string) string, colleagues ...string) *liveGate {
	g := &liveGate{agentSide: agentSide{TB: t, folder: t.TempDir()}, guild: discordtest.Start(t, clockwork.NewRealClock())}
	g.guild.AddChannel(cardChannel)
	users := append([]string{reviewer}, colleagues...)
	for _, id := range users {
		g.guild.SetUsers(discordtest.User{ID: id})
	}
	worker := serveFunc(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"sent":1}`) })

	folder, steps := t.TempDir(), new(strings.Builder)
	g.must(starter.Create(starter.Options{
		Folder: folder, CodingAgent: agent, Platform: policy.Discord, Channel: cardChannel, Users: users,
		IDs: map[string]string{"application_id": discordtest.ApplicationID, "guild_id": discordtest.GuildID},
	}, steps))
	rewrite := func(name string, pairs ...string) {
		path := filepath.Join(folder, name)
		g.must(os.WriteFile(path, []byte(strings.NewReplacer(pairs...).Replace(g.read(path))), 0o600))
	}
	rewrite("private/discord-bot-token", "REPLACEME", discordtest.BotToken)
	if editPolicy != nil {
		path := filepath.Join(folder, "policy.yaml")
		g.must(os.WriteFile(path, []byte(editPolicy(g.read(path))), 0o600))
	}
	tokenFile := string(agent) + "-token"
	if len(users) > 1 {
		tokenFile = string(agent) + "-person1-token"
	}
	rewrite("countersign.yaml", "\ndiscord:\n", "\nexecutors: {worker: {url: "+worker+", headers: {X-Key: k}}}\ndiscord:\n  api_url: "+g.guild.APIURL()+"\n",
		tokenFile+"}", tokenFile+"}\n    rate: 100000")

	loaded, err := settings.Load(filepath.Join(folder, "countersign.yaml"))
	g.must(err)
	s, err := server.New(t.Context(), server.Config{Settings: loaded, Clock: clockwork.NewRealClock(), Log: slog.New(slog.DiscardHandler)})
	g.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.must(err)
	var running errgroup.Group
	serving, cancel := context.WithCancel(t.Context())
	running.Go(func() error { return s.Serve(serving, listener) })
	g.stop = func() {
		cancel()
		g.must(running.Wait())
	}
	t.Cleanup(g.stop)
	g.guild.WaitReady()

	g.url, g.token, g.steps = "http://"+listener.Addr().String(), g.read(filepath.Join(folder, "private", tokenFile)), steps.String()
	g.api, err = client.New(client.Config{URL: g.url, Token: g.token})
	g.must(err)
	return g
}

func serveFunc(t testing.TB, handler http.HandlerFunc) (url string) {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func (a agentSide) must(err error) {
	a.Helper()
	if err != nil {
		a.Fatal(err)
	}
}

func (a agentSide) read(path string) string {
	a.Helper()
	text, err := os.ReadFile(path)
	a.must(err)
	return string(text)
}

func (a agentSide) wantText(text string, parts ...string) {
	a.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// wantUntouched checks that no command left a file behind.
func (a agentSide) wantUntouched() {
	a.Helper()
	if files, err := os.ReadDir(a.folder); err != nil || len(files) > 0 {
		a.Errorf("something ran: %v, %v", files, err)
	}
}

type process struct {
	agentSide
	*exec.Cmd
	stdout *bufio.Reader
	stderr bytes.Buffer
}

func (a agentSide) start(stdin string, args ...string) *process {
	return a.startProgram("countersign", stdin, args...)
}

func (a agentSide) startProgram(program, stdin string, args ...string) *process {
	a.Helper()
	ctx, cancel := context.WithTimeout(a.Context(), time.Minute)
	a.Cleanup(cancel)
	p := &process{agentSide: a, Cmd: exec.CommandContext(ctx, program, args...)}
	p.Dir, p.Stdin, p.Stderr = a.folder, strings.NewReader(stdin), &p.stderr
	p.Env = append(p.Environ(), "COUNTERSIGN_URL="+a.url, "COUNTERSIGN_TOKEN="+a.token)
	p.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // away from the terminal of whoever runs the tests
	p.Cancel = func() error { return syscall.Kill(-p.Process.Pid, syscall.SIGKILL) }
	stdout, err := p.StdoutPipe()
	a.must(err)
	p.stdout = bufio.NewReader(stdout)
	a.must(p.Start())
	return p
}

// exits checks the exit code and standard error, and returns standard output.
func (p *process) exits(code int, stderr ...string) string {
	p.Helper()
	stdout, err := io.ReadAll(p.stdout)
	p.must(err)
	if err := p.Wait(); p.ProcessState.ExitCode() != code {
		p.Fatalf("%q ended with %v, want %d:\n%s%s", p.Args, err, code, stdout, &p.stderr)
	}
	p.wantText(p.stderr.String(), stderr...)
	return string(stdout)
}

// card waits for a card that can be decided, and returns it with its proposal's id.
func (g *liveGate) card(parts ...string) (discordtest.Message, string) {
	g.Helper()
	card := g.guild.WaitMessage(cardChannel, parts...)
	return card, regexp.MustCompile(`Proposal (\S+) · digest`).FindStringSubmatch(card.Text)[1]
}

func (g *liveGate) approve(parts ...string) (id string) {
	g.Helper()
	card, id := g.card(parts...)
	g.must(g.guild.Press(reviewer, card, card.Buttons[0]).Err)
	return id
}

func (g *liveGate) fillIn(part, button string, values map[string]string) {
	g.Helper()
	card, _ := g.card(part)
	g.must(g.guild.Press(reviewer, card, button).Err)
	g.must(g.guild.Submit(g.guild.WaitModal(reviewer), values).Err)
}

func (g *liveGate) reject(part, comment string) {
	g.Helper()
	g.fillIn(part, "Reject", map[string]string{"reason_code": "too_risky", "comment": comment})
}

func (g *liveGate) wantState(id string, state client.State, result string) {
	g.Helper()
	p, err := g.api.Get(g.Context(), id)
	if g.must(err); p.State != state || string(p.Result) != result {
		g.Errorf("the proposal is %s with %s, want %s with %s", p.State, p.Result, state, result)
	}
}

func (g *liveGate) idOf(key string) string {
	g.Helper()
	p, err := g.api.Find(g.Context(), key)
	g.must(err)
	return p.ID
}

func (g *liveGate) wantNoProposal(key string) {
	g.Helper()
	_, err := g.api.Find(g.Context(), key)
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusNotFound {
		g.Errorf("looking for %s gave %v, want a 404", key, err)
	}
}
