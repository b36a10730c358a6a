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
	// proposals are those that the card showed.
	proposals []string
	refused   atomic.Bool
	answered  chan *modal // nil for a private reply
	ack       atomic.Pointer[acknowledgement]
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

func (c *click) covers(proposal string) bool { return slices.Contains(c.proposals, proposal) }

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
			for _, owed := range r.ballots(card, shown) {
				people.Go(func() { r.decide(ctx, card, shown, owed) })
				if owed.jobs[0].hasty {
					people.Go(func() { r.decide(ctx, card, shown, owed) })
				}
			}
			people.Wait()
			time.AfterFunc(2*replyWithin, func() { r.chat.offer(card) })
		}
	}
}

// ballot is a decision that someone is about to make on a card.
type ballot struct {
	choice
	button verb
	// jobs are those that it is about, and proposals has the proposal of each.
	jobs      []*job
	proposals []string
}

func (b ballot) opensForm() bool {
	return b.button != approve || b.jobs[0].seats > 1 || b.jobs[0].manner == asked
}

// ballots returns the decisions that the card is still owed.
func (r *run) ballots(card *message, shown face) (owed []ballot) {
	if card.isShared() {
		return r.sharedBallots(card, shown)
	}
	for _, made := range card.job.owed(card.key) {
		b := ballot{made, made.verb, []*job{card.job}, []string{card.key}}
		if card.job.generous && shown.buttons[allow] != "" {
			b.button = allow
		}
		owed = append(owed, b)
	}
	return owed
}

func (j *job) owed(proposal string) []choice {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(j.choices), func(made choice) bool {
		return slices.ContainsFunc(j.clicks, func(c *click) bool {
			return c.covers(proposal) && c.choice == made && c.recorded() != nil
		})
	})
}

func (r *run) decide(ctx context.Context, card *message, shown face, made ballot) {
	c := &click{choice: made.choice, proposals: made.proposals, answered: make(chan *modal, 1)}
	trigger := rand.Text()
	r.chat.clicks.Store(trigger, c)
	send := func() {
		for _, j := range made.jobs {
			j.mu.Lock()
			j.clicks = append(j.clicks, c)
			j.mu.Unlock()
		}
		if made.button == allow {
			r.target.grants.offer(made.jobs[0], card.key)
		}
	}
	press := object{
		"type": "block_actions", "trigger_id": trigger, "response_url": r.chat.URL + "/respond/" + trigger,
		"container": object{"type": "message", "channel_id": card.channel, "message_ts": card.ts},
		"actions":   []object{{"type": "button", "value": shown.buttons[made.button]}},
	}
	if !made.opensForm() {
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
			c.ack.Store(r.deliver(ctx, made.by, form.filledIn(made.by)))
		}
	case <-time.After(replyWithin):
	}
}

// filledIn picks the first of each list, and leaves out the first item. People answer with their own names.
func (m *modal) filledIn(by person) object {
	values := object{}
	for _, block := range m.Blocks {
		input := block.Element
		switch {
		case block.ID == "items":
			values[block.ID] = object{input.ActionID: object{"type": "plain_text_input", "value": "1"}}
		case len(input.Options) > 0:
			option := input.Options[0]
			if block.ID == "answer" && by == bob {
				option = input.Options[1]
			}
			values[block.ID] = object{input.ActionID: object{"type": "static_select", "selected_option": object{"value": option.Value}}}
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
