package doctor

import (
	"context"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/placeholder"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/platform"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
)

const stillPlaceholder = "is still a placeholder"

// chat is one platform's part of the set-up.
type chat struct {
	platform  platform.Platform
	settings  *settings.Settings
	examiner  bot.Examiner
	inventory policy.Inventory
}

// examine reports each placeholder, and asks the platform about everything else. While the platform's own
// settings hold a placeholder, it cannot sign in, and so asks nothing.
func (c chat) examine(ctx context.Context) []bot.Finding {
	var faults []bot.Finding
	for _, setting := range c.platform.Unfilled(c.settings) {
		faults = append(faults, bot.Finding{Subject: setting.Key, Seen: stillPlaceholder, Fix: setting.Fix})
	}
	canSignIn := len(faults) == 0

	channels, channelFaults := splitPlaceholders(c.inventory.Channels, c.platform.ChannelFix)
	people, peopleFaults := splitPlaceholders(c.inventory.People, c.platform.UserFix)
	faults = slices.Concat(faults, channelFaults, peopleFaults)
	if !canSignIn {
		return faults
	}
	c.inventory.Channels = channels
	c.inventory.People = people
	return append(c.examiner.Examine(ctx, c.inventory), faults...)
}

// splitPlaceholders returns the references that are filled in, and a fault for each of the others.
func splitPlaceholders(references []policy.Reference, fix string) (filled []policy.Reference, faults []bot.Finding) {
	for _, reference := range references {
		if placeholder.Is(reference.ID) {
			faults = append(faults, bot.Finding{Subject: reference.Key, Seen: stillPlaceholder, Fix: fix})
		} else {
			filled = append(filled, reference)
		}
	}
	return filled, faults
}
