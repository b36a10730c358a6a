package driver

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

func TestOnlyACorrectGatePasses(t *testing.T) {
	type steps = []func(*gate)
	post, call, finish := postCard("p1"), (*gate).callExecutor, updateCard("Executed")

	tests := []struct {
		name                string
		onProposal, onClick steps
		wantErr             string
	}{
		{"correct", steps{post}, steps{call, finish}, ""},
		{"several updates", steps{post}, steps{updateCard("Approved"), call, finish, finish}, ""},
		{"second card", steps{post}, steps{call, finish, post}, "second card"},
		{"stray card", steps{postCard("p2"), post}, steps{call, finish}, "nobody proposed"},
		{"second call", steps{post}, steps{call, finish, call}, "ran twice"},
		{"call before the click", steps{post, call}, steps{finish}, "without approval"},
		{"no call", steps{post}, steps{finish}, "never ran"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			g := &gate{t: t, onProposal: tt.onProposal, onClick: tt.onClick}
			target := httptest.NewUnstartedServer(g)
			d := Start(target.Listener.Addr().String(), "")
			defer d.Close()
			g.settings = d.Settings
			target.Start()
			defer target.Close()

			_, err := d.Run(t.Context(), 1, 0)
			if err == nil {
				err = d.Verify()
			}
			if (err == nil) != (tt.wantErr == "") || !strings.Contains(fmt.Sprint(err), tt.wantErr) {
				t.Errorf("got error %v, want %q", err, tt.wantErr)
			}
		})
	}
}

// gate follows a script for one proposal, p1, before it answers each request.
type gate struct {
	t                   *testing.T
	settings            wiring.Settings
	onProposal, onClick []func(*gate)
	ts                  string
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	steps, status := g.onProposal, http.StatusCreated
	if r.URL.Path == "/slack" {
		steps, status = g.onClick, http.StatusOK
		var click struct {
			Container struct {
				TS string `json:"message_ts"`
			}
		}
		if err := json.Unmarshal([]byte(r.FormValue("payload")), &click); err != nil {
			g.t.Error(err)
		}
		g.ts = click.Container.TS
	}
	for _, step := range steps {
		step(g)
	}
	w.WriteHeader(status)
	fmt.Fprint(w, `{"id":"p1"}`)
}

func postCard(id string) func(*gate) {
	blocks := `[{"type":"actions","elements":[{"action_id":"a","value":"approve:` + id + `:00"}]}]`
	return func(g *gate) { g.callSlack("chat.postMessage", url.Values{"blocks": {blocks}}) }
}

func updateCard(text string) func(*gate) {
	return func(g *gate) { g.callSlack("chat.update", url.Values{"ts": {g.ts}, "text": {text}}) }
}

func (g *gate) callSlack(method string, form url.Values) {
	g.post(g.settings.SlackURL+method, form.Encode(), http.Header{
		"Authorization": {"Bearer " + g.settings.BotToken},
		"Content-Type":  {"application/x-www-form-urlencoded"},
	})
}

func (g *gate) callExecutor() {
	webhook, err := standardwebhooks.NewWebhook(g.settings.ExecutorSecret)
	if err != nil {
		g.t.Error(err)
		return
	}
	now := time.Now()
	signature, err := webhook.Sign("p1", now, []byte("{}"))
	if err != nil {
		g.t.Error(err)
		return
	}
	g.post(g.settings.ExecutorURL, "{}", http.Header{
		"Idempotency-Key":   {"p1"},
		"Webhook-Id":        {"p1"},
		"Webhook-Timestamp": {strconv.FormatInt(now.Unix(), 10)},
		"Webhook-Signature": {signature},
	})
}

func (g *gate) post(address, body string, header http.Header) {
	req, err := http.NewRequest(http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		g.t.Error(err)
		return
	}
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		g.t.Error(err)
		return
	}
	resp.Body.Close()
}
