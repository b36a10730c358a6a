package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	helperToken = "token-of-helper-0123456789"
	otherToken  = "token-of-other-01234567890"
	pagerToken  = "token-of-pager-01234567890"

	email  = `{"action": "email.send", "args": {"to": ["dana@example.com"], "subject": "Your order", "body": "It has shipped.\nRegards"}}`
	deploy = `{"action": "deploy.release", "args": {"version": "4.2.0"}}`
	drop   = `{"action": "db.drop", "args": {"table": "orders"}}`
)

func refund(amount int) string {
	return fmt.Sprintf(`{"action": "orders.refund", "args": {"order": "A-1", "amount": %d}}`, amount)
}

// with adds fields to a request.
func with(request, fields string) string { return "{" + fields + ", " + request[1:] }

type reply struct {
	status int
	header http.Header
	body   string
}

// Without keep-alives, a server that stops has no idle connection to wait for.
var agentClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// call makes a request of the current replica. Headers are given as name, value.
func (w *world) call(token, method, path, body string, headers ...string) reply {
	request, err := http.NewRequest(method, w.url+path, strings.NewReader(body))
	if err != nil {
		return reply{body: err.Error()}
	}
	request.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := agentClient.Do(request)
	if err != nil {
		return reply{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return reply{response.StatusCode, response.Header, string(text)}
}

func (w *world) post(request string, headers ...string) reply {
	return w.call(helperToken, http.MethodPost, "/v1/proposals", request, headers...)
}

func decode[T any](w *world, r reply, status int) (value T) {
	w.Helper()
	if r.status != status {
		w.Fatalf("got %d %s, want %d", r.status, r.body, status)
	}
	w.must(json.Unmarshal([]byte(r.body), &value))
	return value
}

func (w *world) proposal(r reply, status int) client.Proposal {
	w.Helper()
	return decode[client.Proposal](w, r, status)
}

func (w *world) propose(request string, headers ...string) client.Proposal {
	w.Helper()
	return w.proposal(w.post(request, headers...), http.StatusCreated)
}

func (w *world) get(id string) client.Proposal {
	w.Helper()
	return w.proposal(w.call(helperToken, http.MethodGet, "/v1/proposals/"+id, ""), http.StatusOK)
}

// wait asks in the background, as an agent that is waiting would.
func (w *world) wait(id string) func() client.Proposal {
	answer := make(chan reply, 1)
	go func() { answer <- w.call(helperToken, http.MethodGet, "/v1/proposals/"+id+"?wait=5m", "") }()
	return func() client.Proposal {
		w.Helper()
		w.eventually("the waiting agent is answered", func() bool { return len(answer) > 0 })
		return w.proposal(<-answer, http.StatusOK)
	}
}

// wantState checks the state as it is now.
func (w *world) wantState(id string, want client.State) client.Proposal {
	w.Helper()
	p := w.get(id)
	if p.State != want {
		w.Fatalf("the proposal is %s, want %s: %s", p.State, want, p.Message)
	}
	return p
}

// ends waits until the proposal is done, and checks how.
func (w *world) ends(id string, want client.State) client.Proposal {
	w.Helper()
	w.inTime("the proposal is done", func() bool { return w.get(id).Done })
	return w.wantState(id, want)
}

func (w *world) wantProblem(r reply, status int, parts ...string) {
	w.Helper()
	problem := decode[struct {
		Status int
		Detail string
	}](w, r, status)
	if kind := r.header.Get("Content-Type"); kind != "application/problem+json" || problem.Status != status || problem.Detail == "" {
		w.Errorf("not a problem document: %s %s", kind, r.body)
	}
	w.wantText("the error", r.body, parts...)
}

func (w *world) wantNoProposals() {
	w.Helper()
	if page := decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals", ""), http.StatusOK); len(page.Proposals) > 0 {
		w.Errorf("proposals were left behind: %+v", page.Proposals)
	}
}
