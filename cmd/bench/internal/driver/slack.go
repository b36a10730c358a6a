package driver

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

// executedWord in the text of a card's update ends the lifecycle.
const executedWord = "Executed"

const (
	authReply = `{"ok":true,"team_id":"` + wiring.Team + `","user_id":"U0BOT","bot_id":"B0BOT"}`
	userReply = `{"ok":true,"user":{"id":"` + wiring.Reviewer + `","team_id":"` + wiring.Team +
		`","name":"reviewer","real_name":"Account manager"}}`
	// No post is ever left in doubt, so there is never one to find.
	historyReply       = `{"ok":true,"messages":[],"has_more":false}`
	messageReplyFormat = `{"ok":true,"channel":"` + wiring.Channel + `","ts":%q}`
)

// answerSlack is as much of the Web API as a lifecycle needs, with no rate limit.
func (d *Driver) answerSlack(w http.ResponseWriter, r *http.Request) error {
	arrivedAt := time.Now()
	call, err := readCall(r)
	if err != nil {
		return err
	}
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cmp.Or(call.Token, bearer) != d.Settings.BotToken {
		return errors.New("wrong bot token")
	}

	switch r.PathValue("method") {
	case "auth.test":
		return reply(w, authReply)
	case "users.info":
		return reply(w, userReply)
	case "conversations.history":
		return reply(w, historyReply)
	case "chat.postMessage":
		id, c, err := parseCard(call.Blocks)
		if err != nil {
			return fmt.Errorf("message %.200q: %w", call.Text, err)
		}
		c.postedAt = arrivedAt
		ts, err := d.ledger.recordCard(id, c)
		if err != nil {
			return err
		}
		return reply(w, fmt.Sprintf(messageReplyFormat, ts))
	case "chat.update":
		if err := d.ledger.recordUpdate(call.TS, strings.Contains(call.Text, executedWord)); err != nil {
			return err
		}
		return reply(w, fmt.Sprintf(messageReplyFormat, call.TS))
	default:
		return fmt.Errorf("not part of a lifecycle: %.500s", call.Text)
	}
}

// slackCall is the arguments of a method.
type slackCall struct {
	Token  string         `json:"token"`
	TS     string         `json:"ts"`
	Text   string         `json:"text"`
	Blocks jsontext.Value `json:"blocks"`
}

// readCall takes both of the encodings that Slack does.
func readCall(r *http.Request) (call slackCall, err error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		err = json.UnmarshalRead(r.Body, &call)
		return call, err
	}
	err = r.ParseForm()
	return slackCall{r.Form.Get("token"), r.Form.Get("ts"), r.Form.Get("text"), []byte(r.Form.Get("blocks"))}, err
}

// parseCard finds the approve button, whose value names the proposal.
func parseCard(blocksJSON []byte) (id string, c card, err error) {
	var blocks []struct {
		Type     string `json:"type"`
		BlockID  string `json:"block_id"`
		Elements []struct {
			ActionID string `json:"action_id"`
			Value    string `json:"value"`
		} `json:"elements"`
	}
	if err := json.Unmarshal(blocksJSON, &blocks); err != nil {
		return "", card{}, fmt.Errorf("read blocks: %w", err)
	}
	for _, block := range blocks {
		if block.Type != "actions" || len(block.Elements) == 0 {
			continue
		}
		button := block.Elements[0]
		if parts := strings.Split(button.Value, ":"); len(parts) == 3 && parts[0] == "approve" {
			// Slack names a block that has no id, and slack-go needs that name.
			blockID := cmp.Or(block.BlockID, "b0")
			return parts[1], card{blockID: blockID, actionID: button.ActionID, value: button.Value}, nil
		}
	}
	return "", card{}, errors.New("no approve button")
}

func reply(w http.ResponseWriter, body string) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := io.WriteString(w, body)
	return err
}
