package demo

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
	"time"
)

const patience = 90 * time.Second

// running is a demo as its user sees it from the terminal.
type running struct {
	t         *testing.T
	link      string
	origin    string
	narration <-chan string
}

// start runs the demo until the test ends, and then checks that it stopped cleanly and left nothing behind.
func start(t *testing.T) *running {
	t.Helper()
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	stdout, printed := lines()
	stderr, narration := lines()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		defer stderr.Close()
		ended <- Run(t.Context(), 0, stdout, stderr)
	}()
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("the demo ended with: %v", err)
		}
		for line := range printed {
			t.Errorf("standard output has more than the link: %q", line)
		}
		for line := range narration {
			if strings.Contains(line, "level=") {
				t.Errorf("the server logged: %s", line)
			}
		}
		if left, err := os.ReadDir(temporary); err != nil || len(left) > 0 {
			t.Errorf("the demo left %v behind (%v)", left, err)
		}
	})

	link := awaitLine(t, printed, "http://localhost:")
	return &running{t: t, link: link, origin: strings.TrimSuffix(link, pickerPath), narration: narration}
}

// narrates waits for each text in turn on standard error.
func (r *running) narrates(texts ...string) {
	r.t.Helper()
	for _, text := range texts {
		awaitLine(r.t, r.narration, text)
	}
}

// lines returns a writer, and the lines that are written to it.
func lines() (io.WriteCloser, <-chan string) {
	reader, writer := io.Pipe()
	written := make(chan string, 1000) // more than a whole story, so that the demo never waits for the test
	go func() {
		defer close(written)
		for scanner := bufio.NewScanner(reader); scanner.Scan(); {
			written <- scanner.Text()
		}
	}()
	return writer, written
}

func awaitLine(t *testing.T, lines <-chan string, text string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	for {
		select {
		case line, open := <-lines:
			if !open {
				t.Fatalf("the demo ended before it wrote %q", text)
			}
			t.Log(line)
			if strings.Contains(line, text) {
				return line
			}
		case <-ctx.Done():
			t.Fatalf("the demo never wrote %q", text)
		}
	}
}
