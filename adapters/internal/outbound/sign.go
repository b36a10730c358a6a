package outbound

import (
	"fmt"
	"net/http"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

// Sign reads the secret as it is now, and adds a signature by Standard Webhooks to the header.
func Sign(header http.Header, readSecret func() (string, error), id string, now time.Time, body []byte) error {
	text, err := readSecret()
	if err != nil {
		return err
	}
	secret, err := client.ParseSecret(text)
	if err != nil {
		return fmt.Errorf("the secret %w", err)
	}
	_, err = secret.Sign(header, id, now, body)
	return err
}
