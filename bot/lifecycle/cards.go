package lifecycle

import (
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
	m.post(func(p *posting) { p.reach(e.Channels) })
}

// CardEvent is something that happens to a card in chat, whether that is a proposal's own or a shared one.
type CardEvent interface {
	Event
	change(*posting)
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

func (e CardShown) apply(m *move) { m.post(e.change) }

func (e CardShown) change(p *posting) {
	p.inChannel(e.Channel, func(i int) {
		p.cards[i] = store.Card{
			Channel: e.Channel, MessageID: e.MessageID,
			FilesOwed: e.FilesOwed, Files: e.Files, FilesRefused: e.FilesRefused,
		}
		if e.Revision != p.revision || (e.FilesOwed && e.FilesRefused == "") {
			p.queue(i)
		}
	})
}

// CardFailed notes why a card's job must be tried again.
type CardFailed struct {
	Channel  policy.Channel
	Error    string
	Reported bool
}

func (e CardFailed) apply(m *move) { m.post(e.change) }

func (e CardFailed) change(p *posting) {
	p.inChannel(e.Channel, func(i int) {
		p.cards[i].Error = e.Error
		p.cards[i].Reported = e.Reported
	})
}

// CardGone ends the job of a card whose message was deleted. If a decision is still needed, it is posted again.
type CardGone struct{ Channel policy.Channel }

func (e CardGone) apply(m *move) { m.post(e.change) }

func (e CardGone) change(p *posting) {
	p.inChannel(e.Channel, func(i int) {
		p.cards[i] = store.Card{Channel: e.Channel, Error: "the card was deleted"}
		if p.waiting {
			p.queue(i)
		}
	})
}

// CardMissed has a card drawn again, to learn whether its message is still there.
type CardMissed struct{ Channel policy.Channel }

func (e CardMissed) apply(m *move) { m.post(e.change) }

func (e CardMissed) change(p *posting) {
	if i := store.CardIn(p.cards, e.Channel); i >= 0 && p.waiting && !p.cards[i].Queued {
		p.queue(i)
	}
}

// Reminded reminds the people of those seats, in each of the channels where the card has been posted.
type Reminded struct {
	Seats    []policy.GroupName
	Channels []policy.Channel
}

func (e Reminded) apply(m *move) {
	m.p.Turns = slices.Clone(m.p.Turns)
	for i, turn := range m.p.Turns {
		if slices.Contains(e.Seats, turn.Seat) {
			m.p.Turns[i].RemindedAt = m.now
		}
	}
	m.post(func(p *posting) { p.remind(e.Channels) })
}

// CardDropped ends the job of a card that was never posted and is no longer wanted.
type CardDropped struct{ Channel policy.Channel }

func (e CardDropped) apply(m *move) { m.post(e.change) }

func (e CardDropped) change(p *posting) {
	p.inChannel(e.Channel, func(i int) {
		p.cards[i].Queued = false
		if !p.done {
			p.cards = slices.Delete(p.cards, i, i+1)
		}
	})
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
