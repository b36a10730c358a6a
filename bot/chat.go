package bot

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// Chat is a chat platform, as an adapter offers it.
type Chat interface {
	Messenger
	Directory
}

// Messenger keeps messages in a platform's channels. It never retries or sleeps: it says what happened,
// and the outbox tries again. Its errors are shown to agents and operators, so they hold no credential
// and, where they can, name the fix.
//
// A channel may stand for direct messages to one person: see [policy.Channel.DirectTo].
//
// After an error that is neither a [ThrottledError] nor [ErrRefused], the call may have taken effect.
type Messenger interface {
	// Fits reports whether the card can be shown whole in one message. It makes no call.
	Fits(c card.Card) bool
	// Post adds the card to the channel, and returns the platform's id for the message.
	Post(ctx context.Context, channel policy.Channel, c card.Card) (messageID string, err error)
	// Update replaces a message's content, and keeps its files. It returns ErrMessageGone if the message was deleted.
	Update(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error
	// Attach puts the card's files with its message, or in its thread. Called again after a failure, it may
	// leave a file there twice. It returns ErrMessageGone if it learns that the message was deleted.
	Attach(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error
	// Find returns the id of our message with that key, or "" if there is none.
	Find(ctx context.Context, channel policy.Channel, key string, posted Period) (messageID string, err error)
}

// Period is the time within which a message was posted, if it was. A reading of the channel that covers
// From and began after To can answer for it, so that a backlog costs one reading and not one a message.
type Period struct{ From, To time.Time }

// Directory asks a platform about people.
type Directory interface {
	// Profile says what the account is, and which of the platform's groups or roles it is in. It may
	// reuse answers through package recent, and no longer. An unknown account is no error. Without
	// groupIDs it must not depend on a look-up of groups.
	Profile(ctx context.Context, userID string, groupIDs []string) (policy.Profile, error)
}

// MemberLister is a [Directory] that can also say who is in one of the platform's groups.
type MemberLister interface {
	// Members returns the ids of the group's members.
	Members(ctx context.Context, groupID string) ([]string, error)
}

var (
	// ErrRefused marks a call that the platform turned down or never received, so that it had no effect.
	ErrRefused = errors.New("not delivered")
	// ErrUnreachable is the [ErrRefused] of a call that the platform never received, or was briefly unable to take.
	ErrUnreachable = fmt.Errorf("%w", ErrRefused)
	// ErrMessageGone means that the message to update has been deleted.
	ErrMessageGone = errors.New("the message was deleted")
)

// ThrottledError means that the platform turned a call down and asked for a pause.
type ThrottledError struct{ RetryAfter time.Duration }

func (e *ThrottledError) Error() string {
	return fmt.Sprintf("rate limited for %s", e.RetryAfter)
}
