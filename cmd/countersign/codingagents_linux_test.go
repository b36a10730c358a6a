package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/store/storetest"
)

// A realAgent says how to run a coding agent from npm, with telemetry and updates off.
type realAgent struct {
	name starter.CodingAgent
	// program is under node_modules.
	program string
	api     modelAPI
	// configure returns the arguments and the environment.
	configure func(s *agentSession) (args, environment []string)
	shell     func(command string) toolCall
	write     func(path string) toolCall
	// failure is what the gate is told of exit code 128.
	failure string
	// more is the part of the story that is the agent's own. The grant is in force.
	more func(s *agentSession)
}

func TestInsideClaudeCode(t *testing.T) {
	processor := strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	realAgent{
		name: starter.ClaudeCode, api: anthropicAPI, failure: `{"exit_code":128}`,
		program: "@anthropic-ai/claude-code-linux-" + processor + "/claude", // only an install script links it in .bin
		configure: func(s *agentSession) (args, environment []string) {
			s.save(".claude/settings.json", s.hookSettings())
			return []string{"--permission-mode", "default", "--print", "Go."}, []string{
				"ANTHROPIC_BASE_URL=" + s.model.url, "ANTHROPIC_API_KEY=dummy",
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
			}
		},
		shell: func(command string) toolCall { return toolCall{"Bash", object{"command": command}} },
		write: func(path string) toolCall { return toolCall{"Write", object{"file_path": path, "content": "x"}} },
		more: func(s *agentSession) { // the project stays the same after a cd
			s.unasked(s.agent.shell("cd sub"))
			s.unasked(s.agent.shell("touch ../from-below"))
			s.wantFiles("from-below")
		},
	}.test(t)
}

const codexSettings = `model = "gpt-5.5"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = {unified_exec_tty = false, apps = false, plugins = false, daemon_auto_start = false, daemon_updates = false}
model_providers.scripted = {name = "scripted", base_url = "%s/v1", env_key = "SCRIPTED_KEY"}
`

func TestInsideCodex(t *testing.T) {
	realAgent{
		name: starter.Codex, program: ".bin/codex", api: openAIAPI, failure: "{}",
		configure: func(s *agentSession) (args, environment []string) {
			s.save(".codex/hooks.json", s.hookSettings())
			s.save(".codex/config.toml", fmt.Sprintf(codexSettings, s.model.url))
			trustHooks := "--dangerously-bypass-hook-trust" // in place of a person's answer to /hooks
			return []string{"exec", "--skip-git-repo-check", "--sandbox", "workspace-write", trustHooks, "Go."},
				[]string{"SCRIPTED_KEY=dummy"}
		},
		shell: func(command string) toolCall { return toolCall{"exec_command", object{"cmd": command}} },
		write: func(path string) toolCall { return toolCall{"apply_patch", patchOf("*** Add File: " + path + "\n+x")} },
		more: func(s *agentSession) {
			s.unasked(toolCall{"exec_command", object{"cmd": "touch ../from-below", "workdir": "sub"}})
			s.wantFiles("from-below")

			// Codex announces this patch twice, and one card covers both.
			patch := patchOf("*** Add File: workflows/ci.yml\n+x")
			s.must(os.Mkdir(filepath.Join(s.project, ".github"), 0o700))
			s.model.turns <- s.agent.shell("cd .github && apply_patch <<'EOF'\n" + patch + "\nEOF")
			id := s.approve(s.project + "/.github/workflows/ci.yml")
			s.model.heard()
			s.wantFiles(".github/workflows/ci.yml")
			s.wantState(id, client.Executed, "{}")

			s.rejectedIn(toolCall{"exec_command", object{"cmd": "touch outside", "workdir": ".github/workflows"}})
		},
	}.test(t)
}

const geminiSettings = `{
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
	"privacy": {"usageStatisticsEnabled": false},
	"telemetry": {"enabled": false},
	"security": {"auth": {"selectedType": "gemini-api-key"}}
}`

func TestInsideGeminiCLI(t *testing.T) {
	shellIn := func(folder, command string) toolCall {
		return toolCall{"run_shell_command", object{"command": command, "dir_path": folder}}
	}
	realAgent{
		name: starter.Gemini, program: ".bin/gemini", api: geminiAPI, failure: `{"exit_code":128}`,
		configure: func(s *agentSession) (args, environment []string) {
			var settings object
			s.must(json.Unmarshal([]byte(geminiSettings), &settings))
			s.must(json.Unmarshal([]byte(s.hookSettings()), &settings))
			s.save(".gemini/settings.json", asJSON(settings))
			// With its own questions off, only the hook stands in a call's way.
			return []string{"--model", "gemini-2.5-flash", "--approval-mode", "yolo", "--prompt", "Go."}, []string{
				"GOOGLE_GEMINI_BASE_URL=" + s.model.url, "GEMINI_API_KEY=dummy",
				"GEMINI_CLI_TRUST_WORKSPACE=true", "GEMINI_CLI_NO_RELAUNCH=true",
			}
		},
		shell: func(command string) toolCall { return toolCall{"run_shell_command", object{"command": command}} },
		write: func(path string) toolCall { return toolCall{"write_file", object{"file_path": path, "content": "x"}} },
		more: func(s *agentSession) {
			s.unasked(shellIn("sub", "touch ../from-below"))
			s.unasked(s.agent.write("relative"))
			s.unasked(toolCall{"replace", object{
				"file_path": "relative", "old_string": "x", "new_string": "replaced", "instruction": "Replace x.", "wait_for_previous": true,
			}})
			s.wantFiles("from-below")
			s.wantText(s.read(filepath.Join(s.project, "relative")), "replaced")
			s.must(os.MkdirAll(filepath.Join(s.project, ".github", "workflows"), 0o700))
			s.rejectedIn(shellIn(".github/workflows", "touch outside"))
		},
	}.test(t)
}

func (a realAgent) test(t *testing.T) {
	t.Parallel()
	storetest.Program(t, "node")
	program, err := filepath.Abs(filepath.Join("testdata", "codingagents", "node_modules", a.program))
	agentSide{TB: t}.must(err)
	a.program = storetest.Program(t, program) // `npm ci` in testdata/codingagents installs it
	isolated(t, a.story)
}

func (a realAgent) story(t *testing.T) {
	s := a.start(t)

	s.model.turns <- a.shell("touch approved")
	s.card("touch approved")
	s.wantNoFile("approved")
	id := s.approve("touch approved")
	s.model.heard()
	s.wantFiles("approved")
	s.wantState(id, client.Executed, "{}")

	s.model.turns <- a.shell("touch original")
	s.fillIn("touch original", "Edit", map[string]string{"arg_0": "touch edited"})
	id = s.approve("Run touch edited")
	s.wantHeard("Do not undo the change")
	s.wantFiles("edited")
	s.wantNoFile("original")
	s.wantState(id, client.Executed, "{}")

	s.model.turns <- a.shell("sh -c 'exit 128' && unheard-of")
	id = s.approve("exit 128")
	s.model.heard()
	s.wantState(id, client.Executed, a.failure)
	s.unasked(a.shell("ls"))

	s.model.turns <- a.write(filepath.Join(s.project, "first"))
	s.grant(s.project + "/first")
	s.model.heard()
	s.unasked(a.write(filepath.Join(s.project, "second")))
	s.unasked(a.shell("mkdir sub"))
	s.wantFiles("first", "second", "sub")
	a.more(s)

	s.model.turns <- a.shell("touch " + s.project + "/rejected && unheard-of")
	s.reject("/rejected", "not this one")
	s.wantHeard("not this one")
	s.wantNoFile("rejected")

	s.stop()
	s.model.turns <- a.shell("touch " + s.project + "/unguarded")
	s.wantHeard("nothing was proposed")
	s.wantNoFile("unguarded")

	// A hook that dies without a word must block too.
	s.save("bin/countersign", "#!/bin/sh\nexit 1\n")
	s.model.turns <- a.shell("touch " + s.project + "/unhooked")
	s.model.heard()
	s.wantNoFile("unhooked")

	s.model.turns <- toolCall{}
	s.must(s.process.Wait())
}

// agentSession is one conversation of a real agent with a scripted model, behind the set-up that `init` gives.
type agentSession struct {
	*liveGate
	agent         realAgent
	model         *scriptedModel
	process       *exec.Cmd
	home, project string
}

func (a realAgent) start(t *testing.T) *agentSession {
	s := &agentSession{liveGate: startGateFor(t, a.name, nil), agent: a, model: startModel(t, a.api)}
	var err error
	s.home, err = filepath.EvalSymlinks(t.TempDir())
	s.must(err)
	s.project = filepath.Join(s.home, "project")
	s.must(os.Mkdir(s.project, 0o700))
	s.save(".countersign-token", s.token)
	hook, err := exec.LookPath("countersign")
	s.must(err)
	s.save("bin/countersign", fmt.Sprintf("#!/bin/sh\nexec %q \"$@\"\n", hook))
	path := "PATH=" + filepath.Join(s.home, "bin") + ":" + os.Getenv("PATH")
	s.save(".profile", path+"\n") // for a login shell

	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	s.must(err)
	args, environment := a.configure(s)
	s.process = exec.CommandContext(t.Context(), a.program, args...)
	s.process.Dir = s.project
	s.process.Env = slices.Concat(environment, []string{path, "HOME=" + s.home, "TMPDIR=" + t.TempDir()})
	s.process.Stdout, s.process.Stderr = output, output
	s.process.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	s.process.Cancel = func() error { return syscall.Kill(-s.process.Process.Pid, syscall.SIGKILL) }
	s.must(s.process.Start())
	t.Cleanup(func() {
		s.must(output.Close())
		if t.Failed() {
			t.Logf("the agent printed:\n%s", s.read(output.Name()))
		}
	})
	s.model.heard()
	return s
}

// save writes a file in the home folder.
func (s *agentSession) save(name, text string) {
	path := filepath.Join(s.home, name)
	s.must(os.MkdirAll(filepath.Dir(path), 0o700))
	s.must(os.WriteFile(path, []byte(text), 0o700))
}

// unasked makes a call that must pass without a person.
func (s *agentSession) unasked(call toolCall) {
	s.Helper()
	s.model.turns <- call
	if strings.Contains(s.model.heard(), "Countersign could not record") {
		s.Errorf("the hook did not report %v", call)
	}
}

// rejectedIn makes a call of `touch outside`, which only its folder keeps from the grant.
func (s *agentSession) rejectedIn(call toolCall) {
	s.Helper()
	s.model.turns <- call
	s.reject("touch outside", "wrong folder")
	s.wantHeard("wrong folder")
}

func (s *agentSession) wantHeard(text string) {
	s.Helper()
	if !strings.Contains(s.model.heard(), text) {
		s.Errorf("the model was not told %q", text)
	}
}

func (s *agentSession) wantFiles(names ...string) {
	s.Helper()
	for _, name := range names {
		_, err := os.Stat(filepath.Join(s.project, name))
		s.must(err)
	}
}

func (s *agentSession) wantNoFile(name string) {
	s.Helper()
	if _, err := os.Stat(filepath.Join(s.project, name)); err == nil {
		s.Fatalf("%s was created", name)
	}
}

// grant approves a card with the grant that it offers.
func (s *agentSession) grant(part string) {
	s.Helper()
	card, _ := s.card(part)
	s.fillIn(part, card.Buttons[1], nil)
}
