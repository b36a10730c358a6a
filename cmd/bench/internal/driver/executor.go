package driver

import (
	"io"
	"net/http"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// execute checks the signature, so that no target saves time by leaving it out.
func (d *Driver) execute(w http.ResponseWriter, r *http.Request) error {
	arrivedAt := time.Now()
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	webhook, err := standardwebhooks.NewWebhook(d.Settings.ExecutorSecret)
	if err != nil {
		return err
	}
	if err := webhook.Verify(body, r.Header); err != nil {
		return err
	}
	if err := d.ledger.recordCall(r.Header.Get("Idempotency-Key"), arrivedAt); err != nil {
		return err
	}
	return reply(w, `{"sent":true}`)
}
