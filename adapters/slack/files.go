package slack

import (
	"bytes"
	"context"
	"fmt"
	"net/http"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
)

// Attach shares the card's files in its message's thread, all in one reply, so that a failure shows none.
// It leaves out an empty file, which Slack refuses and which has nothing to read.
func (a *Adapter) Attach(ctx context.Context, channel policy.Channel, messageID string, c card.Card) error {
	client, err := a.api.client()
	if err != nil {
		return err
	}
	share := slack.CompleteUploadExternalParameters{Channel: channel.ID(), ThreadTimestamp: messageID}
	for _, file := range c.Files {
		if len(file.Data) == 0 {
			continue
		}
		id, err := a.upload(ctx, client, file)
		if err != nil {
			return err
		}
		share.Files = append(share.Files, slack.FileSummary{ID: id, Title: file.Name})
	}
	if len(share.Files) == 0 {
		return nil
	}
	shared, err := client.CompleteUploadExternalContext(ctx, share)
	if err == nil && !shared.Ok {
		err = errEmptyReply
	}
	return classify(completeUpload, err)
}

// upload hands Slack a file that nobody can see yet. The address is its own credential, so no token goes there.
func (a *Adapter) upload(ctx context.Context, client *slack.Client, file card.File) (id string, err error) {
	slot, err := client.GetUploadURLExternalContext(ctx, slack.GetUploadURLExternalParameters{FileName: file.Name, FileSize: len(file.Data)})
	switch {
	case err != nil:
		return "", classify(getUploadURL, err)
	case slot.FileID == "":
		return "", classify(getUploadURL, errEmptyReply)
	case !a.api.atSlack(slot.UploadURL):
		return "", fmt.Errorf("%w: the address for an upload is not Slack's", bot.ErrRefused)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, slot.UploadURL, bytes.NewReader(file.Data))
	if err == nil {
		request.Header.Set("Content-Type", "application/octet-stream")
		_, err = a.api.fetch(request)
	}
	return slot.FileID, classify(uploadFile, err)
}
