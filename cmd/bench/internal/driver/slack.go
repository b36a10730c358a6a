package driver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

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
	if err := r.ParseForm(); err != nil {
		return err
	}
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if cmp.Or(r.Form.Get("token"), bearer) != d.Settings.BotToken {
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
		id, c, err := parseCard(r.Form.Get("blocks"))
		if err != nil {
			return fmt.Errorf("message %.200q: %w", r.Form.Get("text"), err)
		}
		c.postedAt = arrivedAt
		ts, err := d.ledger.recordCard(id, c)
		if err != nil {
			return err
		}
		return reply(w, fmt.Sprintf(messageReplyFormat, ts))
	case "chat.update":
		ts := r.Form.Get("ts")
		if err := d.ledger.recordUpdate(ts, strings.Contains(r.Form.Get("text"), executedWord)); err != nil {
			return err
		}
		return reply(w, fmt.Sprintf(messageReplyFormat, ts))
	default:
		return fmt.Errorf("not part of a lifecycle: %.500s", r.Form.Get("text"))
	}
}

// parseCard finds the approve button, whose value names the proposal.
func parseCard(blocksJSON string) (id string, c card, err error) {
	var blocks []struct {
		Type     string `json:"type"`
		BlockID  string `json:"block_id"`
		Elements []struct {
			ActionID string `json:"action_id"`
			Value    string `json:"value"`
		} `json:"elements"`
	}
	if err := json.Unmarshal([]byte(blocksJSON), &blocks); err != nil {
		return "", card{}, fmt.Errorf("read blocks: %w", err)
	}
	for _, block := range blocks {
		if block.Type != "actions" || len(block.Elements) == 0 {
			continue
		}
		button := block.Elements[0]
		if parts := strings.Split(button.Value, ":"); len(parts) == 3 && parts[0] == "approve" {
			// Slack names a block that has no id, and slack-go needs that name.
			return parts[1], card{blockID: cmp.Or(block.BlockID, "b0"), actionID: button.ActionID, value: button.Value}, nil
		}
	}
	return "", card{}, errors.New("no approve button")
}

func reply(w http.ResponseWriter, body string) error {
	w.Header().Set("Content-Type", "application/json")
	_, err := io.WriteString(w, body)
	return err
}
