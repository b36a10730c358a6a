package slack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/card"
)

func cardWithFiles() card.Card {
	c := shortCard()
	c.Files = []card.File{{Name: "whole.txt", Data: []byte("<!here> all of it")}, {Name: "empty.txt"}, {Name: "scan.bin", Data: []byte{0, 0xff}}}
	return c
}

func TestFilesGoIntoTheThreadAndOutlastAnUpdate(t *testing.T) {
	w, c := newWorld(t, signedHTTP), cardWithFiles()
	m := w.post(c)
	equal(t, "files of a post", m.Files, nil)

	equal(t, "attach", w.Attach(t.Context(), channel, m.TS, c), nil)
	equal(t, "update", w.Update(t.Context(), channel, m.TS, c), nil)
	equal(t, "files", w.slack.Messages(channelID)[0].Files, []slacktest.File{slacktest.File(c.Files[0]), slacktest.File(c.Files[2])})
}

func TestEmptyFilesNeedNoCall(t *testing.T) {
	w := newWorld(t, signedHTTP)
	equal(t, "attach", w.Attach(t.Context(), channel, "1.0", card.Card{Files: []card.File{{Name: "empty.txt"}}}), nil)
	equal(t, "sent", w.slack.Transcript(), "")
}

func TestAFailedUploadShowsNoFile(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a file left Slack") }))
	defer elsewhere.Close()

	for name, test := range map[string]struct {
		method slacktest.Method
		fault  slacktest.Fault
		want   string
	}{
		"throttled":        {slacktest.GetUploadURL, slacktest.RateLimited(7 * time.Second), "wait 7s"},
		"uploads disabled": {slacktest.GetUploadURL, slacktest.ErrorCode("file_uploads_disabled"), "refused"},
		"another host":     {slacktest.GetUploadURL, slacktest.Body(fmt.Sprintf(`{"ok":true,"file_id":"F1","upload_url":%q}`, elsewhere.URL)), "refused"},
		"no address":       {slacktest.GetUploadURL, slacktest.Body("{}"), "unknown"},
		"503":              {slacktest.UploadFile, slacktest.Status(http.StatusServiceUnavailable), "unknown"},
		"not completed":    {slacktest.CompleteUpload, slacktest.Body("{}"), "unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			w, c := newWorld(t, signedHTTP), cardWithFiles()
			m := w.post(c)
			w.slack.Fail(test.method, test.fault)

			equal(t, "outcome", outcome(w.Attach(t.Context(), channel, m.TS, c)), test.want)
			equal(t, "files", w.slack.Messages(channelID)[0].Files, nil)
		})
	}
}
