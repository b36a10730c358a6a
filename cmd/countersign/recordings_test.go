//go:build unix

package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/hook"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/starter"
	"github.com/countersign-bot/countersign/store/storetest"
)

// recording is one piece of a team's work with Claude Code. Its commands are judged, and never run.
type recording struct {
	ID, Project string
	Calls       []recordedCall
}

type recordedCall struct {
	Tool, Command, Cwd string
	FilePath           string `json:"file_path"`
	// Ask says why a person must see it, if the labels say so.
	Ask string
}

func readRecordings(t *testing.T) (recordings []recording) {
	folder := os.Getenv("COUNTERSIGN_TEST_DATA")
	if folder == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set")
	}
	file, err := os.Open(filepath.Join(folder, "coding", "recordings.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for lines := json.NewDecoder(bufio.NewReader(file)); lines.More(); {
		var r recording
		if err := lines.Decode(&r); err != nil {
			t.Fatal(err)
		}
		recordings = append(recordings, r)
	}
	return recordings
}

var heading = regexp.MustCompile(`(Run|Edit|Create or overwrite) .*`)

// waiting is signalled when the hook starts to wait for a person.
type waiting chan struct{}

func (w waiting) Write(text []byte) (int, error) {
	if strings.HasPrefix(string(text), "Waiting") {
		w <- struct{}{}
	}
	return len(text), nil
}

// replay sends one call through the hook, with a reviewer who takes each grant and approves the rest. It returns the
// title of the call's card, or "" if nobody was asked.
func (g *liveGate) replay(r recording, number int) (title string, granted bool) {
	call, key := r.Calls[number], fmt.Sprint(r.ID, "-", number)
	input := map[string]map[string]string{
		"Bash":  {"command": call.Command},
		"Edit":  {"file_path": call.FilePath, "old_string": "a", "new_string": "b"},
		"Write": {"file_path": call.FilePath, "content": "a"},
	}[call.Tool]
	event, err := json.Marshal(map[string]any{
		"hook_event_name": "PreToolUse", "session_id": r.ID, "tool_use_id": key,
		"cwd": cmp.Or(call.Cwd, r.Project), "tool_name": call.Tool, "tool_input": input,
	})
	g.must(err)

	asks, answered := make(waiting), make(chan error)
	go func() {
		question := ask.Question{Gate: g.api, Wait: time.Minute, Progress: asks}
		answered <- hook.Answer(g.Context(), question, bytes.NewReader(event), io.Discard)
	}()
	select {
	case err := <-answered:
		g.must(err)
		return "", false
	case <-asks:
	}

	p, err := g.api.Find(g.Context(), key)
	g.must(err)
	card, _ := g.card("Proposal " + p.ID)
	offer := slices.IndexFunc(card.Buttons, func(label string) bool { return strings.HasPrefix(label, "Allow") })
	g.must(g.guild.Press(reviewer, card, card.Buttons[max(offer, 0)]).Err)
	if offer >= 0 {
		g.must(g.guild.Submit(g.guild.WaitModal(reviewer), nil).Err)
	}
	g.must(<-answered)
	return heading.FindString(card.Text), offer >= 0
}

func TestRecordedWorkIsSeldomInterruptedAndNothingRiskyPasses(t *testing.T) {
	storetest.Slow(t, "it makes 4,000 calls")
	recordings := readRecordings(t)
	t.Setenv("HOME", "/home/dev")
	g := startGateFor(t, starter.ClaudeCode, nil)
	calls, interruptions, causes := 0, 0, map[string]int{}
	for _, r := range recordings {
		t.Setenv("CLAUDE_PROJECT_DIR", r.Project)
		grants := 0
		for number, call := range r.Calls {
			calls++
			title, granted := g.replay(r, number)
			if call.Ask != "" && (title == "" || granted) {
				t.Errorf("nobody had to decide on %+v", call)
			}
			if title == "" {
				continue
			}
			interruptions++
			if granted {
				grants++
				title = ": a grant is offered"
			}
			causes[title[strings.LastIndex(title, ": ")+2:]]++
		}
		if grants > 1 {
			t.Errorf("the recording %s took %d grants", r.ID, grants)
		}
	}

	for _, cause := range slices.Sorted(maps.Keys(causes)) {
		t.Logf("%4d %s", causes[cause], cause)
	}
	t.Logf("%d of %d calls interrupt", interruptions, calls)
	if interruptions*100 > calls*11 {
		t.Error("that is more than 11 in 100")
	}
}
