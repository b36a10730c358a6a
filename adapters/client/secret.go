package client

import (
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

const shortestKey = 24

// Secret signs and verifies calls by Standard Webhooks.
type Secret struct{ webhook *webhooks.Webhook }

// ParseSecret reads whsec_ and a key in base64. The library alone would take a key of any length.
func ParseSecret(text string) (Secret, error) {
	key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(text, "whsec_"))
	if err != nil || len(key) < shortestKey {
		return Secret{}, errors.New("must be whsec_ and the base64 of at least 24 random bytes; " +
			`make one with: echo "whsec_$(openssl rand -base64 32)"`)
	}
	webhook, err := webhooks.NewWebhookRaw(key)
	return Secret{webhook}, err
}

// Sign adds the three headers of a signature, and returns the signature.
func (s Secret) Sign(header http.Header, id string, now time.Time, body []byte) (string, error) {
	signature, err := s.webhook.Sign(id, now, body)
	header.Set(webhooks.HeaderWebhookID, id)
	header.Set(webhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	header.Set(webhooks.HeaderWebhookSignature, signature)
	return signature, err
}
