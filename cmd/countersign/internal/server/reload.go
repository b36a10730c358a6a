package server

import (
	"bytes"
	"context"
	"os"
	"time"
)

// rereadEvery is how often the policy file is read. Reading by path, unlike the system's file events, sees
// through renames, swapped symlinks and network mounts alike.
const rereadEvery = time.Second

// reading is what the policy file held at one moment.
type reading struct {
	source []byte
	err    error
}

func (s *Server) readPolicy() reading {
	source, err := os.ReadFile(s.config.Settings.Policy)
	return reading{source, err}
}

func (r reading) same(other reading) bool {
	return bytes.Equal(r.source, other.source) && (r.err == nil) == (other.err == nil)
}

// watchPolicy offers the file to the gate whenever it changes, or a reload is asked for. A file that merely
// differs from the policy in force is left alone, or two replicas would take turns for ever.
func (s *Server) watchPolicy(ctx context.Context) {
	ticker := s.config.Clock.NewTicker(rereadEvery)
	defer ticker.Stop()
	previous := reading{source: s.startedOn}
	var owed bool
	for {
		var asked bool
		select {
		case <-ticker.Chan():
		case <-s.config.Reload:
			asked = true
		case <-ctx.Done():
			return
		}
		now := s.readPolicy()
		// Half a file can be a valid policy that lacks its rules, so a change must hold still first.
		steady := now.same(previous)
		previous, owed = now, owed || asked || !steady
		if !asked && (!owed || !steady) {
			continue
		}
		err := s.offerPolicy(ctx, now)
		if owed = err != nil; owed && ctx.Err() == nil {
			s.config.Log.Error("the policy's reload will be tried again", "error", err)
		}
	}
}

func (s *Server) offerPolicy(ctx context.Context, file reading) error {
	if file.err != nil {
		return s.gate.RefusePolicy(ctx, nil, file.err)
	}
	rules, err := s.config.Settings.ParsePolicy(file.source)
	if err != nil {
		return s.gate.RefusePolicy(ctx, file.source, err)
	}
	return s.gate.Publish(ctx, rules)
}
