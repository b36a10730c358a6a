//go:build linux

package faultrun

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

// chat stands in for Slack's Web API. Unlike slacktest it keeps only what the checks read, and so stays fast
// with any number of messages.
type chat struct {
	*httptest.Server
	*tally
	service
	jobs []*job
	// unread holds the cards that wait for their reviewers.
	unread chan *message
	// clicks are found by their trigger, which is also the end of their response_url.
	clicks sync.Map

	mu       sync.Mutex
	lastTS   int64 // microseconds
	channels map[string][]*message
	byTS     map[string]*message
}

type message struct {
	channel, ts, key string
	metadata         jsontext.Value
	job              *job // nil for a notice or a shared card
	face                  // under the chat's lock
}

func (m *message) isShared() bool { return m.job == nil && !strings.HasPrefix(m.key, "notice-") }

// face is what a card shows.
type face struct {
	status  string // all the text, unless it is the card of one job
	buttons map[verb]string
}

// object is JSON that Slack sends.
type object map[string]any

func startChat(t *testing.T, tally *tally, jobs []*job) *chat {
	c := &chat{tally: tally, jobs: jobs, unread: make(chan *message, len(jobs)), channels: map[string][]*message{}, byTS: map[string]*message{}}
	routes := http.NewServeMux()
	routes.HandleFunc("/api/{method}", c.serveMethod)
	routes.HandleFunc("POST /respond/{trigger}", c.servePrivateReply)
	c.Server = httptest.NewServer(routes)
	t.Cleanup(c.Close)
	return c
}

func (c *chat) serveMethod(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil { // the server was killed while sending it
		return
	}
	c.serve(w, r, func() {}, func(w http.ResponseWriter) {
		reply, err := c.call(slacktest.Method(r.PathValue("method")), body)
		if err != nil {
			c.breach(wrongAnswer, "Slack's %s: %v", r.PathValue("method"), err)
			reply = object{"error": "invalid_arguments"}
		}
		reply["ok"] = err == nil
		w.Header().Set("Content-Type", "application/json")
		_ = json.MarshalWrite(w, reply) // the server may be gone
	})
}

func (c *chat) call(method slacktest.Method, body []byte) (object, error) {
	switch method {
	case slacktest.AuthTest:
		return object{"team_id": slacktest.TeamID, "user_id": slacktest.BotUserID, "bot_id": slacktest.BotID}, nil
	case slacktest.UserInfo:
		form, err := url.ParseQuery(string(body))
		return object{"user": object{"id": form.Get("user"), "name": form.Get("user"), "team_id": slacktest.TeamID}}, err
	case slacktest.History:
		form, err := url.ParseQuery(string(body))
		return c.history(form), err
	case slacktest.PostMessage:
		return c.post(body)
	case slacktest.UpdateMessage:
		return c.update(body)
	case slacktest.OpenView:
		return object{}, c.openView(body)
	case slacktest.PostEphemeral: // a private reply whose response_url timed out, as while its server was stopped
		c.count("chat: private replies sent the second way")
		return object{}, nil
	default:
		return nil, errors.New("the run does not expect this method")
	}
}

var cardText = regexp.MustCompile(`^\S+ (.+): job (\d+)(?: · |\n|$)`)

func (c *chat) read(body []byte) (*message, error) {
	var sent struct {
		Channel  string         `json:"channel"`
		TS       string         `json:"ts"`
		Text     string         `json:"text"`
		Metadata jsontext.Value `json:"metadata"`
		Blocks   []struct {
			Elements []struct {
				Text  jsontext.Value `json:"text"`
				Value string         `json:"value"`
			} `json:"elements"`
		} `json:"blocks"`
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return nil, err
	}
	m := &message{channel: sent.Channel, ts: sent.TS, metadata: sent.Metadata, face: face{sent.Text, map[verb]string{}}}
	if parts := cardText.FindStringSubmatch(sent.Text); parts != nil && !strings.Contains(parts[1], "A plan of") {
		n, _ := strconv.Atoi(parts[2]) // they are digits
		m.status, m.job = parts[1], c.jobs[n]
	}
	for _, block := range sent.Blocks {
		for _, element := range block.Elements {
			for _, label := range []verb{approve, reject, leaveOut, allow} {
				if element.Value != "" && bytes.Contains(element.Text, []byte(label)) {
					m.buttons[label] = element.Value
				}
			}
		}
	}
	return m, nil
}

func (c *chat) post(body []byte) (object, error) {
	m, err := c.read(body)
	if err != nil {
		return nil, err
	}
	var metadata struct {
		Payload struct {
			ID string `json:"id"`
		} `json:"event_payload"`
	}
	if err := json.Unmarshal(m.metadata, &metadata); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastTS = max(c.lastTS+1, time.Now().UnixMicro())
	m.key, m.ts = metadata.Payload.ID, fmt.Sprintf("%d.%06d", c.lastTS/1e6, c.lastTS%1e6)
	c.channels[m.channel], c.byTS[m.ts] = append(c.channels[m.channel], m), m
	if m.job != nil || m.isShared() {
		c.offer(m)
	}
	return object{"channel": m.channel, "ts": m.ts}, nil
}

func (c *chat) offer(m *message) {
	select {
	case c.unread <- m:
	default: // there is room for one card of each job, and a second fails the run anyway
	}
}

func (c *chat) update(body []byte) (object, error) {
	next, err := c.read(body)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.byTS[next.ts]
	if m == nil || m.channel != next.channel || m.job != next.job {
		return nil, fmt.Errorf("%s in %s is not the message of %q", next.ts, next.channel, next.status)
	}
	m.face = next.face
	return object{"channel": m.channel, "ts": m.ts}, nil
}

// history pages from the newest message back. A cursor is the number of messages before its page ends.
func (c *chat) history(form url.Values) object {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := c.channels[form.Get("channel")]
	oldest, _ := slices.BinarySearchFunc(all, form.Get("oldest"), func(m *message, ts string) int { return cmp.Compare(m.ts, ts) })
	size, _ := strconv.Atoi(form.Get("limit"))
	end, err := strconv.Atoi(form.Get("cursor"))
	if err != nil {
		end = len(all)
	}
	type past struct {
		TS       string         `json:"ts"`
		BotID    string         `json:"bot_id"`
		Metadata jsontext.Value `json:"metadata"`
	}
	start, page, next := max(oldest, end-cmp.Or(size, 100)), []past{}, ""
	for _, m := range slices.Backward(all[start:end]) {
		page = append(page, past{m.ts, slacktest.BotID, m.metadata})
	}
	if start > oldest {
		next = strconv.Itoa(start)
	}
	return object{"messages": page, "has_more": next != "", "response_metadata": object{"next_cursor": next}}
}

func (c *chat) openView(body []byte) error {
	var sent struct {
		Trigger string `json:"trigger_id"`
		View    modal  `json:"view"`
	}
	if err := json.Unmarshal(body, &sent); err != nil {
		return err
	}
	pressed, known := c.clicks.Load(sent.Trigger)
	if !known {
		return errors.New("no such trigger")
	}
	pressed.(*click).answer(&sent.View)
	return nil
}

// servePrivateReply has no outages, since a refusal that is lost looks just like a click that was recorded.
func (c *chat) servePrivateReply(_ http.ResponseWriter, r *http.Request) {
	if pressed, known := c.clicks.Load(r.PathValue("trigger")); known {
		pressed.(*click).answer(nil)
	}
}

func (c *chat) look(m *message) face {
	c.mu.Lock()
	defer c.mu.Unlock()
	return m.face
}

func (c *chat) hasNotice(title, proposal string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.byTS {
		if m.job == nil && strings.Contains(m.status, title) && strings.Contains(m.status, proposal) {
			return true
		}
	}
	return false
}

// byKey returns every message, by the key in its metadata.
func (c *chat) byKey() map[string][]*message {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := map[string][]*message{}
	for _, m := range c.byTS {
		found[m.key] = append(found[m.key], m)
	}
	return found
}
