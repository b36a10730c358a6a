package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/lifecycle"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// alertLife is how long an alert is tried outside chat. It bounds what waits for an address that never works.
const alertLife = 24 * time.Hour

// notice is a job for a recipient outside chat, worded as it is about to leave.
type notice struct {
	job store.Job
	// about is set for the first notice of a card, whose delivery is recorded with the card.
	about subject
	// message is nil if the notice is no longer true, or is not for this recipient.
	message *card.Notification
}

// record commits an event of the notice's card, if it has one, along with whatever else is to be done.
func (n notice) record(ctx context.Context, to engine.Records, event lifecycle.CardEvent, also func(*engine.Tx)) error {
	if n.about.key == "" {
		return to.Transact(ctx, store.Needs{}, also)
	}
	return n.about.update(ctx, to, store.Needs{}, func(tx cardTx) {
		also(tx.Tx)
		if awaitsNotice(tx.cards, n.job.Channel) {
			tx.apply(event)
		}
	})
}

func awaitsNotice(cards []store.Card, channel policy.Channel) bool {
	i := store.CardIn(cards, channel)
	return i >= 0 && cards[i].Queued
}

// recipient decides what one mailbox or notifier is told.
type recipient struct {
	snap    *engine.Snapshot
	cards   card.Builder
	channel policy.Channel
	// person is zero for a notifier.
	person engine.Person
	// reachable is false if the notifier has left the settings, or the person has no address or can never decide.
	reachable bool
	// away is set for a person who is to get alerts only.
	away bool
}

// shouldReview reports whether the recipient is asked to review the proposal now. A notifier hears of all that
// its groups are asked. A person hears only of what they could approve.
func (r recipient) shouldReview(p store.Proposal) bool {
	now := r.snap.Now()
	groups := r.snap.Access.Panel(p, "").Eligible(p.Verdict.Seats...)
	switch {
	case !r.reachable, r.away, p.State != store.Pending, lifecycle.ExpiredBy(p, now):
		return false
	case !slices.Contains(r.snap.Policy.ReviewRecipients(groups...), r.channel):
		return false
	default:
		return r.channel.Addressee() == "" || r.snap.Access.MayApprove(r.person, p, now)
	}
}

// noticeBuilder links to the console even without a public URL, since a notice has no buttons.
func (d *Deliverer) noticeBuilder(snap *engine.Snapshot) card.Builder {
	return card.Builder{Policy: snap.Policy, PublicURL: d.ConsoleURL}
}

func (d *Deliverer) recipientOf(ctx context.Context, snap *engine.Snapshot, job store.Job) (recipient, error) {
	r := recipient{snap: snap, cards: d.noticeBuilder(snap), channel: job.Channel}
	r.reachable = d.Notifiers[job.Channel.Notifier()] != nil
	if who := job.Channel.Addressee(); who != "" {
		absences, err := snap.Directory.Absences(ctx)
		if err != nil {
			return recipient{}, err
		}
		r.away = snap.Directory.IsAway(who, absences)
		r.person.Account = policy.Account{Platform: policy.Console, ID: string(who)}
		r.person.Authority = snap.Directory.Authority(ctx, r.person.Account, snap.Policy.GroupsToCheck(who))
		hasAddress := job.Address != "" || snap.Policy.Address(job.Channel) != ""
		r.reachable = r.reachable && hasAddress && r.person.Refusal == nil
	}
	return r, nil
}

// wordNotices words the jobs of one lane.
func (d *Deliverer) wordNotices(ctx context.Context, snap *engine.Snapshot, tasks []*outbox.Task) ([]notice, error) {
	to, err := d.recipientOf(ctx, snap, tasks[0].Job)
	if err != nil {
		return nil, err
	}
	notices := make([]notice, len(tasks))
	for i, task := range tasks {
		task.Snapshot = nil // it may be old
		var err error
		if task.Kind == store.PostNotice {
			notices[i], err = to.wordAlert(ctx, task)
		} else {
			notices[i], err = to.wordReview(ctx, task)
		}
		// A proposal that the database has lost must not hold up the notices beside it.
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	return notices, nil
}

func (r recipient) wordReview(ctx context.Context, task *outbox.Task) (notice, error) {
	n := notice{job: task.Job}
	about, err := subjectOf(ctx, r.snap, task)
	if err != nil {
		return n, err
	}
	kind := card.OfReminder
	if task.Kind == store.PostCard {
		if !awaitsNotice(about.cards, r.channel) { // an earlier try has finished the job
			return n, nil
		}
		kind = card.OfReview
		n.about = about
		first := about.proposals[0]
		n.about.proposals = []store.Proposal{{ID: first.ID, Agent: first.Agent}} // a flood holds many
	}
	if slices.ContainsFunc(about.proposals, r.shouldReview) {
		waiting := slices.DeleteFunc(about.proposals, func(p store.Proposal) bool { return p.State != store.Pending })
		n.message = new(r.cards.ReviewNotification(kind, about.key, waiting))
	}
	return n, nil
}

func (r recipient) wordAlert(ctx context.Context, task *outbox.Task) (notice, error) {
	n := notice{job: task.Job}
	var p store.Proposal
	if task.Proposal != "" {
		var err error
		if p, err = r.snap.Records.ProposalOf(ctx, task); err != nil {
			return n, err
		}
	}
	fresh := r.snap.Now().Sub(task.CreatedAt) < alertLife
	if r.reachable && fresh && !p.Erased() && lifecycle.StillAsks(task.Notice, p) {
		n.message = new(r.cards.AlertNotification(task.Notice, p))
	}
	return n, nil
}

// gatherNotices makes one message of the notices. A card is named once, however many reminders it has had.
func (d *Deliverer) gatherNotices(snap *engine.Snapshot, notices []notice) card.Notification {
	var messages []card.Notification
	var jobs []string
	named := map[policy.ID]bool{}
	for _, n := range notices {
		jobs = append(jobs, fmt.Sprint(n.job.Channel, n.job.ID, n.job.CreatedAt.UnixMilli()))
		if n.message.Kind != card.OfAlert {
			if named[n.message.Proposals[0]] {
				continue
			}
			named[n.message.Proposals[0]] = true
		}
		messages = append(messages, *n.message)
	}
	slices.Sort(jobs)
	message := d.noticeBuilder(snap).Gathered(messages)
	message.ID = "notice-" + policy.DigestOf(fmt.Append(nil, jobs)).Hex()[:32]
	return message
}
