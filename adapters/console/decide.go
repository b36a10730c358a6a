package console

import (
	"net/http"
	"net/url"
	"strings"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// decide hands a press of a button, or the submission of a form, to the gate.
func (c *Console) decide(w http.ResponseWriter, r *http.Request, s session, id policy.ID) {
	click := bot.Click{By: s.account(), Token: card.Token(r.PostForm.Get("token")), Values: entered(r.PostForm)}
	if request, ok := click.Token.Parse(); !ok || request.Proposal != id {
		c.explain(w, r, badForm)
		return
	}

	click.Signed = c.signed(s, r.PostForm)
	answer := c.gate.Click(r.Context(), click)
	if answer.Kind == bot.Sign {
		c.askToSign(w, r, s, id, answer, click.Values)
		return
	}
	if !fitsReceipt(answer) {
		c.renderProposal(w, r, s, id, proposalView{Answer: answer, Entered: click.Values})
		return
	}
	if err := c.sessions.leaveReceipt(w, s, id, answer.Text); err != nil {
		// The decision stands, and the card will show it.
		c.log.WarnContext(r.Context(), "cannot show the answer to a decision", "proposal", id, "error", err)
	}
	http.Redirect(w, r, proposalPath(id), http.StatusSeeOther)
}

// fitsReceipt reports whether the answer is only a confirmation that the click worked.
func fitsReceipt(answer bot.Answer) bool {
	return answer.Kind == bot.Recorded || (answer.Kind == bot.Reply && answer.Card == nil)
}

// entered returns the values of a form's fields, or nil for a press of a button.
func entered(post url.Values) map[card.FieldName]string {
	if !post.Has("submitted") {
		return nil
	}
	values := map[card.FieldName]string{}
	for key := range post {
		if name, ok := strings.CutPrefix(key, "field."); ok {
			// A browser counts a line break as one character, and sends two.
			values[card.FieldName(name)] = strings.ReplaceAll(post.Get(key), "\r\n", "\n")
		}
	}
	return values
}
