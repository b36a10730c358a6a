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
	// Typed is what a refused form held.
	Typed []typedText
}

// Live reports whether the page should follow the card. Even a finished one can be settled, marked or undone.
func (v proposalView) Live() bool { return v.Answer.Form == nil }

func (v proposalView) wentWell() bool {
	return v.Answer.Kind == bot.Recorded || v.Answer.Kind == bot.Reply
}

// outrunBy reports whether the decision that led here was recorded on a proposal that has since been replaced.
func (v proposalView) outrunBy(shown card.Card) bool {
	return v.Answer.Kind == bot.Recorded && shown.Successor != ""
}

var replaced = bot.Answer{Kind: bot.Reply, Text: card.Replaced}

func proposalPath(id policy.ID) string { return "/proposals/" + string(id) }

func (c *Console) showProposal(w http.ResponseWriter, r *http.Request, s session, id policy.ID) {
	taken := c.sessions.takeReceipt(w, r, s)
	c.renderProposal(w, r, s, id, proposalView{Answer: taken.Answer, Typed: taken.Typed})
}

// renderProposal completes the view with the card as it stands now.
func (c *Console) renderProposal(w http.ResponseWriter, r *http.Request, s session, id policy.ID, view proposalView) {
	shown, err := c.gate.Show(r.Context(), s.account(), id)
	switch {
	case err == nil && view.outrunBy(shown):
		c.redirectWith(w, r, s, proposalPath(shown.Successor), receipt{Answer: replaced})
	case err == nil:
		view.Card = shown
		view.CSRF = s.CSRF
		proposalTemplate.render(c, w, r, statusOf(view.Answer), shown.Title, view)
	case hidden(err) && view.wentWell(): // a commander may override what is not theirs to browse
		answerTemplate.render(c, w, r, http.StatusOK, "Answer", view)
	default:
		p := c.problemOf(r, err)
		p.Answer = view.Answer
		p.Typed = view.Typed
		c.explain(w, r, p)
	}
}

// hidden reports whether the gate withholds a proposal from the viewer.
func hidden(err error) bool {
	return errors.Is(err, bot.ErrNotFound) || errors.Is(err, bot.ErrPlatformAway)
}
