package lifecycle

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Routed gives the proposal a card in each of the channels that has none, and redraws the others if the
// people whom they name have changed.
type Routed struct {
	Channels []policy.Channel
	store.Routing
}

func (e Routed) apply(m *move) {
	if m.p.Roster != e.Roster {
		m.redraw()
	}
	m.p.Routing = e.Routing
	m.dirty = true
	for _, channel := range e.Channels {
		if m.p.CardIn(channel) < 0 {
			m.p.Cards = append(m.p.Cards, store.Card{Channel: channel})
			m.queueCard(len(m.p.Cards) - 1)
		}
	}
}

// CardShown ends a card's job: the message now shows that revision. If the proposal has moved on
// meanwhile, a new job follows, and so updates coalesce and never overtake each other.
type CardShown struct {
	Channel   policy.Channel
	MessageID string
	Revision  int
	FilesOwed bool
	Files     int
	// FilesRefused is why the files that are owed will never come.
	FilesRefused string
}

func (e CardShown) apply(m *move) {
	m.changeCard(e.Channel, func(i int) {
		m.p.Cards[i] = store.Card{
			Channel: e.Channel, MessageID: e.MessageID,
			FilesOwed: e.FilesOwed, Files: e.Files, FilesRefused: e.FilesRefused,
		}
		if e.Revision != m.p.Revision || (e.FilesOwed && e.FilesRefused == "") {
			m.queueCard(i)
		}
	})
}

// CardFailed notes why a card's job must be tried again.
type CardFailed struct {
	Channel  policy.Channel
	Error    string
	Reported bool
}

func (e CardFailed) apply(m *move) {
	m.changeCard(e.Channel, func(i int) {
		m.p.Cards[i].Error = e.Error
		m.p.Cards[i].Reported = e.Reported
	})
}

// CardGone ends the job of a card whose message was deleted. If a decision is still needed, it is posted again.
type CardGone struct{ Channel policy.Channel }

func (e CardGone) apply(m *move) {
	m.changeCard(e.Channel, func(i int) {
		m.p.Cards[i] = store.Card{Channel: e.Channel, Error: "the card was deleted"}
		if m.p.State == store.Pending {
			m.queueCard(i)
		}
	})
}

// CardMissed has a card drawn again, to learn whether its message is still there.
type CardMissed struct{ Channel policy.Channel }

func (e CardMissed) apply(m *move) {
	if i := m.p.CardIn(e.Channel); i >= 0 && m.p.State == store.Pending && !m.p.Cards[i].Queued {
		m.queueCard(i)
	}
}

// Reminded reminds the people of those seats, in each of the channels where the card has been posted.
type Reminded struct {
	Seats    []policy.GroupName
	Channels []policy.Channel
}

func (e Reminded) apply(m *move) {
	m.p.Turns = slices.Clone(m.p.Turns)
	m.dirty = true
	for i, turn := range m.p.Turns {
		if slices.Contains(e.Seats, turn.Seat) {
			m.p.Turns[i].RemindedAt = m.now
		}
	}
	for _, card := range m.p.Cards {
		if card.MessageID != "" && slices.Contains(e.Channels, card.Channel) {
			m.queue(store.Job{Kind: store.PostReminder, Channel: card.Channel})
		}
	}
}

// CardDropped ends the job of a card that was never posted and is no longer wanted.
type CardDropped struct{ Channel policy.Channel }

func (e CardDropped) apply(m *move) {
	m.changeCard(e.Channel, func(i int) {
		m.p.Cards[i].Queued = false
		if !m.p.Done() {
			m.p.Cards = slices.Delete(m.p.Cards, i, i+1)
		}
	})
}

func (m *move) changeCard(channel policy.Channel, change func(i int)) {
	i := m.p.CardIn(channel)
	if i < 0 {
		m.err = fmt.Errorf("proposal %s has no card in %s", m.p.ID, channel)
		return
	}
	change(i)
	m.dirty = true
}

// Alerted posts a notice about the proposal in each of the channels.
type Alerted struct {
	Channels []policy.Channel
	Notice   store.Notice
}

func (e Alerted) apply(m *move) {
	for _, channel := range e.Channels {
		m.queue(store.Job{Kind: store.PostNotice, Channel: channel, Notice: e.Notice})
	}
}
