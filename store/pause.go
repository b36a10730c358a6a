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
