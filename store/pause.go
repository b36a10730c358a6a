package store

import (
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// Pause is one use of the kill switch that is in force.
type Pause struct {
	Scope policy.Scope `json:"scope"`
	By    string       `json:"by"` // a name
	At    time.Time    `json:"at"`
}

// Hold is a time for which a pause kept an approved proposal from being sent.
type Hold struct {
	Pause Pause     `json:"pause"`
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"` // zero unless the proposal was released
}

// Pauses returns the pauses in force.
func (s *Store) Pauses(ctx context.Context) ([]Pause, error) {
	var h head
	if err := s.read(ctx).Take(&h).Error; err != nil {
		return nil, unavailable(err)
	}
	return h.pauses()
}

func (h *head) pauses() (pauses []Pause, err error) {
	if err := json.Unmarshal([]byte(h.Pauses), &pauses); err != nil {
		return nil, fmt.Errorf("the list of pauses is damaged: %w", err)
	}
	return pauses, nil
}

// Pauses returns the pauses in force.
func (v *View) Pauses() ([]Pause, error) { return v.head.pauses() }
