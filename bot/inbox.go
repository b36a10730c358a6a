package bot

import (
	"strconv"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// InboxPart names one of the lists of an inbox.
type InboxPart string

// The parts of an inbox, in the order in which they are shown.
const (
	ToDecide InboxPart = "decide"
	ToSettle InboxPart = "settle"
	TheRest  InboxPart = "rest"
)

// InboxQuery narrows an inbox. Its zero value asks for the start of each part.
type InboxQuery struct {
	// Part is the one that the viewer is reading by itself, if any, and Cursor is the Next of its page before.
	Part   InboxPart
	Cursor string
	// These filters never hide what needs settling. Action is a part of a name, or a glob.
	Action string
	Agent  policy.AgentName
	Group  policy.GroupName
}

// Filtered reports whether any filter is set.
func (q InboxQuery) Filtered() bool { return q.Action != "" || q.Agent != "" || q.Group != "" }

// Inbox is what one person sees first.
type Inbox struct {
	Viewer string      // the person's name
	Pauses []card.Card // those in force
	// Decide is what the viewer could approve now, and Rest is whatever else is open. Each has the soonest due first.
	Decide, Rest InboxList
	// Settle has open overrides, outcomes that need settling, and second looks.
	Settle InboxList
	// Owed counts the entries that the viewer can act on.
	Owed   Count
	Recent []card.Card // the latest that are over
	Grants []card.OpenGrant
	// Selections are the sets of proposals on this page that can be decided together.
	Selections []Selection
	// Groups are those worth offering as a filter.
	Groups []policy.GroupName
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}

// InboxList is a page of one part of an inbox.
type InboxList struct {
	Entries []card.InboxEntry
	Count   Count  // of the whole part
	Next    string // the cursor of the following page; empty on the last
}

// Count is a number that was counted only so far, so that a backlog does not slow a page.
type Count struct {
	N int
	// More is set if the counting stopped early.
	More bool
}

// Any reports whether there is, or may be, something.
func (c Count) Any() bool { return c.N > 0 || c.More }

func (c Count) String() string {
	if c.More {
		return strconv.Itoa(c.N) + "+"
	}
	return strconv.Itoa(c.N)
}
