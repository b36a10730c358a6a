package webhook

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/go-json-experiment/json"
	"github.com/jonboulle/clockwork"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/internal/outbound"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// Callback posts an agent's finished proposals to its address. It implements [bot.Callback].
type Callback struct {
	URL    string
	Secret func() (string, error)
	Clock  clockwork.Clock
}

var callbackClient = outbound.Client(http.DefaultTransport, 0)

// Deliver implements [bot.Callback].
func (c Callback) Deliver(ctx context.Context, id string, report bot.Report) error {
	request, err := c.request(ctx, id, report)
	if err != nil {
		return err
	}
	response, err := callbackClient.Do(request)
	if err != nil {
		// The URL is left out, since it may hold a token. The cause is scrubbed too, since it can quote a
		// malformed reply that echoes the URL.
		credentials := policy.NewScrubber(policy.URLCredentials(request.URL)...)
		return errors.New(credentials.Text(errors.Unwrap(err).Error()))
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, 4<<10) // so that the connection can be used again
	switch {
	case response.StatusCode == http.StatusGone:
		return bot.ErrCallbackGone
	case response.StatusCode/100 != 2:
		return fmt.Errorf("the receiver answered HTTP %d", response.StatusCode)
	}
	return nil
}

func (c Callback) request(ctx context.Context, id string, report bot.Report) (*http.Request, error) {
	body, err := json.Marshal(client.Callback{Type: client.ProposalDone, Proposal: wireProposal(report)})
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.URL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "Countersign")
	return request, outbound.Sign(request.Header, c.Secret, id, c.Clock.Now(), body)
}
