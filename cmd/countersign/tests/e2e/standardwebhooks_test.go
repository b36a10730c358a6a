package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
)

const (
	nodeWebhooks       = "testdata/webhooks"
	nodeCallbackSecret = "whsec_ZmVkY2JhOTg3NjU0MzIxMGZlZGNiYTk4NzY1NDMyMTA="
)

// nodeMessage is the input of verify.js.
type nodeMessage struct {
	Secret  string            `json:"secret"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// nodeReceiver returns an address, and the first message that arrives there.
func nodeReceiver(t *testing.T, secret string) (string, <-chan nodeMessage) {
	received := make(chan nodeMessage, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a short one fails to verify
		message := nodeMessage{secret, map[string]string{}, string(body)}
		for name := range r.Header {
			message.Headers[name] = r.Header.Get(name)
		}
		select {
		case received <- message:
		default:
			t.Errorf("a second message arrived: %s", body)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL, received
}

func (w *world) nodeVerify(message nodeMessage) string {
	w.Helper()
	input, err := json.Marshal(message)
	w.must(err)
	command := exec.CommandContext(w.Context(), "node", "verify.js")
	command.Dir, command.Stdin = nodeWebhooks, bytes.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		w.Fatalf("verify.js: %v\n%s", err, output)
	}
	return string(output)
}

func TestTheStandardWebhooksPackageVerifiesExecutorCallsAndCallbacks(t *testing.T) {
	nodeNeeded(t, nodeWebhooks)
	t.Parallel()
	executorURL, calls := nodeReceiver(t, targetSecret)
	callbackURL, callbacks := nodeReceiver(t, nodeCallbackSecret)
	w := nodeWorld(t,
		func(w *world) { withSettings(w.target.URL, executorURL)(w) },
		withSettings(helperToken, fmt.Sprintf("%s, callback: {url: %q, secret: %s}", helperToken, callbackURL, nodeCallbackSecret)))

	const subject = "Zoë's <order> & 🎁" // bytes that a second encoding would change
	p, card := w.ask(support, strings.Replace(email, "Your order", subject, 1))
	w.approve(ann, card)
	w.eventually("both messages arrive", func() bool { return len(calls) > 0 && len(callbacks) > 0 })

	for kind, message := range map[string]nodeMessage{"proposal.execute": <-calls, "proposal.done": <-callbacks} {
		w.wantText(kind, w.nodeVerify(message), "verified:", kind, p.ID, subject)

		otherBody, otherID := message, message
		otherBody.Body = w.replace(message.Body, "dana@", "eve@")
		otherID.Headers = maps.Clone(message.Headers)
		otherID.Headers["Webhook-Id"] += "0"
		for _, tampered := range []nodeMessage{otherBody, otherID} {
			w.wantText("a tampered "+kind, w.nodeVerify(tampered), "refused: No matching signature")
		}
	}
}
