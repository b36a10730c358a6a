package console

import (
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// selectProposals leads from the proposals that were ticked in the inbox to a card that shows them together.
func (c *Console) selectProposals(w http.ResponseWriter, r *http.Request, s session) {
	var ids []policy.ID
	for _, text := range r.PostForm["proposal"] {
		id, ok := policy.ParseID(text)
		if !ok {
			c.explain(w, r, badForm)
			return
		}
		ids = append(ids, id)
	}

	id, err := c.gate.Select(r.Context(), s.account(), ids)
	if refusal, ok := errors.AsType[*bot.SelectionError](err); ok {
		c.explain(w, r, problem{
			Status: http.StatusUnprocessableEntity,
			Title:  "That selection cannot be decided together",
			Advice: refusal.Text,
		})
		return
	}
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	http.Redirect(w, r, proposalPath(id), http.StatusSeeOther)
}
