package discord_test

import (
	"bytes"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/command"
	"github.com/countersign-bot/countersign/policy"
)

func TestRecordedClickIsHandledOnceAndQuietly(t *testing.T) {
	onBothTransports(t, func(t *testing.T, w *world) {
		m := w.post(proposal("A"))
		w.fake.Press(dana, m, "Approve", discordtest.Twice())
		succeeds(t, w.fake.Press(dana, m, "Approve").Err)

		click := bot.Click{By: byDana, Token: "approve:A", Channel: channel, MessageID: m.ID}
		equal(t, "clicks", w.gate.take(), []any{click, click})
		equal(t, "private replies", len(w.fake.PrivateReplies(dana)), 0)
	})
}

func TestOutsiders(t *testing.T) {
	onBothTransports(t, func(t *testing.T, w *world) {
		m := w.post(proposal("A"))
		w.gate.willAnswer(bot.Answer{Kind: bot.Refused, Text: "Not *here*, @everyone."})
		for _, from := range []discordtest.Option{discordtest.FromGuild("7"), discordtest.InDM(), discordtest.FromApplication("8")} {
			succeeds(t, w.fake.Press(dana, m, "Approve", from).Err)
			if click := w.gate.take()[0].(bot.Click); !click.Outsider || click.By != byDana {
				t.Errorf("the gate got %+v", click)
			}
		}
		equal(t, "the refusal", w.fake.PrivateReplies(dana)[0].Text, "Not *here*, @everyone.")
	})
}

func TestForm(t *testing.T) {
	form := &card.Form{Token: "reject:A", Title: "Reject", Intro: card.Text{{Style: card.Strong, Text: "Deploy *A*"}}, Fields: []card.Field{
		{Name: card.ReasonField, Label: "Reason", Choices: []card.Choice{{Value: "risky", Label: "Too risky"}}},
		{Name: card.CommentField, Label: "Comment", Optional: true, MaxLength: 500},
	}}
	onBothTransports(t, func(t *testing.T, w *world) {
		w.gate.willAnswer(bot.Answer{Kind: bot.OpenForm, Form: form})
		succeeds(t, w.fake.Press(dana, w.post(proposal("A")), "Approve").Err)
		modal := w.fake.WaitModal(dana)
		equal(t, "the intro is shown", strings.Contains(modal.Text, "Deploy *A*"), true)
		equal(t, "fields", modal.Fields, []discordtest.Field{
			{Name: "reason_code", Label: "Reason", Choices: []discordtest.Choice{{Value: "risky", Label: "Too risky"}}},
			{Name: "comment", Label: "Comment", Optional: true, MaxLength: 500},
		})

		w.gate.willAnswer(bot.Answer{Kind: bot.FixForm, Form: form, Errors: map[card.FieldName]string{card.ReasonField: "Choose one."}})
		succeeds(t, w.fake.Submit(modal, nil).Err)
		w.fake.WaitPrivateReply(dana, "Reason: Choose one.", "Press the button again")

		w.gate.take()
		w.gate.willAnswer(bot.Answer{Kind: bot.Recorded})
		succeeds(t, w.fake.Submit(modal, map[string]string{"reason_code": "risky", "comment": "Friday"}).Err)
		equal(t, "the submission", w.gate.take(), []any{bot.Click{
			By: byDana, Token: "reject:A", Values: map[card.FieldName]string{card.ReasonField: "risky", card.CommentField: "Friday"},
		}})
	})
}

func TestFiveFieldsStartWithTheirInitialValues(t *testing.T) {
	const body = "\n*two* <@1>\nlines"
	form := &card.Form{Token: "edit:A", Title: "Edit", Intro: card.Text{{Style: card.Plain, Text: "Deploy A"}}, Fields: []card.Field{
		{Name: "subject", Label: "Subject", Initial: "Hello", Hint: "One line", OneLine: true},
		{Name: "body", Label: "Body", Initial: body},
		{Name: "speed", Label: "Speed", Initial: "2", Choices: []card.Choice{{Value: "1", Label: "Slow"}, {Value: "2", Label: "Fast"}}},
		{Name: "cc", Label: "Copy", Optional: true},
		{Name: "note", Label: "Note", Optional: true},
	}}
	w := overHTTP(t)
	w.gate.willAnswer(bot.Answer{Kind: bot.OpenForm, Form: form})
	succeeds(t, w.fake.Press(dana, w.post(proposal("A")), "Approve").Err)
	modal := w.fake.WaitModal(dana)
	equal(t, "subject", modal.Fields[0], discordtest.Field{Name: "subject", Label: "Subject", Initial: "Hello", Hint: "One line", OneLine: true})

	w.gate.willAnswer(bot.Answer{Kind: bot.FixForm, Form: form, Errors: map[card.FieldName]string{"": "No good.", "body": "Too long.", "subject": "Empty."}})
	succeeds(t, w.fake.Submit(modal, map[string]string{"subject": ""}).Err)
	equal(t, "values", w.gate.take()[1].(bot.Click).Values, map[card.FieldName]string{"subject": "", "body": body, "speed": "2", "cc": "", "note": ""})
	w.fake.WaitPrivateReply(dana, "Subject: Empty.\nBody: Too long.\nNo good.\nPress the button again")
}

func TestCommandAndItsPrivateCard(t *testing.T) {
	onBothTransports(t, func(t *testing.T, w *world) {
		long := strings.Repeat("long ", 500) + "text"
		w.gate.willAnswer(bot.Answer{Kind: bot.Reply, Text: long, Card: new(proposal("A"))})
		succeeds(t, w.fake.Command(dana, "override", map[string]string{"id": "a", "incident": "INC-1"}).Err)
		succeeds(t, w.fake.Press(dana, w.fake.WaitPrivateReply(dana, long, "Deploy A"), "Approve").Err)

		given := command.Invocation{Name: command.Override, Args: map[command.Param]string{command.ID: "a", command.Incident: "INC-1"}}
		equal(t, "questions", w.gate.take(), []any{bot.Command{By: byDana, Invocation: given}, bot.Click{By: byDana, Token: "approve:A"}})
		equal(t, "shared messages", len(w.fake.Messages(channelID)), 0)
	})
}

func TestSuggestions(t *testing.T) {
	onBothTransports(t, func(t *testing.T, w *world) {
		typed := map[string]string{"scope": "de"}
		equal(t, "choices", len(w.fake.Autocomplete(dana, "pause", typed, "scope")), 0)
		given := command.Invocation{Name: command.Pause, Args: map[command.Param]string{command.Scope: "de"}}
		equal(t, "questions", w.gate.take(), []any{suggestion{bot.Command{By: byDana, Invocation: given}, command.Scope}})

		tooMany := slices.Repeat([]card.Choice{{Value: strings.Repeat("x", 101), Label: "long"}, {Value: "deploy", Label: "Deploy"}}, 30)
		w.gate.willAnswer(bot.Answer{}, tooMany...)
		equal(t, "choices", w.fake.Autocomplete(dana, "pause", typed, "scope"), slices.Repeat([]discordtest.Choice{{Value: "deploy", Label: "Deploy"}}, 25))
	})
}

func TestEndpointRefusesBadDeliveries(t *testing.T) {
	w := overHTTP(t)
	m := w.post(proposal("A"))
	equal(t, "forged", w.fake.Press(dana, m, "Approve", discordtest.ForgedSignature()).Status, http.StatusUnauthorized)
	equal(t, "old", w.fake.Press(dana, m, "Approve", discordtest.OldSignature()).Status, http.StatusUnauthorized)
	equal(t, "anonymous", w.fake.Deliver([]byte(`{"id":"1","token":"t","type":3}`)).Status, http.StatusBadRequest)
	huge := append(bytes.Repeat([]byte(" "), 1<<20), `{"id":"2","token":"u","type":1}`...)
	if w.fake.Deliver(huge).Status == http.StatusOK { // the refusal may lose the race with the closing connection
		t.Error("a huge request was taken")
	}
	equal(t, "questions", w.gate.take(), nil)
}

func TestPublishedSamples(t *testing.T) {
	root := os.Getenv("COUNTERSIGN_TEST_DATA")
	if root == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set, so Discord's samples are not at hand")
	}
	mason := policy.Account{Platform: policy.Discord, ID: "53908232506183680"}
	for name, want := range map[string]any{
		"button":                  bot.Click{By: mason, Outsider: true, Token: "click_one", Channel: "discord:345626669114982999", MessageID: "844397162624450620"},
		"modal-submit-action-row": bot.Click{By: mason, Outsider: true, Token: "cool_modal", Values: map[card.FieldName]string{"name": "John"}},
		"slash-command":           bot.Command{By: mason, Outsider: true, Invocation: command.Invocation{Args: map[command.Param]string{}}},
	} {
		t.Run(name, func(t *testing.T) {
			sample, err := os.ReadFile(filepath.Join(root, "discord", "interactions", name+".json"))
			succeeds(t, err)
			onBothTransports(t, func(t *testing.T, w *world) {
				w.gate.willAnswer(bot.Answer{Kind: bot.Refused, Text: "No."})
				succeeds(t, w.fake.Deliver(sample).Err)
				equal(t, "questions", w.gate.take(), []any{want})
			})
		})
	}
}
