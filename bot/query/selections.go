package query

import (
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
)

// selections returns each set of two or more entries that could share a card.
func selections(entries []engine.Entry) (offered []bot.Selection) {
	type group struct {
		action policy.ActionName
		cards  []card.Card
		size   int
	}
	var groups []*group
	filling := map[policy.Likeness]*group{}
	for _, entry := range entries {
		item := entry.Selectable
		g := filling[item.Likeness]
		if g == nil || len(g.cards) >= item.Likeness.Max || g.size+item.Size > card.MaxSharedSize {
			g = &group{action: item.Action}
			filling[item.Likeness] = g
			groups = append(groups, g)
		}
		g.cards = append(g.cards, entry.Summary)
		g.size += item.Size
	}
	for _, g := range groups {
		if len(g.cards) > 1 {
			offered = append(offered, bot.Selection{Title: card.SelectionTitle(g.action, len(g.cards)), Cards: g.cards})
		}
	}
	return offered
}
