package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/policy"
)

// The events of an absence.
const (
	EventAway      Event = "away" // Groups are those whose seats are lent, and the code says until when
	EventBack      Event = "back"
	EventLoanEnded Event = "loan_ended" // early, in those Groups; its code says why
)

// Absence is the time for which someone has said that they are away.
type Absence struct {
	Who     policy.Principal `json:"who"`
	Account policy.Account   `json:"account"`
	Until   time.Time        `json:"until"`
	// StandIn has their seats in the Lent groups.
	StandIn policy.Principal   `json:"stand_in,omitzero"`
	Lent    []policy.GroupName `json:"lent,omitempty"`
}

// Absences returns those that last beyond now.
func (s *Store) Absences(ctx context.Context, now time.Time) ([]Absence, error) {
	var h head
	if err := s.read(ctx).Select("absences").Take(&h).Error; err != nil {
		return nil, unavailable(err)
	}
	return h.absences(now)
}

// Absences returns those that last beyond now.
func (v *View) Absences(now time.Time) ([]Absence, error) { return v.head.absences(now) }

func (h *head) absences(now time.Time) ([]Absence, error) {
	var all []Absence
	if err := json.Unmarshal([]byte(h.Absences), &all); err != nil {
		return nil, fmt.Errorf("the list of absences is damaged: %w", err)
	}
	return slices.DeleteFunc(all, func(absence Absence) bool { return !now.Before(absence.Until) }), nil
}
