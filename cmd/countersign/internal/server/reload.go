package server

import (
	"bytes"
	"context"
	"time"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policyfile"
	"github.com/countersign-bot/countersign/policy"
)

// rereadEvery is how often the policy file is read.
const rereadEvery = time.Second

func (c Config) loadPolicy(ctx context.Context, file *policyfile.Watcher) (*policy.Policy, error) {
	source, err := file.Load(ctx, c.PolicySettle)
	if err != nil {
		return nil, err
	}
	return c.Settings.ParsePolicy(source)
}

// reload is a reading of the policy file that has not been given to the gate yet.
type reload struct {
	policyfile.Reading
	asked bool
}

// watchPolicy offers the file to the gate whenever it changes, or a reload is asked for. It does not act on a file
// that only differs from the policy in force: two replicas with different files would overwrite each other for ever.
func (s *Server) watchPolicy(ctx context.Context) {
	ticker := s.config.Clock.NewTicker(rereadEvery)
	defer ticker.Stop()
	var due *reload
	for {
		select {
		case <-ticker.Chan():
			if change, changed := s.policyFile.Poll(); changed {
				due = &reload{Reading: change}
			}
		case <-s.config.Reload:
			due = &reload{Reading: s.policyFile.Read(), asked: true}
		case <-ctx.Done():
			return
		}
		if due == nil {
			continue
		}
		if err := s.offerPolicy(ctx, *due); err == nil {
			due = nil
		} else if ctx.Err() == nil {
			s.config.Log.Error("the policy's reload will be tried again", "error", err)
		}
	}
}

func (s *Server) offerPolicy(ctx context.Context, file reload) error {
	if file.Err != nil {
		return s.gate.RefusePolicy(ctx, nil, file.Err)
	}
	// A file that comes back unchanged after being missing or broken is not published again, because another
	// replica may have published a newer policy since.
	if !file.asked && bytes.Equal(file.Source, s.lastOffered) {
		return nil
	}
	rules, err := s.config.Settings.ParsePolicy(file.Source)
	if err != nil {
		return s.gate.RefusePolicy(ctx, file.Source, err)
	}
	s.lastOffered = nil // a publication that fails may still have been committed
	if err := s.gate.Publish(ctx, rules); err != nil {
		return err
	}
	s.lastOffered = file.Source
	return nil
}
