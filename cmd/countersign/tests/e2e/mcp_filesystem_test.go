package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

// mcpFilesystemServer returns the script of @modelcontextprotocol/server-filesystem.
func mcpFilesystemServer(t *testing.T) string {
	script, _ := filepath.Abs("testdata/mcp/node_modules/@modelcontextprotocol/server-filesystem/dist/index.js")
	if err := exec.CommandContext(t.Context(), "node", "--check", script).Run(); err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("this needs Node, and `npm ci` in testdata/mcp: %v", err)
	}
	return script
}

// mcpNodeClient is the official TypeScript client.
type mcpNodeClient struct {
	w       *world
	input   io.Writer
	answers *json.Decoder
}

func (w *world) mcpStartNode(target ...string) (mcpNodeClient, []*sdk.Tool) {
	node := exec.CommandContext(w.Context(), "node", append([]string{"testdata/mcp/client.js"}, target...)...)
	node.Env, node.Stderr = append(os.Environ(), "COUNTERSIGN_URL="+w.url, "COUNTERSIGN_TOKEN="+helperToken), &w.log
	input, err := node.StdinPipe()
	w.must(err)
	output, err := node.StdoutPipe()
	w.must(err)
	w.must(node.Start())
	w.Cleanup(func() { _ = node.Wait() }) // the end of the test kills it

	c := mcpNodeClient{w, input, json.NewDecoder(output)}
	var list sdk.ListToolsResult
	c.read(&list)
	return c, list.Tools
}

func (c mcpNodeClient) read(into any) {
	c.w.Helper()
	done := make(chan error, 1)
	go func() { done <- c.answers.Decode(into) }()
	c.w.eventually("the client answers", func() bool { return len(done) > 0 })
	c.w.must(<-done)
}

func (c mcpNodeClient) send(line string) {
	_, err := fmt.Fprintln(c.input, line)
	c.w.must(err)
}

func (c mcpNodeClient) gets(isError bool, parts ...string) {
	c.w.Helper()
	var result sdk.CallToolResult
	c.read(&result)
	c.w.mcpWant(&result, isError, parts...)
}

func TestTheTypeScriptClientReachesTheFilesystemServerOnlyThroughTheGate(t *testing.T) {
	t.Parallel()
	script, program := mcpFilesystemServer(t), filepath.Join(t.TempDir(), "countersign")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "../..").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for name, target := range map[string]func(*world) []string{
		"http":  func(w *world) []string { return []string{w.url + "/mcp?hold=50s"} },
		"stdio": func(*world) []string { return []string{program, "mcp", "--hold=50s"} },
	} {
		t.Run(name, func(t *testing.T) {
			folder := t.TempDir()
			w := newWorld(t, storetest.SQLite(t), withSettings("executors:\n", fmt.Sprintf("executors:\n  files: {mcp: {command: [node, %q, %q]}}\n", script, folder)))
			w.mcpImportFiles(program)
			w.start()
			c, tools := w.mcpStartNode(target(w)...)
			w.wantText("the tools", mcpJSON(tools), `"files.write_file"`, "Create a new file", `"email.send"`)
			w.mcpUseFiles(c, folder)
		})
	}
}

// mcpImportFiles takes the policy that `init --mcp` writes, and lets reads pass.
func (w *world) mcpImportFiles(program string) {
	path := w.writeFiles()
	out, err := exec.CommandContext(w.Context(), program, "init", "--mcp", "files", "--owner", "support", "--config", path).CombinedOutput()
	if w.wantText("the import's report", string(out), "Added 14 actions"); err != nil {
		w.Fatal(err)
	}
	written, err := os.ReadFile(filepath.Join(filepath.Dir(path), "policy.yaml"))
	w.must(err)
	w.policy = w.replace(string(written), "files.read_text_file:\n    tier: change", "files.read_text_file:\n    tier: observe")
}

func (w *world) mcpUseFiles(c mcpNodeClient, folder string) {
	note, rejected := filepath.Join(folder, "note.txt"), filepath.Join(folder, "rejected.txt")
	read := `{"name": "files.read_text_file", "arguments": {"path": %q}}`
	write := `{"name": "files.write_file", "arguments": {"path": %q, "content": "from the agent"}}`
	holds := func(want string) {
		w.Helper()
		c.send(fmt.Sprintf(read, note))
		c.gets(false, want)
	}
	w.must(os.WriteFile(note, []byte("as it was"), 0o600))
	holds("as it was")

	c.send(fmt.Sprintf(write, note))
	p := w.mcpPending()
	card := w.card(support, p.ID, "write_file", "from the agent", "MCP tool")
	c.send("time out")
	c.gets(true, "thrown", "timed out")
	holds("as it was")

	w.approve(ann, card)
	w.ends(p.ID, client.Executed)
	holds("from the agent")
	w.must(os.WriteFile(note, []byte("changed since"), 0o600)) // a second write would show
	c.send(fmt.Sprintf(write, note))
	c.gets(false, "Successfully wrote")
	holds("changed since")

	c.send(fmt.Sprintf(write, rejected))
	w.decide(ann, w.card(support, w.mcpPending().ID), "Reject", "wrong_target", "Not there.")
	c.gets(true, "Not there.")
	c.send(fmt.Sprintf(read, rejected))
	c.gets(true, "ENOENT")
	w.wantMessages(support, 2)
}
