package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/slack-go/slack"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

const (
	approvalTopic = "approval"
	expiry        = 8 * time.Hour
)

type gate struct {
	settings wiring.Settings
	engine   dbos.Context
	client   *http.Client
	slack    *slack.Client
	signer   *standardwebhooks.Webhook
}

type proposal struct {
	ID     string `json:"id"`
	Digest string `json:"digest"`
	Action string `json:"action"`
	Args   email  `json:"args"`
	Why    string `json:"why"`
}

type email struct {
	Account string   `json:"account"`
	To      []string `json:"to"`
	Subject string   `json:"subject"`
	Body    string   `json:"body"`
}

type approval struct {
	By     string `json:"by"`
	Digest string `json:"digest"`
}

// review is the workflow. DBOS commits each step before it starts the next.
func (g *gate) review(ctx dbos.Context, p proposal) (result string, err error) {
	ts, err := dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) {
		_, ts, err := g.slack.PostMessageContext(ctx, wiring.Channel, pendingCard(p))
		return ts, err
	}, dbos.WithStepName("post"))
	if err != nil {
		return "", err
	}

	approved, err := dbos.Recv[approval](ctx, approvalTopic, expiry)
	if err != nil {
		return "", err
	}
	if approved.Digest != p.Digest {
		return "", errors.New("the approval is for another digest")
	}

	result, err = dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) {
		return g.execute(ctx, p, approved)
	}, dbos.WithStepName("execute"))
	if err != nil {
		return "", err
	}

	_, err = dbos.RunAsStep(ctx, func(ctx context.Context) (string, error) {
		_, ts, _, err := g.slack.UpdateMessageContext(ctx, wiring.Channel, ts, executedCard(p, approved))
		return ts, err
	}, dbos.WithStepName("update"))
	return result, err
}

func (g *gate) execute(ctx context.Context, p proposal, approved approval) (string, error) {
	body, err := json.Marshal(map[string]any{
		"type":        "proposal.execute",
		"digest":      p.Digest,
		"intent":      p,
		"approved_by": []string{approved.By},
	})
	if err != nil {
		return "", err
	}
	now := time.Now()
	signature, err := g.signer.Sign(p.ID, now, body)
	if err != nil {
		return "", err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, g.settings.ExecutorURL, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("Idempotency-Key", p.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookID, p.ID)
	req.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	req.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)

	resp, err := g.client.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the executor answered %s", resp.Status)
	}
	result, err := io.ReadAll(resp.Body)
	return string(result), err
}
