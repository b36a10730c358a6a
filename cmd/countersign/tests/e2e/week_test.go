package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
)

const (
	weekActions = `
actions:
  tickets.reply:
    tier: communicate
    schema: {type: object, required: [ticket, body], properties: {ticket: {type: integer}, body: {type: string}}}
    resource: customer/ticket-{{ args.ticket }}
    execute: {executor: target}
`
	weekRules = `
grants:
  - name: ticket-replies
    label: Send replies on ticket {{ args.ticket }}
    actions: [tickets.reply]
    per: [args.ticket]
    for: 1h
    max: 20
limits:
  - {name: unreviewed-refunds, actions: [orders.refund], sum: args.amount, window: 24h, max: 50000, counts: unreviewed}
rules:
  - {name: small-refund, actions: [orders.refund], when: args.amount <= 2000, then: allow}
`
)

func withWeekPolicy(w *world) {
	withPolicy("\nactions:\n", weekActions)(w)
	withPolicy("\nrules:\n", weekRules)(w)
	withPolicy("    button: Approve and send\n", "    button: Approve and send\n    batch: {vary: [to]}\n")(w)
}

// week scripts a support agent's work, and a reviewer who knows only what the cards offer.
type week struct {
	*world
	decisions int
}

func (s shown) buttonStarting(word string) string {
	for _, label := range s.buttons {
		if strings.HasPrefix(label, word) {
			return label
		}
	}
	return ""
}

// reviews takes the card's grant if it offers one, and otherwise approves.
func (w *week) reviews(id string) {
	w.Helper()
	var card shown
	w.inTime("the card of "+id+" can be approved", func() bool { // a long card first waits for its file
		card, _ = w.surface.card(id)
		return card.buttonStarting("Approve") != ""
	})
	w.decisions++
	if allow := card.buttonStarting("Allow"); allow != "" {
		w.presses(ann, card, allow)
		w.must(w.slack.Submit(w.slack.WaitModal(ann), nil).Err)
	} else {
		w.presses(ann, card, card.buttonStarting("Approve"))
	}
}

// sends proposes, and has the reviewer decide if the gate asks for that.
func (w *week) sends(request string) client.Proposal {
	w.Helper()
	p := w.propose(request)
	if p.State == client.Pending {
		w.eventually("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
		w.reviews(p.ID)
	}
	return p
}

// awaits holds the clock still until all have run.
func (w *week) awaits(proposals ...client.Proposal) {
	w.Helper()
	for _, p := range proposals {
		w.eventually(p.ID+" has run", func() bool { return w.get(p.ID).State == client.Executed })
	}
}

func (w *week) notifies(day, customers int) {
	w.Helper()
	const notice = `{"action": "email.send", "args": {"to": ["c%d@example.com"], "subject": "Delay %d", "body": "Sorry."}}`
	var items []string
	for customer := range customers {
		items = append(items, fmt.Sprintf(notice, customer, day))
	}
	b := w.proposesAll(items...)
	w.sharedCard(b, fmt.Sprint(customers, " calls of"))
	w.reviews(b.ID)
	w.awaits(b.Proposals...)
}

func (w *week) converses(ticket, replies int) {
	w.Helper()
	const reply = `{"action": "tickets.reply", "args": {"ticket": %d, "body": "Reply %d"}}`
	for i := range replies {
		w.awaits(w.sends(fmt.Sprintf(reply, ticket, i)))
		w.clock.Advance(5 * time.Minute)
	}
}

func (w *week) refunds(day, orders int) {
	w.Helper()
	var proposals []client.Proposal
	for order := range orders {
		proposals = append(proposals, w.sends(refundOf(fmt.Sprintf("W-%d-%d", day, order), 500+100*order)))
	}
	w.awaits(proposals...)
}

func TestASupportWeekOf300ItemsTakesAtMost12Decisions(t *testing.T) {
	onEachDatabase(t, func(world *world) {
		w := &week{world: world}
		calendar := month{world, w.clock.Now()}
		for day := range 6 {
			calendar.goToDay(day)
			if day%2 == 0 {
				w.notifies(day, 50)
			}
			w.converses(4711+day, 10)
			w.refunds(day, 15)
		}

		// One for each batch, and one for each ticket.
		const decisions = 3 + 6
		if w.decisions != decisions {
			w.Errorf("the reviewer made %d decisions, want %d", w.decisions, decisions)
		}
		ran := mapped(w.wantEffects(300), func(o order) string { return o.Args })
		slices.Sort(ran)
		if distinct := len(slices.Compact(ran)); distinct != 300 {
			w.Errorf("only %d of the 300 effects differ", distinct)
		}
		if cards := w.count(support, " · digest"); cards != decisions {
			w.Errorf("the channel got %d cards, want %d", cards, decisions)
		}

		report := calendar.read(0, 7, measure.ByAction)
		calendar.wantCounts(report, measure.Proposals, "email.send=150 orders.refund=90 tickets.reply=60")
		calendar.wantCounts(report, measure.Decisions, "email.send=3 tickets.reply=6")
		calendar.wantCounts(report, measure.SavedByBatches, "email.send=147")
		calendar.wantCounts(report, measure.SavedByGrants, "tickets.reply=54")
		calendar.wantCounts(report, measure.SavedByRules, "orders.refund=90")
		var text strings.Builder
		w.must(report.WriteText(&text))
		w.wantText("the report", strings.Join(strings.Fields(text.String()), " "), "Decisions saved", "all 147 54 90")
	}, onSlack, withWeekPolicy, monthFromMidnight)
}
