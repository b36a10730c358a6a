package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func (d *Deliverer) deliverCard(ctx context.Context, snap *engine.Snapshot, task *outbox.Task) error {
	p, err := snap.Records.ProposalOf(ctx, task)
	if err != nil {
		return err
	}
	var event lifecycle.Event
	if i := p.CardIn(task.Channel); i >= 0 {
		job := cardJob{snap: snap, cpu: d.CPU, log: d.Log, chat: d.Chats[task.Channel.Platform()], task: task, p: p}
		event, err = job.show(ctx, p.Cards[i])
		if errors.Is(err, bot.ErrMessageGone) {
			event = lifecycle.CardGone{Channel: task.Channel}
		} else if err != nil {
			return d.recordFailure(ctx, snap, task, p.Cards[i], err)
		}
	}

	needs := store.Needs{Background: true}
	if task.Kind == store.PostCard {
		needs.Markers = []store.MarkerKey{failingFlag(task.Channel)}
	}
	return d.Policies.RecordEffect(ctx, p.ID, needs, func(tx *engine.Tx) {
		tx.Finish(task.ID)
		switch event := event.(type) {
		case nil:
			return
		case lifecycle.CardShown:
			noteRecovery(tx, event)
		case lifecycle.CardDropped:
			if tx.State == store.Expired {
				countUnposted(tx, task.Channel)
			}
		}
		tx.Apply(event)
	})
}

// cardJob is one try at showing a proposal in one channel.
type cardJob struct {
	snap *engine.Snapshot
	cpu  *engine.CPU
	log  *slog.Logger
	chat bot.Chat // nil if the platform has left the settings
	task *outbox.Task
	p    store.Proposal
}

// show takes the card one step towards the truth, and returns what became of it. A card that needs files is
// posted without the button that approves it, then given its files, and only then the button.
func (j cardJob) show(ctx context.Context, stored store.Card) (lifecycle.Event, error) {
	if j.chat == nil {
		return lifecycle.CardDropped{Channel: j.task.Channel}, nil
	}
	shown := lifecycle.CardShown{
		Channel: j.task.Channel, MessageID: stored.MessageID, Revision: j.p.Revision, Files: stored.Files,
	}
	if stored.MessageID != "" {
		return j.update(ctx, stored, shown)
	}
	if j.task.Kind == store.UpdateCard { // so it was posted, and the database has lost that commit
		j.task.CreatedAt = j.p.CreatedAt
		j.task.Doubt = j.snap.Now()
	}
	return j.post(ctx, shown)
}

func (j cardJob) post(ctx context.Context, shown lifecycle.CardShown) (_ lifecycle.Event, err error) {
	shown.MessageID, err = findEarlierPost(ctx, j.chat, j.task, string(j.p.ID))
	// After a passing fault the search is tried again, since the card may be there, asking for a decision.
	notFound := shown.MessageID == "" && (err == nil || isRefusedForGood(err))
	if notFound && !j.wanted() {
		return lifecycle.CardDropped{Channel: j.task.Channel}, nil
	}
	if err != nil {
		return nil, err
	}

	var message card.Card
	err = j.cpu.RunBySize(ctx, j.p, func() {
		message = j.snap.Cards.Proposal(j.p, j.snap.Now()).Fitted(j.chat.Fits, card.Attaching)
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

// wanted reports whether a card that is not yet posted still should be. One that is over, and that nobody
// approved, would only be noise.
func (j cardJob) wanted() bool {
	p := j.p
	reaches := func(groups []policy.GroupName) bool {
		return slices.Contains(j.snap.Policy.Channels(groups...), j.task.Channel)
	}
	if len(p.Attempts) > 0 {
		return reaches(j.snap.Access.Responsible(p))
	}
	open := !p.Done() && !lifecycle.ExpiredBy(p, j.snap.Now())
	return reaches(append(p.Verdict.Groups(), p.Deputies...)) && (open || len(p.Approvals()) > 0)
}

// update attaches the files that the message lacks, or else redraws it. If the platform refuses the files, the
// card sends reviewers to the console.
func (j cardJob) update(ctx context.Context, stored store.Card, shown lifecycle.CardShown) (lifecycle.Event, error) {
	var whole, message card.Card
	err := j.cpu.RunBySize(ctx, j.p, func() {
		whole = j.snap.Cards.Proposal(j.p, j.snap.Now())
		message = whole.Fitted(j.chat.Fits, card.Attached)
	})
	if err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	switch {
	case len(message.Files) <= stored.Files:
	case j.p.State != store.Pending: // an upload that keeps failing must not keep the outcome off the card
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
		j.log.Warn("a card's files were refused", "proposal", j.p.ID, "channel", j.task.Channel, "error", err)
		shown.FilesRefused = fmt.Sprintf("%.300s", card.Visible(err.Error()))
	}
	if shown.FilesRefused != "" {
		shown.FilesOwed = true
		message = whole.Fitted(j.chat.Fits, card.NotAttached(shown.FilesRefused))
	}
	return shown, j.chat.Update(ctx, j.task.Channel, stored.MessageID, message)
}
