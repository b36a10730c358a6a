package scale

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/policy"
)

var usualNote = fmt.Sprintf(`"note":%q`, strings.Repeat("It arrived broken. ", 16))

func (d *deployment) request(method, path, body string) *http.Request {
	request, err := http.NewRequest(method, d.url+path, strings.NewReader(body))
	must(d, err)
	return request
}

func (d *deployment) send(request *http.Request) (status int, body string) {
	response, err := http.DefaultClient.Do(request)
	must(d, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(d, err)
	return response.StatusCode, string(text)
}

// expect stops the benchmark unless the answer holds the text, so that no refusal is timed by mistake.
func (d *deployment) expect(request *http.Request, want string) string {
	status, body := d.send(request)
	if status >= http.StatusMultipleChoices || !strings.Contains(body, want) {
		d.Fatalf("%s answered %d without %q: %.600s", request.URL.Path, status, want, body)
	}
	return body
}

func (d *deployment) call(agent, method, path, body, want string) string {
	request := d.request(method, path, body)
	request.Header.Set("Authorization", "Bearer "+tokenPrefix+agent)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json, text/event-stream")
	return d.expect(request, want)
}

// order returns arguments that no earlier proposal had.
func (d *deployment) order(team, more string) string {
	d.orders++
	return fmt.Sprintf(`{"team":%q,"order":"order-%d",%s}`, team, d.orders, more)
}

func (d *deployment) post(agent, path, action, args, want string) string {
	var p client.Proposal
	must(d, json.Unmarshal([]byte(d.call(agent, http.MethodPost, path, fmt.Sprintf(`{"action":%q,"args":%s}`, action, args), want)), &p))
	return p.ID
}

// propose returns the id of a proposal that waits for the team.
func (d *deployment) propose(agent, action, team string) string {
	return d.post(agent, "/v1/proposals", action, d.order(team, usualNote), `"pending"`)
}

// execute returns once a proposal that needs no review has run.
func (d *deployment) execute(agent, action, args string) string {
	return d.post(agent, "/v1/proposals?wait=30s", action, args, "noted")
}

func (d *deployment) callTool(action, args string) {
	call := fmt.Sprintf(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":%q,"arguments":%s}}`, action, args)
	d.call("helper", http.MethodPost, "/mcp", call, "noted")
}

func (d *deployment) await(agent, id, want string) {
	d.call(agent, http.MethodGet, "/v1/proposals/"+id+"?wait=30s", "", want)
}

func (d *deployment) approve(who string, card slacktest.Message) time.Duration {
	return timed(func() { must(d, d.slack.Press(who, card, "Approve and run").Err) })
}

func (d *deployment) command(who, text, want string) time.Duration {
	var ack slacktest.Ack
	took := timed(func() { ack = d.slack.Command(who, text) })
	if must(d, ack.Err); !strings.Contains(string(ack.Body), want) {
		d.Fatalf("%q was answered without %q: %.600s", text, want, ack.Body)
	}
	return took
}

func (d *deployment) browse(who policy.Principal, path, want string) time.Duration {
	signedIn, request := httptest.NewRecorder(), d.request(http.MethodGet, path, "")
	if err := d.server.Console.SignIn(d.Context(), signedIn, who); err != nil {
		d.Fatal(err)
	}
	cookie, _, _ := strings.Cut(signedIn.Header().Get("Set-Cookie"), ";")
	request.Header.Set("Cookie", cookie)
	return timed(func() { d.expect(request, want) })
}
