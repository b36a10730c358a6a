package e2e

import (
	"slices"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

// card waits for the proposal's card in the channel to hold all the parts.
func (w *world) card(channel, id string, parts ...string) (found slacktest.Message) {
	w.Helper()
	w.inTime("the card shows "+id+" "+slices.Concat(parts, []string{""})[0], func() bool {
		for _, found = range w.slack.Messages(channel) {
			if found.Contains("Proposal "+id+" · digest") && found.Contains(parts...) {
				return true
			}
		}
		return false
	})
	return found
}

// ask proposes, and waits until the card is posted and that is on record.
func (w *world) ask(channel, request string, headers ...string) (client.Proposal, slacktest.Message) {
	w.Helper()
	p := w.propose(request, headers...)
	w.eventually("the card is posted", func() bool { return w.get(p.ID).Delivery == "posted" })
	return p, w.card(channel, p.ID)
}

// approve presses the card's first button.
func (w *world) approve(user string, card slacktest.Message, options ...slacktest.Option) {
	w.Helper()
	w.must(w.slack.Press(user, card, card.Buttons[0], options...).Err)
}

// decide presses a button, and fills in the form that it opens.
func (w *world) decide(user string, card slacktest.Message, button, reason, comment string) slacktest.Submission {
	w.Helper()
	w.must(w.slack.Press(user, card, button).Err)
	submission := w.slack.Submit(w.slack.WaitModal(user), map[string]string{"reason_code": reason, "comment": comment})
	w.must(submission.Err)
	return submission
}

// answered presses a button, and expects a private reply with all the parts.
func (w *world) answered(user string, card slacktest.Message, button string, parts ...string) {
	w.Helper()
	before := len(w.slack.PrivateReplies(user))
	w.must(w.slack.Press(user, card, button).Err)
	w.wantText("the private reply", w.slack.WaitPrivateReplies(user, before+1)[before].Text, parts...)
}

func (w *world) wantMessages(channel string, n int) {
	w.Helper()
	if messages := w.slack.Messages(channel); len(messages) != n {
		w.Errorf("%s has %d messages, want %d", channel, len(messages), n)
	}
}

// command gives a command in Slack, and expects a private reply with all the parts.
func (w *world) command(user, line string, parts ...string) slacktest.Message {
	w.Helper()
	before := len(w.slack.PrivateReplies(user))
	w.must(w.slack.Command(user, line).Err)
	reply := w.slack.WaitPrivateReplies(user, before+1)[before]
	w.wantText("the reply to "+line, reply.Text, parts...)
	return reply
}
