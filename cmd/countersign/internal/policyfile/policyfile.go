// Package policyfile reads the policy file only when it is whole. Half a file can be a valid policy that
// lacks its rules, and no amount of waiting shows that a stalled copy has ended.
//
// The file is read by path, which sees through renames, symbolic links and network mounts. A change counts
// once there is evidence that its writer has finished. The strongest evidence that is available decides:
//
//  1. The system says whether any process has the file open for writing.
//  2. inotify has seen the file closed after a write, or renamed into place.
//  3. The path leads to another file, through a swapped link or a rename.
package policyfile

import (
	"context"
	"fmt"
	"log/slog"
	"time"
)

// retryEvery is how often Load looks again at a file that is not ready.
const retryEvery = 100 * time.Millisecond

// writeState is what is known of the file's writer.
type writeState int

const (
	unknown writeState = iota
	writing
	finished
)

// Watcher follows one file. It is not safe for concurrent use.
type Watcher struct {
	path   string
	log    *slog.Logger
	probe  func(path string) writeState
	events *events

	// previous is the last reading, and accepted the last one that was handed to the caller.
	previous, accepted Reading
	// origin is the file that was last accepted. An unreadable path does not change it.
	origin identity
	// logged is the last explanation of why a change waits.
	logged string
}

// Watch begins to follow the file. The caller must call Close.
func Watch(path string, log *slog.Logger) *Watcher {
	w := &Watcher{path: path, log: log, probe: probeWriters, events: newEvents()}
	w.events.update(path)
	return w
}

// Close ends the watch.
func (w *Watcher) Close() { w.events.close() }

// Load returns the file's text at start-up, once nothing is writing it. Where the system cannot tell, it
// waits until the file has been unchanged for the settle time. File times are real, so it takes no clock.
func (w *Watcher) Load(ctx context.Context, settle time.Duration) ([]byte, error) {
	for {
		first := read(w.path)
		if first.Err != nil {
			return nil, fmt.Errorf("read the policy: %w", first.Err)
		}
		w.events.update(w.path)
		state := w.writeState()
		settled := time.Since(first.file.info.ModTime()).Abs() >= settle
		if (state == finished || (state == unknown && settled)) && read(w.path).same(first) {
			w.accept(first)
			return first.Source, nil
		}
		w.explain("the start waits until the policy file is no longer being written")
		select {
		case <-time.After(retryEvery):
		case <-ctx.Done():
			return nil, fmt.Errorf("wait for the policy file's writer: %w", context.Cause(ctx))
		}
	}
}

// Read returns the file as it is now, finished or not.
func (w *Watcher) Read() Reading {
	w.events.update(w.path)
	w.accept(read(w.path))
	return w.accepted
}

// Poll returns a change once two polls in a row have read it, and its writer has finished.
func (w *Watcher) Poll() (_ Reading, changed bool) {
	w.events.update(w.path)
	// The evidence is gathered between the two readings. If it came after both, it could be of a writer
	// that finished just after half of its text was read.
	first := w.previous
	state := unknown
	if !first.same(w.accepted) {
		state = w.writeState()
	}
	now := read(w.path)
	w.previous = now

	switch {
	case now.same(w.accepted):
		w.accept(now)
	case !now.same(first):
	case now.Err != nil, state == finished, state == unknown && now.file.replaces(w.origin):
		w.accept(now)
		return now, true
	case state == writing:
		w.explain("the policy file has changed, and waits until its writer closes it; SIGHUP publishes it as it is")
	default:
		w.explain("the policy file has changed, and waits for SIGHUP, since this system cannot tell whether " +
			"its writer has finished; a new file that is renamed into place needs no signal")
	}
	return Reading{}, false
}

func (w *Watcher) writeState() writeState {
	if state := w.probe(w.path); state != unknown {
		return state
	}
	return w.events.state
}

func (w *Watcher) accept(r Reading) {
	w.previous, w.accepted = r, r
	w.logged = ""
	if r.Err == nil {
		w.origin = r.file
	}
	// Forget the finished write, or it would count as evidence for a later write that raises no event.
	if w.events.state == finished {
		w.events.state = unknown
	}
}

func (w *Watcher) explain(why string) {
	if why != w.logged {
		w.logged = why
		w.log.Warn(why, "file", w.path)
	}
}
