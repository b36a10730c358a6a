package slack_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
)

func TestAPressReachesTheGateAsItWasSent(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		stop := w.run()
		m := w.post(shortCard())

		w.press(ana, m, approveLabel, slacktest.Twice())
		w.press(ana, m, "Reject", slacktest.WithValue("altered"))
		stop()

		approval := bot.Click{By: account(ana), Token: approveToken, Channel: channel, MessageID: m.TS}
		altered := bot.Click{By: account(ana), Token: "altered", Channel: channel, MessageID: m.TS}
		equal(t, "clicks", w.gate.take(), []bot.Click{approval, approval, altered})
		equal(t, "private replies", len(w.slack.PrivateReplies(ana)), 0)
	})
}

func TestClicksAreHandledConcurrently(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		const clicks = 10
		w.run()
		m := w.post(shortCard())
		var arrived, pressed sync.WaitGroup
		arrived.Add(clicks)
		w.gate.answerBy(func(context.Context) bot.Answer {
			arrived.Done()
			arrived.Wait()
			return bot.Answer{Kind: bot.Recorded}
		})

		for range clicks {
			pressed.Go(func() { w.press(ana, m, approveLabel) })
		}
		pressed.Wait()
		equal(t, "clicks", len(w.gate.take()), clicks)
	})
}

func TestARefusalIsPrivateAndLiteral(t *testing.T) {
	const refusal = "Only <!channel> & *owners* of https://a.example may decide."
	for name, disturb := range map[string]func(*world){
		"by response_url":      func(w *world) { w.slack.RemoveBot(channelID) },
		"by ephemeral instead": func(w *world) { w.slack.Fail(slacktest.ResponseURL, slacktest.Status(http.StatusNotFound)) },
	} {
		t.Run(name, func(t *testing.T) {
			overBothTransports(t, func(t *testing.T, w *world) {
				w.run()
				m := w.post(shortCard())
				disturb(w)
				w.gate.answerWith(bot.Answer{Kind: bot.Refused, Text: refusal})

				w.press(ana, m, approveLabel)

				reply := w.slack.WaitPrivateReply(ana)
				equal(t, "reply", reply.Text, refusal)
				equal(t, "mentions and unfurls", append(reply.Mentions, reply.Unfurls...), nil)
				shared := w.slack.Messages(channelID)
				equal(t, "shared messages", len(shared), 1)
				equal(t, "edits of the card", shared[0].Edits, 0)
			})
		})
	}
}

func TestAResponseURLElsewhereIsNotCalled(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the adapter posted to a server that is not Slack")
	}))
	defer elsewhere.Close()
	w := newWorld(t, signedHTTP)
	w.gate.answerWith(bot.Answer{Kind: bot.Refused, Text: "No."})

	w.press(ana, w.post(shortCard()), approveLabel, slacktest.WithResponseURL(elsewhere.URL))

	w.slack.WaitPrivateReply(ana, "No.")
	equal(t, "ephemerals", w.slack.Calls(slacktest.PostEphemeral), 1)
}

func TestAnUndeliveredReplyIsLoggedWithoutItsAddress(t *testing.T) {
	w := newWorld(t, signedHTTP)
	w.slack.Fail(slacktest.ResponseURL, slacktest.DropReply())
	w.slack.Fail(slacktest.PostEphemeral, slacktest.ErrorCode("user_not_in_channel"))
	w.gate.answerWith(bot.Answer{Kind: bot.Refused, Text: "No."})

	w.press(ana, w.post(shortCard()), approveLabel)

	w.waitLogged("user_not_in_channel")
	equal(t, "the log holds the address", strings.Contains(w.log.String(), "/respond/"), false)
}

func TestTheAckDoesNotWaitForSlackButRunDoes(t *testing.T) {
	for method, answer := range map[slacktest.Method]bot.Answer{
		slacktest.ResponseURL: {Kind: bot.Refused, Text: "No."},
		slacktest.OpenView:    {Kind: bot.OpenForm, Form: rejectForm()},
	} {
		t.Run(string(method), func(t *testing.T) {
			overBothTransports(t, func(t *testing.T, w *world) {
				stop := w.run()
				w.gate.answerWith(answer)
				release := w.slack.Fail(method, slacktest.Hang())

				w.press(ana, w.post(shortCard()), "Reject")

				w.slack.WaitCalls(method, 1)
				go release()
				stop()
				_, opened := w.slack.Modal(ana)
				equal(t, "answered by the time Run returns", opened || len(w.slack.PrivateReplies(ana)) == 1, true)
			})
		})
	}
}

// openForm has the user press Reject, and returns the modal that opens.
func (w *world) openForm(userID string, options ...slacktest.Option) slacktest.Modal {
	w.t.Helper()
	w.gate.answerWith(bot.Answer{Kind: bot.OpenForm, Form: rejectForm()})
	w.press(userID, w.post(shortCard()), "Reject", options...)
	return w.slack.WaitModal(userID)
}

func TestAFormIsFixedAndThenRecorded(t *testing.T) {
	overBothTransports(t, func(t *testing.T, w *world) {
		w.run()
		modal := w.openForm(ana)
		equal(t, "wording", []string{modal.Title, modal.Submit, modal.Text}, []string{"Reject", "Reject it", "Send “Your refund”\nReason\nComment"})
		equal(t, "fields", modal.Fields, []slacktest.Field{
			{Name: "reason_code", Label: "Reason", Choices: []slacktest.Choice{{Value: "wrong", Label: "Wrong recipient"}}},
			{Name: "comment", Label: "Comment", Optional: true, MaxLength: 500},
		})
		w.gate.take()

		w.gate.answerWith(bot.Answer{Kind: bot.FixForm, Form: rejectForm(), Errors: map[card.FieldName]string{card.ReasonField: "Pick one."}})
		equal(t, "errors", w.slack.Submit(modal, nil).Errors, map[string]string{"reason_code": "Pick one."})

		w.gate.answerWith(bot.Answer{Kind: bot.Recorded})
		equal(t, "closed", w.slack.Submit(modal, map[string]string{"reason_code": "wrong", "comment": "a & <b>"}).Closed, true)

		equal(t, "clicks", w.gate.take(), []bot.Click{
			{By: account(ana), Token: rejectToken, Values: map[card.FieldName]string{card.ReasonField: "", card.CommentField: ""}},
			{By: account(ana), Token: rejectToken, Values: map[card.FieldName]string{card.ReasonField: "wrong", card.CommentField: "a & <b>"}},
		})
	})
}

func TestTheModalShowsWhyASubmissionFailed(t *testing.T) {
	for name, answer := range map[string]bot.Answer{
		"refused":           {Kind: bot.Refused, Text: "Too late."},
		"field it lacks":    {Kind: bot.FixForm, Form: rejectForm(), Errors: map[card.FieldName]string{"new": "Too late."}},
		"another form next": {Kind: bot.OpenForm, Form: &card.Form{Title: "Reject", Submit: "Go on", Intro: plain("⚠️ Too late.")}},
	} {
		t.Run(name, func(t *testing.T) {
			overBothTransports(t, func(t *testing.T, w *world) {
				w.run()
				modal := w.openForm(ana)
				w.gate.answerWith(answer)

				shown := w.slack.Submit(modal, nil).Modal
				equal(t, "modal", []string{shown.Title, shown.Text}, []string{"Reject", "⚠️ Too late."})
			})
		})
	}
}

func TestAFormThatCannotOpenIsReported(t *testing.T) {
	w := newWorld(t, signedHTTP)
	w.slack.Fail(slacktest.OpenView, slacktest.ErrorCode("expired_trigger_id"))
	w.gate.answerWith(bot.Answer{Kind: bot.OpenForm, Form: rejectForm()})

	w.press(ana, w.post(shortCard()), "Reject")

	w.slack.WaitPrivateReply(ana, "press the button again")
	w.waitLogged("expired_trigger_id")
}

func TestARepeatedDeliveryOpensTheFormWithoutComplaint(t *testing.T) {
	w := newWorld(t, signedHTTP)
	stop := w.run()

	w.openForm(ana, slacktest.Twice())

	stop()
	equal(t, "private replies", len(w.slack.PrivateReplies(ana)), 0)
}

func TestOutsidersAreMarkedWhereTheDeliveryProvesIt(t *testing.T) {
	for name, test := range map[string]struct {
		install slacktest.Install
		kind    slacktest.Kind
		want    []bool // at the press and at the submission
	}{
		"outsider":                 {slacktest.Workspace, slacktest.Outsider, []bool{true, true}},
		"outsider on Grid":         {slacktest.GridWorkspace, slacktest.Outsider, []bool{false, true}},
		"Grid colleague":           {slacktest.GridWorkspace, slacktest.GridColleague, []bool{false, false}},
		"member, org-wide install": {slacktest.GridOrg, slacktest.Member, []bool{false, false}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, signedHTTP)
			w.slack.SetInstall(test.install)
			w.slack.SetUsers(slacktest.User{ID: "W2", Kind: test.kind})
			w.run()

			w.slack.Submit(w.openForm("W2"), nil)

			var got []bool
			for _, click := range w.gate.take() {
				got = append(got, click.Outsider)
			}
			equal(t, "marked", got, test.want)
		})
	}
}

func TestFieldsStartWithTheirInitialValues(t *testing.T) {
	const body = "a < b &amp; :smile:\n*two*"
	overBothTransports(t, func(t *testing.T, w *world) {
		w.run()
		w.gate.answerWith(bot.Answer{Kind: bot.OpenForm, Form: &card.Form{Title: "Edit", Submit: "Save", Fields: []card.Field{
			{Name: "subject", Label: "Subject", Initial: "Hello", Hint: "One line", OneLine: true, Optional: true},
			{Name: "body", Label: "Body", Initial: body},
			{Name: "speed", Label: "Speed", Initial: "2", Choices: []card.Choice{{Value: "1", Label: "Slow"}, {Value: "2", Label: "Fast"}}},
		}}})
		w.press(ana, w.post(shortCard()), approveLabel)
		modal := w.slack.WaitModal(ana)
		equal(t, "subject", modal.Fields[0], slacktest.Field{Name: "subject", Label: "Subject", Initial: "Hello", Hint: "One line", OneLine: true, Optional: true})

		w.slack.Submit(modal, map[string]string{"subject": ""})
		equal(t, "values", w.gate.take()[1].Values, map[card.FieldName]string{"subject": "", "body": body, "speed": "2"})
	})
}
