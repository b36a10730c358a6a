package console

import (
	"net/http"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// answerTemplate shows the answer to a click alone.
var answerTemplate = parsePage[proposalView]("answer.html")

func statusOf(answer bot.Answer) int {
	switch answer.Kind {
	case bot.Refused:
		return http.StatusForbidden
	case bot.FixForm:
		return http.StatusUnprocessableEntity
	default:
		return http.StatusOK
	}
}

// insetCard is a whole card on a page that is not its own: an answer's, or a notice in the queue.
type insetCard struct {
	card.Card
	CSRF string
}

func inset(c card.Card, csrf string) insetCard { return insetCard{Card: c, CSRF: csrf} }

// Path is the page of the proposal that the card is about, if it is about one.
func (c insetCard) Path() string {
	if id, ok := policy.ParseID(c.Key); ok {
		return proposalPath(id)
	}
	return ""
}

// Action is where a button posts. The buttons of one card may be for different proposals.
func (insetCard) Action(token card.Token) string {
	request, _ := token.Parse() // one that names no proposal leads to "Not found"
	return proposalPath(request.Proposal)
}
