package bot

import (
	"errors"
	"fmt"

	"github.com/countersign-bot/countersign/bot/fair"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var (
	// ErrNotFound stands for a proposal that does not exist, and for one that the asker may not see.
	ErrNotFound = store.ErrNotFound
	// ErrPlatformAway means that a chat platform had to be asked, and did not answer.
	ErrPlatformAway = errors.New("a chat platform could not be asked")
	// ErrTooLarge means that a proposal needs review, and that a reviewer could not read all of it.
	ErrTooLarge = errors.New("the proposal is too large for a reviewer to be given whole; send less, or split it")
	// ErrBacklogged means that the agent has sent more than its share of the processor can get through.
	ErrBacklogged = fmt.Errorf("this agent already has more than %s of work waiting", fair.LongestBacklog)
	// ErrNotNow means that a check before a claim could not be made. The approval is not used up.
	ErrNotNow = errors.New("a check could not be made just now")
)

// RateError means that the agent is proposing faster than its settings allow.
type RateError struct{ PerSecond int }

func (e *RateError) Error() string {
	return fmt.Sprintf("this agent may make %d proposals a second", e.PerSecond)
}

// QueueFullError means that a group already has as many of the agent's proposals as it takes.
type QueueFullError struct {
	Group policy.GroupName
	Limit int
}

func (e *QueueFullError) Error() string {
	return fmt.Sprintf("%s already has %d of this agent's proposals waiting; wait for decisions, or withdraw some",
		e.Group, e.Limit)
}

// ConflictError means that the proposal, as it stands, does not allow what was asked.
type ConflictError struct{ Why string }

func (e *ConflictError) Error() string { return e.Why }
