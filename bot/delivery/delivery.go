// Package delivery posts cards, reminders and alerts to chat, and keeps each card true. It also sends
// notices of them to mailboxes and notifiers.
package delivery

import (
	"log/slog"
	"net/url"
	"time"

	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// channelWidth is how many calls a channel gets at once for as long as the platform keeps taking them.
const channelWidth = 32

// Deliverer does the outbox jobs that go to a channel.
type Deliverer struct {
	Policies  *engine.Policies
	Store     *store.Store
	Chats     map[policy.Platform]bot.Chat
	Notifiers map[policy.NotifierName]bot.Notifier
	CPU       *engine.CPU
	Clock     clockwork.Clock
	Log       *slog.Logger
	// ConsoleURL is the base of the links in notices.
	ConsoleURL *url.URL
	// Retention is how long a finished proposal keeps its content. Zero is for ever.
	Retention time.Duration
}

// Route gives each kind of job its own lane to a channel. Platforms limit posts and updates separately, and an
// alert must not queue behind a flood of cards.
func (d *Deliverer) Route(job store.Job) outbox.Route {
	if job.Channel.IsRecipient() {
		return d.routeToRecipient(job)
	}
	var handler engine.JobHandler
	switch job.Kind {
	case store.PostNotice:
		handler = d.deliverNotice
	case store.PostReminder:
		handler = d.deliverReminder
	case store.PostSummary:
		handler = d.deliverSummary
	default:
		handler = d.deliverCard
	}
	return outbox.Route{
		Lane:      string(job.Kind) + " " + string(job.Channel),
		Width:     channelWidth,
		SlowStart: true,
		Handle:    d.Policies.Handle(handler),
	}
}
