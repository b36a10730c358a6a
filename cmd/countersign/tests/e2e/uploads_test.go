package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

var longDeletion = deletion(map[string]any{"sql": strings.Repeat("x", 12_000) + "DROP TABLE orders"})

// wantSentToConsole checks that the card says why it has no files, and that the console can approve it.
func (w *world) wantSentToConsole(why string) {
	w.Helper()
	p := w.propose(longDeletion)
	card := w.reads(p.ID, "approve this in the console", why)
	w.eventually("the card counts as posted", func() bool { return w.get(p.ID).Delivery == "posted" })
	private := w.types(ann, "show "+p.ID, "in the console")
	if slices.Contains(slices.Concat(card.buttons, private.buttons), "Approve and run") {
		w.Error("it can be approved in chat")
	}
	w.wantText("the page", w.browse("ann", "/proposals/"+p.ID).body, "posted without its files", why)

	console := &consoleSurface{w: w, answers: map[string][]shown{}, forms: map[string]*html.Node{}}
	page, _ := console.card(p.ID)
	w.must(console.press(ann, page, "Approve and run", ""))
	w.ends(p.ID, client.Executed)
	w.reads(p.ID, "Executed")
	w.wantEffects(1)
}

func TestACardWhoseFilesAreRefusedSendsReviewersToTheConsole(t *testing.T) {
	t.Parallel()
	for why, test := range map[string]struct {
		method slacktest.Method
		fault  slacktest.Fault
	}{
		"file_uploads_disabled": {slacktest.GetUploadURL, slacktest.ErrorCode("file_uploads_disabled")},
		"413":                   {slacktest.UploadFile, slacktest.Status(http.StatusRequestEntityTooLarge)},
		"storage_limit_reached": {slacktest.CompleteUpload, slacktest.ErrorCode("storage_limit_reached")},
	} {
		t.Run(why, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.slack.Fail(test.method, test.fault)
				w.wantSentToConsole(why)
				if calls := w.slack.Calls(test.method); calls != 1 {
					w.Errorf("the files were offered %d times", calls)
				}
			}, onSlack)
		})
	}
	t.Run("Discord", func(t *testing.T) {
		onEachDatabase(t, func(w *world) {
			w.discord.Deny(discordChannel, discordtest.AttachFiles)
			w.wantSentToConsole("Missing Permissions")
		}, withDiscord(false), onDiscord)
	})
}

func TestARefusalOfFilesOutlastsARestartAndARedraw(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.Fail(slacktest.GetUploadURL, slacktest.ErrorCode("file_uploads_disabled"))
		p, before := w.shows(longDeletion)
		w.wantText("the card", before.text, "Cat")

		w.restart(withPolicy("members: [ann, bob, cat]", "members: [ann, bob]"))

		w.inTime("the card is redrawn", func() bool { card, _ := w.surface.card(p.ID); return !card.has("Cat") })
		if card := w.reads(p.ID, "file_uploads_disabled"); slices.Contains(card.buttons, "Approve and run") {
			w.Error("it can be approved in chat")
		}
	}, onSlack)
}

func TestAPassingRefusalOfFilesIsTriedAgain(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.FailNext(slacktest.GetUploadURL, 1, slacktest.ErrorCode("service_unavailable"))
		w.reads(w.propose(longDeletion).ID, "are attached to this message")
	}, onSlack)
}

func TestADeletedCardWithAThreadComesBack(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(longDeletion)
		w.slack.Delete(w.approvable(p.ID).native.(slacktest.Message))

		w.inTime("the card is back with its file", func() bool {
			w.clock.Advance(time.Second)
			card, _ := w.surface.card(p.ID)
			return len(card.files) == 1
		})
	}, onSlack)
}
