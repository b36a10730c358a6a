package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/store"
)

func (d *Deliverer) deliverCard(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	about, err := subjectOf(ctx, snap, task)
	if err != nil {
		return err
	}
	var event lifecycle.CardEvent
	if i := store.CardIn(about.cards, task.Channel); i >= 0 {
		chat := d.Chats[task.Channel.Platform()]
		job := cardJob{snap: snap, cpu: d.CPU, log: d.Log, chat: chat, task: task, about: about}
		event, err = job.show(ctx, about.cards[i])
		if errors.Is(err, bot.ErrMessageGone) {
			event = lifecycle.CardGone{Channel: task.Channel}
		} else if err != nil {
			return d.recordFailure(ctx, job, about.cards[i], err)
		}
	}

	needs := store.Needs{Background: true}
	if task.Kind == store.PostCard {
		needs.Markers = []store.MarkerKey{failingFlag(task.Channel)}
	}
	// The message has changed, whichever policy is in force by now.
	records := d.Policies.Current().Records.UnderAnyPolicy()
	return about.update(context.WithoutCancel(ctx), records, needs, func(tx cardTx) {
		tx.Finish(task.ID)
		switch event := event.(type) {
		case nil:
			return
		case lifecycle.CardShown:
			noteRecovery(tx, event)
		case lifecycle.CardDropped:
			if tx.State == store.Expired {
				countUnposted(tx.Tx, task.Channel, len(about.proposals))
			}
		}
		tx.apply(event)
	})
}

// cardJob is one try at showing a card in one channel.
type cardJob struct {
	snap  *engine.Snapshot
	cpu   *engine.CPU
	log   *slog.Logger
	chat  bot.Chat // nil if the platform has left the settings
	task  *outbox.Task
	about subject
}

// show takes the card one step towards the truth, and returns what became of it. A card that needs files is
// posted without the button that approves it, then given its files, and only then the button.
func (j cardJob) show(ctx context.Context, stored store.Card) (lifecycle.CardEvent, error) {
	if j.chat == nil {
		return lifecycle.CardDropped{Channel: j.task.Channel}, nil
	}
	shown := lifecycle.CardShown{
		Channel: j.task.Channel, MessageID: stored.MessageID, Revision: j.about.revision, Files: stored.Files,
	}
	if stored.MessageID != "" {
		return j.update(ctx, stored, shown)
	}
	if j.task.Kind == store.UpdateCard { // so it was posted, and the database has lost that commit
		j.task.CreatedAt = j.about.createdAt()
		j.task.Doubt = j.snap.Now()
	}
	return j.post(ctx, shown)
}

func (j cardJob) post(ctx context.Context, shown lifecycle.CardShown) (_ lifecycle.CardEvent, err error) {
	shown.MessageID, err = findEarlierPost(ctx, j.chat, j.task, string(j.about.key))
	// After a passing fault the search is tried again, since the card may be there, asking for a decision.
	notFound := shown.MessageID == "" && (err == nil || isRefusedForGood(err))
	if notFound && !j.about.isWantedIn(j.snap, j.task.Channel) {
		return lifecycle.CardDropped{Channel: j.task.Channel}, nil
	}
	if err != nil {
		return nil, err
	}

	pings, err := j.pings(ctx)
	if err != nil {
		return nil, err
	}
	var message card.Card
	err = j.about.draw(ctx, j.snap, j.cpu, func(whole card.Card) {
		whole.Mentions = pings.users
		whole.GroupMentions = pings.groups
		message = whole.Fitted(j.chat.Fits, card.Attaching)
	})
	if err != nil {
		return nil, err
	}
	shown.FilesOwed = len(message.Files) > 0
	if shown.MessageID != "" {
		shown.Revision = 0 // what the earlier post shows is not known
		return shown, nil
	}
	shown.MessageID, err = post(ctx, j.snap, j.chat, j.task, message)
	return shown, err
}

// update attaches the files that the message lacks, or else redraws it. If the platform refuses the files, the
// card sends reviewers to the console.
func (j cardJob) update(
	ctx context.Context, stored store.Card, shown lifecycle.CardShown,
) (lifecycle.CardEvent, error) {
	var whole, message card.Card
	err := j.about.draw(ctx, j.snap, j.cpu, func(drawn card.Card) {
		whole = drawn
		message = whole.Fitted(j.chat.Fits, card.Attached)
	})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	_, waiting := j.about.firstWaiting()
	switch {
	case len(message.Files) <= stored.Files:
	case !waiting: // an upload that keeps failing must not keep the outcome off the card
		message = whole.Fitted(j.chat.Fits, card.InConsole)
	case stored.FilesRefused != "":
		shown.FilesRefused = stored.FilesRefused
	default:
		err := j.chat.Attach(ctx, j.task.Channel, stored.MessageID, message)
		if !isRefusedForGood(err) {
			shown.Revision = 0 // so that another job adds the button
			shown.Files = len(message.Files)
			return shown, err
		}
		// The refusal is recorded only if the card can say so. If that fails too, the fault is not with the files.
		j.log.Warn("a card's files were refused", "proposal", j.about.key, "channel", j.task.Channel, "error", err)
		shown.FilesRefused = fmt.Sprintf("%.300s", card.Visible(err.Error()))
	}
	if shown.FilesRefused != "" {
		shown.FilesOwed = true
		message = whole.Fitted(j.chat.Fits, card.NotAttached(shown.FilesRefused))
	}
	return shown, j.chat.Update(ctx, j.task.Channel, stored.MessageID, message)
}
