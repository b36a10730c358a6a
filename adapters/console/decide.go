package console

import (
	"cmp"
	"context"
	"errors"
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
	request, ok := click.Token.Parse()
	if !ok || request.Proposal != id {
		c.explain(w, r, badForm)
		return
	}

	click.Signed = c.signed(s, r.PostForm)
	answer := c.click(r.Context(), click, request)
	if answer.Kind == bot.Sign {
		c.askToSign(w, r, s, id, answer, click.Values)
		return
	}
	if answer.Form != nil {
		c.renderProposal(w, r, s, id, proposalView{Answer: answer, Entered: click.Values})
		return
	}
	left := receiptFor(answer, request, r.PostForm)
	if !c.redirectWith(w, r, s, proposalPath(cmp.Or(answer.Created, id)), left) {
		c.renderProposal(w, r, s, id, proposalView{Answer: left.Answer, Typed: left.Typed})
	}
}

// click asks first if the button needs confirming. Only the gate can answer someone who may not see the card.
func (c *Console) click(ctx context.Context, click bot.Click, request card.Request) bot.Answer {
	form := card.ConfirmationForm(request)
	if form == nil || click.Values != nil {
		return c.gate.Click(ctx, click)
	}
	if _, err := c.gate.Show(ctx, click.By, request.Proposal); errors.Is(err, bot.ErrNotFound) {
		return c.gate.Click(ctx, click)
	}
	return bot.Answer{Kind: bot.OpenForm, Form: form}
}

// receiptFor says what stands after a click, and keeps any text that the gate did not take.
func receiptFor(answer bot.Answer, request card.Request, post url.Values) receipt {
	switch {
	case answer.Repeat && request.Verb == card.Edit: // the second edit may differ from the first
		answer.Kind = bot.Reply
		return receipt{Answer: answer, Typed: typedIn(post)}
	case answer.Repeat:
		return receipt{Answer: bot.Answer{Kind: bot.Recorded, Text: card.AlreadyRecorded + " " + answer.Text}}
	case answer.Kind == bot.Refused:
		return receipt{Answer: answer, Typed: typedIn(post)}
	case answer.Card == nil:
		answer.Kind = bot.Recorded
	}
	return receipt{Answer: answer}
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
