package slack

import (
	"bytes"
	"context"
	"fmt"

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
	channelID, err := a.conversations.ID(ctx, channel)
	if err != nil {
		return err
	}
	share := slack.CompleteUploadExternalParameters{Channel: channelID, ThreadTimestamp: messageID}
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

// upload hands Slack a file that nobody can see yet.
func (a *Adapter) upload(ctx context.Context, client *slack.Client, file card.File) (id string, err error) {
	slot, err := a.requestUploadURL(ctx, client, file)
	if err != nil {
		return "", err
	}
	err = client.UploadToURL(ctx, slack.UploadToURLParameters{
		UploadURL: slot.UploadURL, Filename: file.Name, Reader: bytes.NewReader(file.Data),
	})
	return slot.FileID, classify(uploadFile, err)
}

// requestUploadURL asks Slack where to upload the file.
func (a *Adapter) requestUploadURL(
	ctx context.Context, client *slack.Client, file card.File,
) (*slack.GetUploadURLExternalResponse, error) {
	slot, err := client.GetUploadURLExternalContext(ctx,
		slack.GetUploadURLExternalParameters{FileName: file.Name, FileSize: len(file.Data)})
	switch {
	case err != nil:
		return nil, classify(getUploadURL, err)
	case slot.FileID == "":
		return nil, classify(getUploadURL, errEmptyReply)
	case !a.api.atSlack(slot.UploadURL):
		return nil, fmt.Errorf("%w: the address for an upload is not Slack's", bot.ErrRefused)
	}
	return slot, nil
}
