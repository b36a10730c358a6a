package chatkit

import (
	"context"
	"sync"

	"github.com/countersign-bot/countersign/policy"
)

// Conversations finds the platform's own id for a channel, which may stand for direct messages.
type Conversations struct {
	// Open returns the id of the bot's conversation with the user, which never changes.
	Open func(ctx context.Context, userID string) (string, error)

	opened sync.Map // of user id to conversation id
}

// ID returns the id to give the platform. It opens each conversation once.
func (c *Conversations) ID(ctx context.Context, channel policy.Channel) (string, error) {
	userID, isDirect := channel.DirectTo()
	if !isDirect {
		return channel.ID(), nil
	}
	if id, known := c.opened.Load(userID); known {
		return id.(string), nil
	}
	id, err := c.Open(ctx, userID)
	if err == nil {
		c.opened.Store(userID, id)
	}
	return id, err
}
