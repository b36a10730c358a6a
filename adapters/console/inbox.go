package console

import (
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

var inboxTemplate = parsePage[inboxView]("inbox.html")

var inboxParts = []bot.InboxPart{"", bot.ToDecide, bot.ToSettle, bot.TheRest}

type inboxView struct {
	bot.Inbox
	Query bot.InboxQuery
}

// Shows reports whether a part is on this page.
func (v inboxView) Shows(part bot.InboxPart) bool { return v.Query.Part == "" || v.Query.Part == part }

// ShowsDecide is false where "nothing is waiting" would stand above something that needs settling.
func (v inboxView) ShowsDecide() bool {
	givesWay := v.Query.Part == "" && !v.Decide.Count.Any() && v.Settle.Count.Any()
	return v.Shows(bot.ToDecide) && !givesWay
}

// Address returns that of a part from a cursor on, under the same filters. Both may be empty.
func (v inboxView) Address(part bot.InboxPart, cursor string) string {
	asked := url.Values{
		"show": {string(part)}, "cursor": {cursor},
		"action": {v.Query.Action}, "agent": {string(v.Query.Agent)}, "group": {string(v.Query.Group)},
	}
	maps.DeleteFunc(asked, func(_ string, values []string) bool { return values[0] == "" })
	return (&url.URL{Path: "/", RawQuery: asked.Encode()}).String()
}

// pager is what the template needs to lead from one page of a part to the others.
type pager struct{ First, Next string }

// Pager leaves out the links that would lead nowhere new.
func (v inboxView) Pager(part bot.InboxPart, list bot.InboxList) (links pager) {
	if v.Query.Cursor != "" {
		links.First = v.Address(part, "")
	}
	if list.Next != "" {
		links.Next = v.Address(part, list.Next)
	}
	return links
}

func (c *Console) showInbox(w http.ResponseWriter, r *http.Request, s session) {
	asked := r.URL.Query()
	query := bot.InboxQuery{
		Part:   bot.InboxPart(asked.Get("show")),
		Cursor: asked.Get("cursor"),
		Action: strings.TrimSpace(asked.Get("action")),
		Agent:  policy.AgentName(strings.TrimSpace(asked.Get("agent"))),
		Group:  policy.GroupName(asked.Get("group")),
	}
	if !slices.Contains(inboxParts, query.Part) || !allText(asked) {
		c.explain(w, r, notFound)
		return
	}
	inbox, err := c.gate.Inbox(r.Context(), s.account(), query)
	title := "Inbox"
	if inbox.Owed.N > 0 {
		title = fmt.Sprintf("(%s) Inbox", inbox.Owed)
	}
	inboxTemplate.show(c, w, r, title, inboxView{inbox, query}, err)
}

// showNext leads on from a decision. It is a step of its own, so that a double click cannot land on another card.
func (c *Console) showNext(w http.ResponseWriter, r *http.Request, s session) {
	id, err := c.gate.NextToDecide(r.Context(), s.account())
	switch {
	case err != nil:
		c.explain(w, r, c.problemOf(r, err))
	case id == "":
		http.Redirect(w, r, "/", http.StatusSeeOther)
	default:
		http.Redirect(w, r, proposalPath(id), http.StatusSeeOther)
	}
}

// allText reports whether each value of a query is text that both databases take.
func allText(asked url.Values) bool {
	for name := range asked {
		if value := asked.Get(name); !utf8.ValidString(value) || strings.ContainsRune(value, 0) {
			return false
		}
	}
	return true
}
