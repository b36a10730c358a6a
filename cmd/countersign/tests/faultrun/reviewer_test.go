//go:build linux

package faultrun

import (
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	reviewers = 48
	// ackDeadline is how long Slack waits for an acknowledgement.
	ackDeadline = 3 * time.Second
	// replyWithin is how long a server is given to send a private reply or a form, which follow the acknowledgement.
	replyWithin = time.Second
)

// click is one press of a button, and the submission of the form that it opened.
type click struct {
	choice
	proposal string
	refused  atomic.Bool
	answered chan *modal // nil for a private reply
	ack      atomic.Pointer[acknowledgement]
}

type acknowledgement struct {
	at time.Time
	// hadTime is set once the server has run undisturbed for long enough to object.
	hadTime atomic.Bool
	// final is set for a form, whose refusal is in the acknowledgement itself.
	final bool
}

type modal struct {
	Token  string `json:"private_metadata"`
	Blocks []struct {
		ID      string `json:"block_id"`
		Element struct {
			ActionID string `json:"action_id"`
			Options  []struct {
				Value string `json:"value"`
			} `json:"options"`
		} `json:"element"`
	} `json:"blocks"`
}

func (c *click) answer(form *modal) {
	if form == nil {
		c.refused.Store(true)
	}
	select {
	case c.answered <- form:
	default:
	}
}

// recorded returns the acknowledgement, if it told the person that the decision is on disk. For a press
// that is silence from a server which had the time to object.
func (c *click) recorded() *acknowledgement {
	if ack := c.ack.Load(); ack != nil && (ack.final || !c.refused.Load() && ack.hadTime.Load()) {
		return ack
	}
	return nil
}

// review decides cards as their stories say. People come back to a card that still has buttons, but never
// repeat a click that was recorded, since that would hide its loss.
func (r *run) review(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case card := <-r.chat.unread:
			shown := r.chat.look(card)
			if len(shown.buttons) == 0 || r.losses.rolledBack(card.key) {
				continue
			}
			var people sync.WaitGroup
			for _, owed := range card.job.owed(card.key) {
				people.Go(func() { r.decide(ctx, card, shown, owed) })
				if card.job.hasty {
					people.Go(func() { r.decide(ctx, card, shown, owed) })
				}
			}
			people.Wait()
			time.AfterFunc(2*replyWithin, func() { r.chat.offer(card) })
		}
	}
}

func (j *job) owed(proposal string) []choice {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.choices), func(made choice) bool {
		return slices.ContainsFunc(j.clicks, func(c *click) bool {
			return c.proposal == proposal && c.choice == made && c.recorded() != nil
		})
	})
}

func (r *run) decide(ctx context.Context, card *message, shown face, made choice) {
	c, trigger, j := &click{choice: made, proposal: card.key, answered: make(chan *modal, 1)}, rand.Text(), card.job
	r.chat.clicks.Store(trigger, c)
	send := func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		j.clicks = append(j.clicks, c)
	}
	press := object{
		"type": "block_actions", "trigger_id": trigger, "response_url": r.chat.URL + "/respond/" + trigger,
		"container": object{"type": "message", "channel_id": card.channel, "message_ts": card.ts},
		"actions":   []object{{"type": "button", "value": shown.buttons[made.verb]}},
	}
	if made.verb == approve && j.seats <= 1 {
		send()
		c.ack.Store(r.deliver(ctx, made.by, press))
		return
	}
	if r.deliver(ctx, made.by, press) == nil {
		return
	}
	select {
	case form := <-c.answered:
		if form != nil {
			send()
			c.ack.Store(r.deliver(ctx, made.by, form.filledIn()))
		}
	case <-time.After(replyWithin):
	}
}

// filledIn picks the first of each list.
func (m *modal) filledIn() object {
	values := object{}
	for _, block := range m.Blocks {
		if input := block.Element; len(input.Options) > 0 {
			values[block.ID] = object{input.ActionID: object{"type": "static_select", "selected_option": object{"value": input.Options[0].Value}}}
		}
	}
	return object{"type": "view_submission", "view": object{"type": "modal", "private_metadata": m.Token, "state": object{"values": values}}}
}

// deliver sends an interaction to any replica, once. It returns nil unless that was acknowledged without objection.
func (r *run) deliver(ctx context.Context, by person, payload object) *acknowledgement {
	p := r.replicas.any(ctx)
	if p == nil {
		return nil
	}
	payload["user"] = object{"id": by.slackID(), "team_id": slacktest.TeamID}
	encoded, _ := json.Marshal(payload) // it is made of strings

	r.count("clicks: presses and forms sent")
	undisturbed := p.watch()
	objection, answered := r.postAsSlack(ctx, p, url.Values{"payload": {string(encoded)}})
	if !answered {
		r.count("clicks: unanswered")
	}
	if !answered || objection != "" {
		return nil
	}
	ack := &acknowledgement{at: time.Now(), final: payload["view"] != nil}
	time.AfterFunc(replyWithin, func() { ack.hadTime.Store(undisturbed()) })
	return ack
}

// postAsSlack signs and sends an interaction or a command, and returns the body of its acknowledgement.
func (r *run) postAsSlack(ctx context.Context, p *process, form url.Values) (answer string, answered bool) {
	body := form.Encode()
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, p.url+"/slack", strings.NewReader(body)) // the URL is valid
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	slacktest.Sign(request.Header, body)

	p.inFlight.Add(1)
	defer p.inFlight.Add(-1)
	response, err := p.web.Do(request)
	if err != nil {
		return "", false
	}
	defer response.Body.Close()
	said, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		r.breach(wrongAnswer, "Slack's request got %s: %s", response.Status, said)
		return "", false
	}
	return string(said), err == nil
}
