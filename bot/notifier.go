package bot

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/bot/card"
)

// Notifier sends notices outside chat: by e-mail, or to a webhook. It never retries or sleeps. Its errors are shown
// to agents and operators, so they hold no credential.
type Notifier interface {
	// Notify sends one message. The address is empty unless it goes by e-mail. It may return a [ThrottledError].
	Notify(ctx context.Context, address string, message card.Notification) error
}

// ErrRecipientRefused means that a mail server works, and turned down a message to this address.
var ErrRecipientRefused = errors.New("the mail server refused the message")
