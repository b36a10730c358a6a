package console

import (
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

var (
	reviewsTemplate = parsePage[bot.OpenReviews]("reviews.html")
	limitsTemplate  = parsePage[bot.Limits]("limits.html")
	policyTemplate  = parsePage[card.Card]("policy.html")
)

func (c *Console) showReviews(w http.ResponseWriter, r *http.Request, s session) {
	open, err := c.gate.OpenReviews(r.Context(), s.account())
	reviewsTemplate.show(c, w, r, "Reviews", open, err)
}

func (c *Console) showLimits(w http.ResponseWriter, r *http.Request, s session) {
	limits, err := c.gate.Limits(r.Context(), s.account())
	limitsTemplate.show(c, w, r, "Limits", limits, err)
}

func (c *Console) showPolicy(w http.ResponseWriter, r *http.Request, s session) {
	active, err := c.gate.ActivePolicy(r.Context(), s.account())
	policyTemplate.show(c, w, r, "Policy", active, err)
}
