package lifecycle

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// cardUpdateDelay is how long the card of a running action waits for the outcome, so that a quick one costs the
// platform one update instead of two.
const cardUpdateDelay = 500 * time.Millisecond

// posting is the messages of one card, which is a proposal's own or a shared one.
type posting struct {
	cards    []store.Card
	revision int
	// waiting is set while the card asks for a decision, and done once nothing more is to come.
	waiting, done bool
	changedAt     time.Time

	jobs []store.Job
	err  error
}

// queue gives a message the job that brings it up to date.
func (p *posting) queue(i int) {
	card := &p.cards[i]
	job := store.Job{Kind: store.UpdateCard, Channel: card.Channel}
	switch {
	case card.MessageID == "":
		job.Kind = store.PostCard
	case !p.done && !p.waiting:
		job.NotBefore = p.changedAt.Add(cardUpdateDelay)
	}
	card.Queued = true
	p.jobs = append(p.jobs, job)
}

// refresh has each posted message drawn again.
func (p *posting) refresh() {
	for i, card := range p.cards {
		if !card.Queued && card.MessageID != "" && !card.Channel.IsRecipient() {
			p.queue(i)
		}
	}
}

// reach adds a message for each of the channels that has none.
func (p *posting) reach(channels []policy.Channel) {
	for _, channel := range channels {
		if store.CardIn(p.cards, channel) < 0 {
			p.cards = append(p.cards, store.Card{Channel: channel})
			p.queue(len(p.cards) - 1)
		}
	}
}

func (p *posting) remind(channels []policy.Channel) {
	for _, card := range p.cards {
		if card.MessageID != "" && slices.Contains(channels, card.Channel) {
			p.jobs = append(p.jobs, store.Job{Kind: store.PostReminder, Channel: card.Channel})
		}
	}
}

func (p *posting) inChannel(channel policy.Channel, change func(i int)) {
	if i := store.CardIn(p.cards, channel); i >= 0 {
		change(i)
	} else {
		p.err = fmt.Errorf("there is no card in %s", channel)
	}
}

// post changes the proposal's own messages.
func (m *move) post(change func(*posting)) {
	p := posting{
		cards: m.p.Cards, revision: m.p.Revision,
		waiting: m.p.State == store.Pending, done: m.p.Done(), changedAt: m.p.ChangedAt,
	}
	change(&p)
	if p.err != nil {
		m.err = fmt.Errorf("proposal %s: %w", m.p.ID, p.err)
	}
	m.p.Cards = p.cards
	m.dirty = true
	for _, job := range p.jobs {
		m.queue(job)
	}
}
