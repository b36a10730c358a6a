package guards

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var remove = flag.Bool("remove", false, "build without each guard, and require that its test fails")

func TestEachRemovalStillFitsTheCode(t *testing.T) {
	for _, r := range removals {
		t.Run(r.name(), func(t *testing.T) {
			r.source(t)
			folderOf(t, r.testName())
		})
	}
}

func TestWithoutItsGuardATestFails(t *testing.T) {
	if !*remove {
		t.Skip("it takes a build for each guard; pass -remove")
	}
	for _, r := range removals {
		t.Run(r.name(), func(t *testing.T) {
			t.Parallel()
			command := exec.CommandContext(t.Context(), "go", "test", "-overlay", r.overlay(t), "-vet=off", "-count=1", "-timeout=3m", "-run", r.test)
			command.Dir = folderOf(t, r.testName())
			command.Env = append(command.Environ(), "RAPID_NOFAILFILE=true") // or a property test would save its failure in the tree
			output, err := command.CombinedOutput()
			// The exit status would not do: a build that fails has the same.
			if !strings.Contains(string(output), "--- FAIL: "+r.testName()+" ") {
				t.Fatalf("%s did not fail (%v):\n%s", r.test, err, output)
			}
			t.Logf("%s", firstComplaint.Find(output))
		})
	}
}

var firstComplaint = regexp.MustCompile(`\w+_test\.go:\d+: .{0,200}`)

func (r removal) name() string { return r.guarantee + " " + r.guard }

func (r removal) testName() string {
	name, _, _ := strings.Cut(r.test, "/")
	return name
}

// source returns the file without the guard.
func (r removal) source(t *testing.T) string {
	t.Helper()
	text := read(t, r.file)
	if n := strings.Count(text, r.old); n != 1 {
		t.Fatalf("%s holds %q %d times, want once; bring removals_test.go up to date", r.file, r.old, n)
	}
	return strings.Replace(text, r.old, r.replacement, 1)
}

// overlay returns a file for -overlay, with which the compiler sees the removal and the tree stays as it is.
func (r removal) overlay(t *testing.T) string {
	t.Helper()
	original, err := filepath.Abs(filepath.Join(root, r.file))
	must(t, err)
	dir := t.TempDir()
	changed, overlay := filepath.Join(dir, "changed.go"), filepath.Join(dir, "overlay.json")
	text, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{original: changed}})
	must(t, err)
	must(t, os.WriteFile(changed, []byte(r.source(t)), 0o600))
	must(t, os.WriteFile(overlay, text, 0o600))
	return overlay
}
