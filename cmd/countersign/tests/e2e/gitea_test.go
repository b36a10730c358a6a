package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

// giteaServer is a real Gitea on loopback, whose one user is acme.
type giteaServer struct {
	url   *url.URL
	token string // it has only the scope that the recipe asks for

	dir      string
	password string
	runAs    *syscall.Credential // nil unless the tests run as root
}

var giteaToken = regexp.MustCompile(`\b[0-9a-f]{40}\b`)

// startGitea skips the test if Gitea is not installed or, if CI is true, fails it.
func startGitea(t *testing.T) *giteaServer {
	t.Helper()
	program := storetest.Program(t, "gitea")
	g := &giteaServer{password: "the-password-of-acme"}
	if err := g.install(t, program); err != nil {
		t.Fatalf("install Gitea: %v", err)
	}
	g.run(t, "migrate")
	g.token = giteaToken.FindString(g.run(t, "admin", "user", "create", "--username=acme", "--email=acme@example.com",
		"--password="+g.password, "--must-change-password=false", "--access-token", "--access-token-scopes=write:repository"))
	g.serve(t)
	return g
}

// install fills a new folder with the settings and a copy of the program. Gitea refuses to run as root, and the user
// nobody may be unable to reach the original.
func (g *giteaServer) install(t *testing.T, program string) error {
	address, err := storetest.ReserveAddress()
	if err != nil {
		return err
	}
	g.url = &url.URL{Scheme: "http", Host: address.String()}

	if g.dir, err = os.MkdirTemp("", "countersign-gitea-"); err != nil { //nolint:usetesting // the user nobody cannot enter t.TempDir()
		return err
	}
	t.Cleanup(func() { _ = os.RemoveAll(g.dir) })
	template, err := os.ReadFile("testdata/gitea.ini")
	if err != nil {
		return err
	}
	settings := strings.ReplaceAll(string(template), "$PORT", g.url.Port())
	if err := os.WriteFile(filepath.Join(g.dir, "app.ini"), []byte(settings), 0o600); err != nil {
		return err
	}
	// A program that this process wrote could still be open in another test's fork, and would then not start.
	if err := exec.Command("cp", program, filepath.Join(g.dir, "gitea")).Run(); err != nil {
		return err
	}
	if os.Geteuid() != 0 {
		return nil
	}
	if g.runAs, err = credentialOf("nobody"); err != nil {
		return err
	}
	return exec.Command("chown", "-R", "nobody", g.dir).Run()
}

func credentialOf(name string) (*syscall.Credential, error) {
	account, err := user.Lookup(name)
	if err != nil {
		return nil, err
	}
	uid, err := strconv.ParseUint(account.Uid, 10, 32)
	if err != nil {
		return nil, err
	}
	gid, err := strconv.ParseUint(account.Gid, 10, 32)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, err
}

func (g *giteaServer) command(args ...string) *exec.Cmd {
	command := exec.Command(filepath.Join(g.dir, "gitea"), "--config", filepath.Join(g.dir, "app.ini"))
	command.Args = append(command.Args, args...)
	command.Dir = g.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + g.dir, "GITEA_WORK_DIR=" + g.dir}
	command.SysProcAttr = &syscall.SysProcAttr{Credential: g.runAs}
	return command
}

func (g *giteaServer) run(t *testing.T, args ...string) string {
	t.Helper()
	output, err := g.command(args...).CombinedOutput()
	if err != nil {
		t.Fatalf("gitea %s: %v\n%s", args[0], err, output)
	}
	return string(output)
}

// serve returns once Gitea answers, and stops it when the test ends.
func (g *giteaServer) serve(t *testing.T) {
	t.Helper()
	var log syncBuffer
	web := g.command("web")
	web.Stdout = &log
	web.Stderr = &log
	if err := web.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = web.Process.Kill()
		_ = web.Wait()
		if t.Failed() {
			t.Logf("Gitea's log:\n%s", log.String())
		}
	})

	poll := time.Tick(50 * time.Millisecond)
	limit := time.After(time.Minute)
	for g.call(http.MethodGet, "/version", nil).status != http.StatusOK {
		select {
		case <-poll:
		case <-limit:
			t.Fatal("Gitea did not start")
		}
	}
}

// call makes a request of the API as acme. Within a repository it uses the token, which is quicker to check.
func (g *giteaServer) call(method, path string, body any) reply {
	encoded, err := json.Marshal(body)
	if err != nil {
		return reply{body: err.Error()}
	}
	request, err := http.NewRequest(method, fmt.Sprint(g.url, "/api/v1", path), bytes.NewReader(encoded))
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header.Set("Content-Type", "application/json")
	if strings.HasPrefix(path, "/user/") {
		request.SetBasicAuth("acme", g.password)
	} else {
		request.Header.Set("Authorization", "Bearer "+g.token)
	}
	response, err := agentClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}
