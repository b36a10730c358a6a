package lifecycle

import (
	"slices"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// A recipient outside chat has a place among a card's messages, like a channel. Its message is a notice, which is
// sent once and never updated.

// NoticeSent ends the job of a card's notice.
type NoticeSent struct {
	Channel   policy.Channel
	MessageID string
}

func (e NoticeSent) apply(m *move) { m.post(e.change) }

func (e NoticeSent) change(p *posting) {
	p.inChannel(e.Channel, func(i int) { p.cards[i] = store.Card{Channel: e.Channel, MessageID: e.MessageID} })
}

// NoticeDropped ends the job of a notice whose recipient could not act on that revision of the card. The recipient
// is forgotten, so that the next change of seats considers them again.
type NoticeDropped struct {
	Channel  policy.Channel
	Revision int
}

func (e NoticeDropped) apply(m *move) { m.post(e.change) }

func (e NoticeDropped) change(p *posting) {
	p.inChannel(e.Channel, func(i int) {
		switch {
		case p.waiting && e.Revision != p.revision: // their turn may have come meanwhile
			p.queue(i)
		case !p.waiting && p.cards[i].Error != "": // the trace must still say why they never heard
			p.cards[i].Queued = false
		default:
			p.cards = slices.Delete(p.cards, i, i+1)
		}
	})
}

// StillAsks reports whether what an alert about the proposal asks for has yet to be done.
func StillAsks(notice store.Notice, p store.Proposal) bool {
	switch notice.Asks {
	case store.Settling:
		return Unsettled(p)
	case store.Closing:
		return p.UnderReview()
	case store.LookingAgain:
		return !slices.ContainsFunc(p.Decisions, func(d store.Decision) bool { return d.Kind == store.LookingAgain })
	default:
		return true
	}
}
