package bot

import (
	"context"

	"github.com/countersign-bot/countersign/policy"
)

// Examiner is a chat adapter that can check its own set-up.
type Examiner interface {
	// Examine checks the credentials and permissions, and then everything in the inventory. It only reads:
	// it posts nothing, registers nothing, and opens no connection that could take a running server's clicks.
	Examine(ctx context.Context, inventory policy.Inventory) []Finding
}

// Finding is the result of one check. None of it holds a credential.
type Finding struct {
	// Subject says what was checked, as the files name it: "slack.bot_token", "groups.support.channel".
	Subject string `json:"subject"`
	// Seen says what was found, good or bad: "#support-approvals", "the bot is not in the channel".
	Seen string `json:"seen"`
	// Fix says what to do about a fault. It is empty if all is well.
	Fix string `json:"fix,omitzero"`
}
