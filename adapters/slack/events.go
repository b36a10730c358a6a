package slack

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/slack-go/slack/slackevents"
)

// event takes a delivery of the Events API that is known to come from Slack. If that is Slack's check of the
// request URL, it returns the challenge. It waits for neither the gate nor Slack.
func (i *interactions) event(ctx context.Context, raw []byte) (challenge string, err error) {
	var delivery struct {
		Type      string `json:"type"`
		Challenge string `json:"challenge"`
		Event     struct {
			Type slackevents.EventsAPIType `json:"type"`
			User any                       `json:"user"` // an object in some other events
			Tab  string                    `json:"tab"`
		} `json:"event"`
	}
	if err := json.Unmarshal(raw, &delivery); err != nil {
		return "", fmt.Errorf("read the event: %w", err)
	}
	if delivery.Type == slackevents.URLVerification {
		return delivery.Challenge, nil
	}
	event := delivery.Event
	if userID, named := event.User.(string); named && event.Type == slackevents.AppHomeOpened && event.Tab == "home" {
		i.homeTabs.refresh(context.WithoutCancel(ctx), userID)
	}
	return "", nil
}
