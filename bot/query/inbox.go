package query

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	inboxPage   = 50
	recentCards = 15
	// maxCounted bounds the count of each part.
	maxCounted = 99
	// maxSkipped bounds the entries of the other part that are read in search of one part's. A part that the viewer
	// can neither act on nor has asked for stops at maxCounted.
	maxSkipped = 1000
)

// Inbox returns what the viewer can decide, what needs settling, and whatever else is open for their groups.
func (r *Reader) Inbox(ctx context.Context, viewer policy.Account, query bot.InboxQuery) (bot.Inbox, error) {
	after, ok := parseCursor(query.Cursor)
	if !ok {
		return bot.Inbox{}, bot.ErrNotFound
	}
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	reader := inboxReader{store: r.Store, snap: snap, who: who, query: query, after: after}
	return reader.read(ctx)
}

// NextToDecide returns the most urgent proposal or shared card that the viewer could approve, or "" for none.
func (r *Reader) NextToDecide(ctx context.Context, viewer policy.Account) (policy.ID, error) {
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)
	query := approvableQuery(snap, who)
	query.Limit = 1
	list, err := snap.Views.Open(ctx, who, query, snap.Pages)
	if len(list.Entries) == 0 {
		return "", err
	}
	return policy.ID(list.Entries[0].Summary.Key), nil
}

func approvableQuery(snap *engine.Snapshot, who engine.Person) engine.OpenQuery {
	return engine.OpenQuery{Filter: snap.Access.Concerning(who), Part: engine.Approvable, MaxSkipped: maxSkipped}
}

// inboxReader reads one page of one person's inbox.
type inboxReader struct {
	store *store.Store
	snap  *engine.Snapshot
	who   engine.Person
	query bot.InboxQuery
	after store.Position
}

func (r inboxReader) read(ctx context.Context) (bot.Inbox, error) {
	inbox := bot.Inbox{
		Viewer:        card.Visible(r.who.Name),
		Groups:        groupsToFilterBy(r.snap, r.who),
		GroupsUnknown: r.snap.Access.MayMissSome(r.who),
	}
	for _, add := range []func(context.Context, *bot.Inbox) error{r.addDecide, r.addSettle, r.addRest, r.addRecords} {
		if err := add(ctx, &inbox); err != nil {
			return bot.Inbox{}, err
		}
	}
	return inbox, nil
}

func (r inboxReader) addDecide(ctx context.Context, inbox *bot.Inbox) error {
	page, count, err := r.open(ctx, bot.ToDecide, approvableQuery(r.snap, r.who))
	inbox.Decide = r.list(page, count)
	inbox.Selections = selections(page.Entries)
	inbox.Owed = count
	return err
}

func (r inboxReader) addRest(ctx context.Context, inbox *bot.Inbox) error {
	query := engine.OpenQuery{Filter: r.snap.Access.VisibleTo(r.who), Part: engine.Unapprovable, MaxSkipped: maxCounted}
	if r.query.Part == bot.TheRest {
		query.MaxSkipped = maxSkipped
	}
	page, count, err := r.open(ctx, bot.TheRest, query)
	inbox.Rest = r.list(page, count)
	return err
}

// addRecords adds what asks nothing of the viewer.
func (r inboxReader) addRecords(ctx context.Context, inbox *bot.Inbox) (err error) {
	if r.query.Part != "" || r.query.Filtered() {
		return nil
	}
	if inbox.Grants, err = r.snap.Views.OpenGrants(ctx, r.who); err != nil {
		return err
	}
	inbox.Recent, err = r.snap.Views.Recent(ctx, r.who, recentCards, r.snap.Pages)
	return err
}

// open counts a part from its start, and returns the page of it that was asked for.
func (r inboxReader) open(
	ctx context.Context, part bot.InboxPart, query engine.OpenQuery,
) (engine.List, bot.Count, error) {
	query.Filter = r.narrow(query.Filter)
	query.Limit = maxCounted
	list, err := r.snap.Views.Open(ctx, r.who, query, r.snap.Pages)
	count := bot.Count{N: len(list.Entries), More: list.More}
	if err == nil && part == r.query.Part && r.query.Cursor != "" {
		query.After = r.after
		query.Limit = inboxPage
		list, err = r.snap.Views.Open(ctx, r.who, query, r.snap.Pages)
	}
	if len(list.Entries) > inboxPage {
		list = engine.List{Entries: list.Entries[:inboxPage], More: true, End: list.Entries[inboxPage-1].End}
	}
	return list, count, err
}

func (r inboxReader) narrow(filter store.Filter) store.Filter {
	filter.Agent = r.query.Agent
	if r.query.Action != "" {
		filter.Actions = []policy.ActionName{policy.ActionName(policy.SearchGlob(r.query.Action))}
	}
	if group := r.query.Group; group != "" {
		mayList := filter.Groups == nil || slices.Contains(slices.Concat(filter.Groups, filter.OpenGroups), group)
		filter.Groups = []policy.GroupName{} // nil would mean any group
		filter.OpenGroups = nil
		if mayList {
			filter.Groups = append(filter.Groups, group)
		}
	}
	return filter
}

func (r inboxReader) list(page engine.List, count bot.Count) bot.InboxList {
	list := bot.InboxList{Count: count}
	for _, entry := range page.Entries {
		refusal := entry.Refusal
		if uncertain(r.who, refusal) {
			refusal = nil
		}
		list.Entries = append(list.Entries, card.OpenEntry(entry.Listed, refusal, r.snap.Now()))
	}
	if page.More {
		list.Next = formatCursor(page.End)
	}
	return list
}

func groupsToFilterBy(snap *engine.Snapshot, who engine.Person) []policy.GroupName {
	if snap.Access.Oversees(who) {
		return snap.Policy.GroupNames()
	}
	groups := policy.NamedGroups(slices.Concat(who.Groups, who.Borrowed()))
	return slices.Compact(slices.Sorted(slices.Values(groups)))
}

func formatCursor(at store.Position) string {
	return strconv.FormatInt(at.DueAt.UnixMicro(), 36) + "-" + string(at.ID)
}

func parseCursor(cursor string) (store.Position, bool) {
	if cursor == "" {
		return store.Position{}, true
	}
	due, idText, _ := strings.Cut(cursor, "-")
	micros, err := strconv.ParseInt(due, 36, 64)
	id, ok := policy.ParseID(idText)
	return store.Position{DueAt: time.UnixMicro(micros), ID: id}, ok && err == nil
}
