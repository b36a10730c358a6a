package bot

import (
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Home is what waits for one person, for a platform that gives the app a page of its own.
type Home struct {
	// Heading always comes first: how much is waiting, or why nothing is shown.
	Heading card.Card
	// Cards are the most urgent first. Each fits one message. A page shows as many whole ones as it can hold.
	Cards []card.Card
}

// HistoryQuery narrows the history. Its zero value asks for the latest of everything.
type HistoryQuery struct {
	// Text is a proposal's id, which overrules the rest, or else a search of its action, resource and agent.
	// It, Action and Agent are read as a [policy.Search].
	Text, Action, Agent string
	// Person is the key, the account or a name of someone who gave a decision.
	Person     string
	Overridden bool
	State      store.State
	Group      policy.GroupName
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
