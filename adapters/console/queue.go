package console

import (
	"net/http"

	"github.com/countersign-bot/countersign/bot"
)

var queueTemplate = parsePage[queueView]("queue.html")

type queueView struct {
	bot.Queue
	Cursor string // empty on the first page
}

func (c *Console) showQueue(w http.ResponseWriter, r *http.Request, s session) {
	cursor := r.URL.Query().Get("cursor")
	queue, err := c.gate.Queue(r.Context(), s.account(), cursor)
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	queueTemplate.render(c, w, r, http.StatusOK, "Queue", queueView{Queue: queue, Cursor: cursor})
}
