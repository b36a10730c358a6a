package slack

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/bot/card"
)

// replyTimeout bounds each call of a reply, and so how long one can hold up a shutdown.
const replyTimeout = 5 * time.Second

const formNotOpened = "Slack could not open the form. Please press the button again."

// recipient holds the ways to reach someone who pressed a button.
type recipient struct{ userID, channelID, responseURL, triggerID string }

// replies sends private answers in the background, so that no acknowledgement waits for one.
type replies struct {
	api *webAPI
	log *slog.Logger

	// A WaitGroup would not do: a request may start a reply while wait is being called.
	mu       sync.Mutex
	inFlight int
	finished *sync.Cond
}

func newReplies(api *webAPI, log *slog.Logger) *replies {
	r := &replies{api: api, log: log}
	r.finished = sync.NewCond(&r.mu)
	return r
}

// tell shows text to the recipient alone.
func (r *replies) tell(ctx context.Context, to recipient, text string) {
	r.start(to, func() error { return r.sendText(ctx, to, text) })
}

// open shows the form to the recipient, or tells them that it could not.
func (r *replies) open(ctx context.Context, to recipient, form *card.Form) {
	r.start(to, func() error {
		err := r.openView(ctx, to, form)
		if err == nil || errorCode(err) == "exchanged_trigger_id" { // a repeated delivery: the first opened it
			return nil
		}
		return errors.Join(err, r.sendText(ctx, to, formNotOpened))
	})
}

// wait returns once no reply is in flight.
func (r *replies) wait() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.inFlight > 0 {
		r.finished.Wait()
	}
}

func (r *replies) start(to recipient, send func() error) {
	r.count(+1)
	go func() {
		defer r.count(-1)
		if err := send(); err != nil {
			r.log.Warn("cannot answer a click in Slack", "user", to.userID, "error", err)
		}
	}()
}

func (r *replies) count(change int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.inFlight += change
	r.finished.Broadcast()
}

func (r *replies) openView(ctx context.Context, to recipient, form *card.Form) error {
	client, err := r.api.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	_, err = client.OpenViewContext(ctx, to.triggerID, *formView(form))
	return classify(openView, err)
}

// sendText prefers the response_url, which works even where the bot has left the channel.
func (r *replies) sendText(ctx context.Context, to recipient, text string) error {
	err := r.respond(ctx, to, text)
	if err == nil || to.channelID == "" {
		return err
	}
	if second := r.postEphemeral(ctx, to, text); second != nil {
		return errors.Join(err, second)
	}
	return nil
}

func (r *replies) respond(ctx context.Context, to recipient, text string) error {
	if !r.atSlack(to.responseURL) {
		return errors.New("the click has no response_url at Slack")
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	return classify(respond, slack.PostWebhookCustomHTTPContext(ctx, to.responseURL, r.api.http, &slack.WebhookMessage{
		ResponseType:    slack.ResponseTypeEphemeral,
		ReplaceOriginal: false, // left out, it would overwrite the card for everyone
		Text:            fallback(text),
		Blocks:          &slack.Blocks{BlockSet: []slack.Block{paragraph(text)}},
		Parse:           "none",
		UnfurlLinks:     new(false),
		UnfurlMedia:     new(false),
	}))
}

func (r *replies) postEphemeral(ctx context.Context, to recipient, text string) error {
	client, err := r.api.client()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, replyTimeout)
	defer cancel()
	_, err = client.PostEphemeralContext(ctx, to.channelID, to.userID,
		slack.MsgOptionText(fallback(text), false), slack.MsgOptionBlocks(paragraph(text)),
		slack.MsgOptionParse(false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	return classify(postEphemeral, err)
}

// atSlack reports whether the address is on one of Slack's own hosts, or on that of the Web API.
func (r *replies) atSlack(address string) bool {
	target, err := url.Parse(address)
	if err != nil {
		return false
	}
	if api, err := url.Parse(r.api.url); err == nil && target.Scheme == api.Scheme && target.Host == api.Host {
		return true
	}
	return target.Scheme == "https" &&
		(strings.HasSuffix(target.Host, ".slack.com") || strings.HasSuffix(target.Host, ".slack-gov.com"))
}
