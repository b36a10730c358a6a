package console

import (
	"errors"
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

var proposalTemplate = parsePage[proposalView]("proposal.html")

type proposalView struct {
	Card card.Card
	CSRF string
	// Answer is the gate's answer to the click that led here, if one did.
	Answer bot.Answer
	// Entered refills a form that has to be fixed.
	Entered map[card.FieldName]string
}

// Live reports whether the page should follow the card: it may yet change, and nobody is filling in a form.
func (v proposalView) Live() bool {
	return v.Answer.Form == nil && (v.Card.Tone == card.Waiting || v.Card.Tone == card.Running)
}

func (v proposalView) wentWell() bool {
	return v.Answer.Kind == bot.Recorded || v.Answer.Kind == bot.Reply
}

func proposalPath(id policy.ID) string { return "/proposals/" + string(id) }

func (c *Console) showProposal(w http.ResponseWriter, r *http.Request, s session, id policy.ID) {
	var view proposalView
	if receipt := c.sessions.takeReceipt(w, r, s, id); receipt != "" {
		view.Answer = bot.Answer{Kind: bot.Recorded, Text: receipt}
	}
	c.renderProposal(w, r, s, id, view)
}

// renderProposal completes the view with the card as it stands now.
func (c *Console) renderProposal(w http.ResponseWriter, r *http.Request, s session, id policy.ID, view proposalView) {
	shown, err := c.gate.Show(r.Context(), s.account(), id)
	switch {
	case err == nil:
		view.Card = shown
		view.CSRF = s.CSRF
		proposalTemplate.render(c, w, r, statusOf(view.Answer), shown.Title, view)
	case hidden(err) && view.wentWell(): // a commander may override what is not theirs to browse
		answerTemplate.render(c, w, r, http.StatusOK, "Answer", view)
	default:
		p := c.problemOf(r, err)
		p.Answer = view.Answer
		c.explain(w, r, p)
	}
}

// hidden reports whether the gate withholds a proposal from the viewer.
func hidden(err error) bool {
	return errors.Is(err, bot.ErrNotFound) || errors.Is(err, bot.ErrPlatformAway)
}
