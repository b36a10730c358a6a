package bot

import (
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Page is a part of a longer list of cards.
type Page struct {
	Cards []card.Card
	Next  string // the cursor of the following page; empty on the last
}

// Queue is what one person sees first.
type Queue struct {
	Viewer string // the person's name
	// Notices come first: each pause that is in force, and each override that awaits the viewer's review. One
	// that is about a proposal has its id as Key, and the others have none.
	Notices []card.Card
	Waiting Page        // open proposals, the soonest to expire first
	Recent  []card.Card // the latest that are over
	Grants  []card.OpenGrant
	// Selections are the sets of proposals on this page that can be decided together.
	Selections []Selection
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}

// Home is what waits for one person, for a platform that gives the app a page of its own.
type Home struct {
	// Heading always comes first: how much is waiting, or why nothing is shown.
	Heading card.Card
	// Cards are the most urgent first. Each fits one message. A page shows as many whole ones as it can hold.
	Cards []card.Card
}

// HistoryQuery narrows the history. Its zero value asks for the latest of everything.
type HistoryQuery struct {
	// Text is a proposal's id, which overrules the rest, or else a part of a resource.
	Text   string
	Action policy.ActionName
	Agent  policy.AgentName
	State  store.State
	Group  policy.GroupName
	// From and Until bound the time of arrival. Until itself is outside.
	From, Until time.Time
	// Before is the Next of the page before.
	Before int64
}

// History is one page of proposals, the latest first.
type History struct {
	Cards []card.Card
	// Next is zero on the last page.
	Next int64
	// Caveat is set if only a part of the history was searched.
	Caveat card.Text
	// Groups are those worth offering as a filter.
	Groups []policy.GroupName
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}

// OpenReviews are the checks that people still owe on what has been let through.
type OpenReviews struct {
	Overrides []card.Card // the soonest due first
	// Oversees is set for the members of oversight, who alone get SecondLooks.
	Oversees    bool
	SecondLooks []card.Card // the latest first
	// MoreSecondLooks is set if older ones were left out.
	MoreSecondLooks bool
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}

// Limits are the limits on someone's actions, and their use.
type Limits struct {
	Limits []card.Limit
	// Partial is set if budgets that have not been charged of late may be missing.
	Partial bool
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}

// Dashboard is the measures as one person may see them.
type Dashboard struct {
	measure.Overview
	Scope  measure.Scope
	Queues measure.Table
	// Owed is set only for oversight.
	Owed string
	// GroupsUnknown is set if the viewer may be in further groups, whose part is missing.
	GroupsUnknown bool
}
