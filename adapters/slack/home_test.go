package slack_test

import (
	"context"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

func (w *world) showAtHome(status string, cards ...card.Card) {
	w.gate.homeBy(func(_ context.Context, viewer policy.Account) bot.Home {
		return bot.Home{Heading: card.Card{Title: "For " + viewer.ID, Tone: card.Waiting, Status: status}, Cards: cards}
	})
}

func (w *world) openHome() slacktest.Message {
	w.t.Helper()
	equal(w.t, "ack", w.slack.OpenHome(ana).Err, nil)
	return w.slack.WaitHome(ana, "For "+ana)
}

func TestHomeIsPublishedAgainAfterAPress(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		w.run()
		w.showAtHome("Two wait", shortCard(), shortCard())
		home := w.openHome()

		w.showAtHome("One waits", shortCard())
		w.press(ana, home, approveLabel)
		w.slack.WaitHome(ana, "One waits")
		equal(t, "clicks", w.gate.take(), []bot.Click{{By: account(ana), Token: approveToken}})
	})
}

func TestARefusalAtHomeOpensAModal(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		w.run()
		w.showAtHome("One waits", shortCard())
		w.gate.answerWith(bot.Answer{Kind: bot.Refused, Text: "Too late."})

		w.press(ana, w.openHome(), approveLabel)
		equal(t, "modal", w.slack.WaitModal(ana).Text, card.Warning.Emoji()+" Too late.")
	})
}

func TestOnlyFormsFromHomePublishIt(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		stop := w.run()
		w.showAtHome("One waits", shortCard())
		reject := func(from slacktest.Message) {
			w.gate.answerWith(bot.Answer{Kind: bot.OpenForm, Form: rejectForm()})
			w.press(ana, from, "Reject")
			second := w.slack.Submit(w.slack.WaitModal(ana), nil).Modal
			w.gate.answerWith(bot.Answer{Kind: bot.Recorded})
			w.slack.Submit(second, nil)
		}
		reject(w.post(shortCard()))
		reject(w.openHome())

		stop()
		equal(t, "pages", w.slack.Calls(slacktest.PublishView), 2)
	})
}

func TestASlowPageHoldsUpNoAckAndReplacesNoNewerPage(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		stop := w.run()
		w.showAtHome("Old")
		lift := w.slack.FailNext(slacktest.PublishView, 1, slacktest.Hang())
		equal(t, "ack", w.slack.OpenHome(ana).Err, nil)
		w.slack.WaitCalls(slacktest.PublishView, 1)

		w.showAtHome("New")
		w.slack.OpenHome(ana)
		w.slack.OpenHome(ana)
		lift()
		stop()
		w.slack.WaitHome(ana, "New")
		equal(t, "pages", w.slack.Calls(slacktest.PublishView), 2)
	})
}

func TestHomeShowsTheFirstCardsThatFitWhole(t *testing.T) {
	for name, body := range map[string]string{"too many blocks": "Hello", "too many bytes": strings.Repeat("<", 7000)} {
		t.Run(name, func(t *testing.T) {
			cards := make([]card.Card, 30)
			for i := range cards {
				cards[i] = emailCard(body)
				cards[i].Footer = plain("end of " + strconv.Itoa(i+1))
			}
			w := newWorld(t, signedHTTP)
			w.showAtHome("Many wait", cards...)

			home := w.openHome()
			if shown := strings.Count(home.Text, cards[0].Title); !strings.HasSuffix(home.Text, "end of "+strconv.Itoa(shown)) {
				t.Errorf("the page does not end with the whole of card %d:\n%s", shown, home.Text)
			}
		})
	}
}
