package console

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

var (
	historyTemplate  = parsePage[historyView]("history.html")
	timelineTemplate = parsePage[card.Timeline]("timeline.html")
)

var states = []store.State{
	store.Pending, store.Approved, store.Executing, store.Executed, store.Verified, store.Failed, store.Indeterminate,
	store.Contradictory, store.Denied, store.Rejected, store.Expired, store.Withdrawn, store.Superseded, store.Revoked,
}

type historyView struct {
	bot.History
	Asked url.Values
	// Fault says what is wrong with the filters. Nothing was searched then.
	Fault string
}

func (historyView) States() []store.State { return states }

// Narrowed reports whether any filter is set besides the search itself.
func (v historyView) Narrowed() bool {
	filters := []string{"action", "agent", "person", "state", "group", "from", "to", "overridden"}
	return slices.ContainsFunc(filters, func(name string) bool { return v.Asked.Get(name) != "" })
}

// From returns the address of the same search from a cursor on, or from its start for zero.
func (v historyView) From(before int64) string {
	asked := maps.Clone(v.Asked)
	asked.Del("before")
	if before != 0 {
		asked.Set("before", strconv.FormatInt(before, 10))
	}
	return "/history?" + asked.Encode()
}

func (c *Console) showHistory(w http.ResponseWriter, r *http.Request, s session) {
	view := historyView{Asked: r.URL.Query()}
	query, fault := historyQuery(view.Asked)
	if fault != "" {
		view.Fault = fault
		historyTemplate.render(c, w, r, http.StatusBadRequest, "History", view)
		return
	}
	var err error
	if view.History, err = c.gate.History(r.Context(), s.account(), query); err != nil {
		c.explain(w, r, c.problemOf(r, err))
		return
	}
	historyTemplate.render(c, w, r, http.StatusOK, "History", view)
}

// historyQuery reads the filters, or says what is wrong with them.
func historyQuery(asked url.Values) (_ bot.HistoryQuery, fault string) {
	if !allText(asked) {
		return bot.HistoryQuery{}, "A filter holds something that is not text."
	}
	text := func(name string) string { return strings.TrimSpace(asked.Get(name)) }
	day := func(name string, later int) time.Time {
		if text(name) == "" {
			return time.Time{}
		}
		start, err := time.Parse(time.DateOnly, text(name))
		if err != nil {
			fault = "Write a day as year, month and day, such as 2030-03-04."
		}
		return start.AddDate(0, 0, later)
	}
	query := bot.HistoryQuery{
		Text:       text("q"),
		Action:     text("action"),
		Agent:      text("agent"),
		Person:     text("person"),
		Overridden: text("overridden") != "",
		State:      store.State(text("state")),
		Group:      policy.GroupName(text("group")),
		From:       day("from", 0),
		Until:      day("to", 1),
	}
	var err error
	query.Before, err = strconv.ParseInt(cmp.Or(text("before"), "0"), 10, 64)
	switch {
	case fault != "":
	case err != nil || query.Before < 0:
		fault = "The history has no such page. Search again."
	case query.State != "" && !slices.Contains(states, query.State):
		fault = "There is no such state. Pick one from the list."
	case !query.Until.IsZero() && !query.From.Before(query.Until):
		fault = "The period ends before it starts."
	}
	return query, fault
}

func (c *Console) showTimeline(w http.ResponseWriter, r *http.Request, s session, id policy.ID) {
	timeline, err := c.gate.Timeline(r.Context(), s.account(), id)
	timelineTemplate.show(c, w, r, "Timeline of "+string(id), timeline, err)
}
