package policyfile

import (
	"bytes"
	"encoding/binary"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const watchedEvents = unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_MOVED_TO |
	unix.IN_MOVED_FROM | unix.IN_CREATE | unix.IN_DELETE | unix.IN_EXCL_UNLINK

// events follows the file through inotify. It watches the folder, so that it sees a new file from its first
// byte. It reads the queue itself, since a library's goroutine could hand over an event after a later reading.
type events struct {
	state writeState

	queue  int // negative if inotify is not available
	folder int // the watch, or negative
	name   string
}

func newEvents() *events {
	queue, _ := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC) // without it, the state stays unknown
	return &events{queue: queue, folder: -1}
}

func (e *events) close() { _ = unix.Close(e.queue) }

// update brings the state up to date.
func (e *events) update(path string) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		e.follow(target)
	}
	buffer := make([]byte, 4096)
	for {
		n, err := unix.Read(e.queue, buffer)
		if err != nil { // the queue is empty
			return
		}
		e.apply(buffer[:n])
	}
}

// follow moves the watch if the path leads to another folder or name than before.
func (e *events) follow(target string) {
	folder, _ := unix.InotifyAddWatch(e.queue, filepath.Dir(target), watchedEvents) // negative after a failure
	name := filepath.Base(target)
	if folder == e.folder && name == e.name {
		return
	}
	if folder != e.folder && e.folder >= 0 {
		_, _ = unix.InotifyRmWatch(e.queue, uint32(e.folder)) // it is gone already if its folder is
	}
	e.folder = folder
	e.name = name
	e.state = unknown
}

func (e *events) apply(records []byte) {
	for len(records) > 0 {
		var event unix.InotifyEvent
		header, _ := binary.Decode(records, binary.NativeEndian, &event) // the kernel gives only whole records
		end := header + int(event.Len)
		name := string(bytes.TrimRight(records[header:end], "\x00"))
		records = records[end:]

		switch {
		case event.Mask&unix.IN_Q_OVERFLOW != 0:
			e.state = unknown
		case int(event.Wd) != e.folder || name != e.name:
		case event.Mask&unix.IN_MODIFY != 0:
			e.state = writing
		case event.Mask&(unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO) != 0:
			e.state = finished
		default:
			e.state = unknown
		}
	}
}
