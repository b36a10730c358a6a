package query

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const (
	queuePage   = 50
	recentCards = 15
)

// Queue returns what the viewer's groups own or must decide, from the cursor on.
func (r *Reader) Queue(ctx context.Context, viewer policy.Account, cursor string) (bot.Queue, error) {
	after, ok := parseCursor(cursor)
	if !ok {
		return bot.Queue{}, bot.ErrNotFound
	}
	snap := r.Policies.Current()
	who := snap.Directory.Viewer(ctx, viewer)

	pauses, reviews, err := snap.Views.Notices(ctx, who)
	if err != nil {
		return bot.Queue{}, err
	}
	open, err := snap.Views.Open(ctx, who, after, queuePage, snap.Pages)
	if err != nil {
		return bot.Queue{}, err
	}
	recent, err := snap.Views.Recent(ctx, who, recentCards, snap.Pages)
	if err != nil {
		return bot.Queue{}, err
	}

	queue := bot.Queue{
		Viewer: card.Visible(who.Name), Recent: recent, Selections: selections(open.Entries),
		GroupsUnknown: snap.Access.MayMissSome(who),
	}
	if queue.Grants, err = snap.Views.OpenGrants(ctx, who); err != nil {
		return bot.Queue{}, err
	}
	for _, pause := range pauses {
		queue.Notices = append(queue.Notices, card.PauseNotice(pause))
	}
	for _, p := range reviews {
		queue.Notices = append(queue.Notices, snap.Pages.ReviewNotice(p, snap.Now()))
	}
	for _, entry := range open.Entries {
		queue.Waiting.Cards = append(queue.Waiting.Cards, entry.Summary)
	}
	if open.More {
		queue.Waiting.Next = formatCursor(open.End)
	}
	return queue, nil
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
