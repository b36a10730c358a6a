// Package query reads what people may see on a page: the inbox, a proposal, the history, the limits, the policy,
// the measures and Slack's Home tab. It decides nothing.
package query

import (
	"log/slog"

	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/store"
)

// Reader builds the pages. Oversight sees everything, and anyone else what is their groups' business.
type Reader struct {
	Policies *engine.Policies
	Store    *store.Store
	Log      *slog.Logger
}
