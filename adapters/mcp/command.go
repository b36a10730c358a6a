package mcp

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/policy"
)

// inherited is all that a child gets of this process's environment, which holds other credentials.
var inherited = []string{
	"PATH", "HOME", "LANG", "TZ", "TMPDIR",
	"SYSTEMROOT", "PATHEXT", "TEMP", "USERPROFILE", "APPDATA", // for Windows
}

// Command is a server that runs as a child, on stdio.
type Command struct {
	Argv   []string
	Folder string
}

func (c Command) destination() string {
	return "mcp:" + filepath.Base(c.Argv[0]) + "#" + fingerprint(c.Argv...)
}

func (c Command) credentials() []string { return policy.CommandCredentials(c.Argv[1:]) }

func (c Command) transport(alive context.Context, env map[string]string, stderr *stderrPrefix) sdk.Transport {
	child := exec.CommandContext(alive, c.Argv[0], c.Argv[1:]...)
	child.Dir = c.Folder
	child.Stderr = stderr
	child.WaitDelay = time.Second
	child.Env = []string{} // nil would mean everything
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			child.Env = append(child.Env, name+"="+value)
		}
	}
	for name, value := range env {
		child.Env = append(child.Env, name+"="+value)
	}
	return cutoffTransport{&sdk.CommandTransport{Command: child, TerminateDuration: 2 * time.Second}}
}

// stderrPrefix keeps the start of a child's stderr, to say why it did not start. The rest is never logged,
// since it may quote a secret argument.
type stderrPrefix struct {
	mu   sync.Mutex
	text []byte
}

func (w *stderrPrefix) Write(p []byte) (int, error) {
	const room = 64 << 10
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = append(w.text, p[:min(len(p), room-len(w.text))]...)
	return len(p), nil
}

func (w *stderrPrefix) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return string(w.text)
}
