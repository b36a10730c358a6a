package driver

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

const lifecycleTimeout = 10 * time.Second

// The payloads are formatted rather than marshalled, because the driver shares
// its cores with the target. For the ASCII that fills them, %q yields JSON.
const (
	paragraph = `Thank you for telling us that the last invoice listed the wrong billing address. ` +
		`We have corrected it, and a new copy is waiting in your account. ` +
		`The amount and the due date stay as they were.\n\n`

	// About 1 KB. The serial number keeps a gate from joining two proposals.
	proposalFormat = `{"action":"email.send","args":{"account":"acct-%[1]d","to":["billing-%[1]d@example.com"],` +
		`"subject":"Your corrected invoice, number %[1]d","body":"` + paragraph + paragraph + paragraph + paragraph +
		`"},"why":"The customer asked for a corrected invoice, and it is ready."}`

	clickFormat = `{"type":"block_actions","api_app_id":"A1","team":{"id":"` + wiring.Team + `"},` +
		`"user":{"id":"` + wiring.Reviewer + `","team_id":"` + wiring.Team + `"},` +
		`"channel":{"id":"` + wiring.Channel + `"},` +
		`"container":{"type":"message","channel_id":"` + wiring.Channel + `","message_ts":%[1]q},` +
		`"trigger_id":%[1]q,"response_url":%[2]q,` +
		`"actions":[{"type":"button","block_id":%[3]q,"action_id":%[4]q,"value":%[5]q,"action_ts":%[1]q}]}`
)

func (d *Driver) runLifecycle(ctx context.Context) (Timing, error) {
	ctx, cancel := context.WithTimeout(ctx, lifecycleTimeout)
	defer cancel()

	proposedAt := time.Now()
	life, err := d.propose(ctx)
	if err != nil {
		return Timing{}, err
	}
	if err := d.await(ctx, life.posted); err != nil {
		return Timing{}, fmt.Errorf("waiting for the card of %s: %w", life.id, err)
	}

	d.ledger.recordClick(life)
	clickedAt := time.Now()
	if err := d.click(ctx, life.card); err != nil {
		return Timing{}, err
	}
	answeredAt := time.Now()
	if err := d.await(ctx, life.finished); err != nil {
		return Timing{}, fmt.Errorf("waiting for the card of %s to say %q: %w", life.id, executedWord, err)
	}
	return Timing{
		ProposalToCard:  life.card.postedAt.Sub(proposedAt),
		ClickToExecutor: life.calledAt.Sub(clickedAt),
		ClickToAnswer:   answeredAt.Sub(clickedAt),
	}, nil
}

func (d *Driver) await(ctx context.Context, event <-chan struct{}) error {
	select {
	case <-event:
		return nil
	case <-d.ledger.failed:
		return d.ledger.fault
	case <-ctx.Done():
		return ctx.Err()
	}
}

type proposal struct {
	ID      string `json:"id"`
	State   string `json:"state"`
	Message string `json:"message"`
}

func (d *Driver) propose(ctx context.Context) (*lifecycle, error) {
	answer, err := d.post(ctx, "/v1/proposals")
	if err != nil {
		return nil, err
	} else if answer.State == "denied" {
		return nil, fmt.Errorf("proposal %s was denied: %s", answer.ID, answer.Message)
	}
	return d.ledger.recordProposal(answer.ID)
}

func (d *Driver) post(ctx context.Context, path string) (answer proposal, err error) {
	header := http.Header{
		"Authorization": {"Bearer " + d.Settings.AgentToken},
		"Content-Type":  {"application/json"},
	}
	body := fmt.Sprintf(proposalFormat, d.serial.Add(1))
	reply, err := d.request(ctx, http.MethodPost, path, header, body, http.StatusCreated)
	if err == nil {
		err = json.Unmarshal(reply, &answer)
	}
	return answer, err
}

func (d *Driver) click(ctx context.Context, c card) error {
	payload := fmt.Sprintf(clickFormat, c.ts, d.slack.URL+"/response", c.blockID, c.actionID, c.value)
	body := "payload=" + url.QueryEscape(payload)

	timestamp := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, []byte(d.Settings.SigningSecret))
	fmt.Fprintf(mac, "v0:%s:%s", timestamp, body)
	header := http.Header{
		"Content-Type":              {"application/x-www-form-urlencoded"},
		"X-Slack-Request-Timestamp": {timestamp},
		"X-Slack-Signature":         {"v0=" + hex.EncodeToString(mac.Sum(nil))},
	}
	_, err := d.request(ctx, http.MethodPost, "/slack", header, body, http.StatusOK)
	return err
}

// request calls the target and returns its reply, which must have the wanted status.
func (d *Driver) request(
	ctx context.Context, method, path string, header http.Header, body string, want int,
) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, "http://"+d.Settings.Listen+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	resp, err := d.client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", method, path, err)
	}
	if resp.StatusCode != want {
		return nil, fmt.Errorf("%s %s: %s: %.500s", method, path, resp.Status, reply)
	}
	return reply, nil
}
