package chattest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Witness is what a test sees of the calls, each of a method M, that an app has made. A fake embeds it.
type Witness[M ~string] struct {
	t          testing.TB
	lock       *Lock
	calls      map[M]int
	faults     []*injection[M]
	violations []string
	transcript strings.Builder
}

// Recorder is the fake's own side of a [Witness]. Unless they say otherwise, its methods need the lock.
type Recorder[M ~string] struct {
	*Witness[M]
	closing <-chan struct{}
}

// NewRecorder returns a recorder whose hanging calls end when closing is closed. A violation that nobody
// has taken fails the test, after the clean-ups that are registered later.
func NewRecorder[M ~string](t testing.TB, platform string, lock *Lock, closing <-chan struct{}) Recorder[M] {
	w := &Witness[M]{t: t, lock: lock, calls: map[M]int{}}
	t.Cleanup(func() {
		for _, violation := range w.TakeViolations() {
			t.Errorf("the app broke a rule of %s's: %s", platform, violation)
		}
	})
	return Recorder[M]{w, closing}
}

// TakeViolations returns the rules that the app has broken, and forgives them.
func (w *Witness[M]) TakeViolations() []string {
	defer w.lock.Edit()()
	taken := w.violations
	w.violations = nil
	return taken
}

// Transcript is everything that the app ever sent, refused or not, except its tokens where they belong.
// Strings inside JSON appear decoded as well, so that no escape can hide a secret from a search.
func (w *Witness[M]) Transcript() string {
	defer w.lock.View()()
	return w.transcript.String()
}

// Calls counts the calls of a method that have arrived, whatever became of them.
func (w *Witness[M]) Calls(m M) int {
	defer w.lock.View()()
	return w.calls[m]
}

// WaitCalls waits until at least n calls of the method have arrived.
func (w *Witness[M]) WaitCalls(m M, n int) {
	w.t.Helper()
	if !w.lock.Await(func() bool { return w.Calls(m) >= n }) {
		w.t.Fatalf("%s was called %d times, want %d", m, w.Calls(m), n)
	}
}

// Violate notes a rule that the app has broken.
func (r Recorder[M]) Violate(format string, args ...any) {
	r.violations = append(r.violations, fmt.Sprintf(format, args...))
}

// Transcribe adds a line to the transcript. The label says where the app put what it sent.
func (r Recorder[M]) Transcribe(label string, sent []byte) {
	fmt.Fprintf(&r.transcript, "%s%s\n", label, sent)
	for tokens := json.NewDecoder(bytes.NewReader(sent)); ; {
		token, err := tokens.Token()
		if err != nil {
			return
		}
		if text, ok := token.(string); ok && !bytes.Contains(sent, []byte(text)) {
			fmt.Fprintln(&r.transcript, text)
		}
	}
}
