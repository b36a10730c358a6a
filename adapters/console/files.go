package console

import (
	"mime"
	"net/http"
	"slices"
	"strconv"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// download sends one of a card's files. An agent wrote it, so a browser must save it and never render it.
func (c *Console) download(w http.ResponseWriter, r *http.Request, s session, id policy.ID) {
	shown, err := c.gate.Show(r.Context(), s.account(), id)
	if err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	at := slices.IndexFunc(shown.Files, func(f card.File) bool { return f.Name == r.PathValue("name") })
	if at < 0 {
		c.explain(w, r, notFound)
		return
	}
	file := shown.Files[at]
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": file.Name}))
	w.Header().Set("Content-Length", strconv.Itoa(len(file.Data)))
	_, _ = w.Write(file.Data) // fails only if the visitor has left
}
