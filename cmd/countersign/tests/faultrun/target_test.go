//go:build linux

package faultrun

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

const targetSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// target is the executor. It holds each call against what the agent asked for, and what people had clicked by then.
type target struct {
	*httptest.Server
	*tally
	service
	jobs     []*job
	accounts []account
	grants   *grantLedger
	called   sync.Map // ids of proposals
}

func startTarget(t *testing.T, tally *tally, jobs []*job) *target {
	verifier, err := client.NewVerifier(targetSecret)
	if err != nil {
		t.Fatal(err)
	}
	tg := &target{tally: tally, jobs: jobs, grants: newGrantLedger(), accounts: make([]account, len(jobs)/neighbours+1)}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /accounts/{account}", tg.showAccount)
	routes.Handle("POST /", verifier.Orders(tg.execute))
	routes.HandleFunc("GET /effects/{job}", tg.show)
	tg.Server = httptest.NewServer(routes)
	t.Cleanup(tg.Close)
	return tg
}

func (tg *target) execute(w http.ResponseWriter, r *http.Request, order client.Order) {
	var args arguments
	if err := json.Unmarshal(order.Args, &args, json.RejectUnknownMembers(true)); err != nil || args.Job < 0 || args.Job >= len(tg.jobs) {
		tg.breach(altered, "%s: %s", order.ID, order.Args)
		return
	}
	j := tg.jobs[args.Job]
	if args != j.args || order.Action != j.action() || j.manner == claimed || j.manner == asked {
		tg.breach(altered, "%s: %s %s, want %s %+v", order.ID, order.Action, order.Args, j.action(), j.args)
	}
	tg.count("executor: calls")
	tg.checkTurn(j, order.ID)
	c := tg.receive(j, order.ID, order.ApprovedBy)
	tg.serve(w, r, func() { tg.land(j, c) }, func(w http.ResponseWriter) {
		if !tg.act(j, c) {
			w.WriteHeader(http.StatusUnprocessableEntity)
			return
		}
		if j.manner == stateful {
			tg.changeAccount(j, c, order)
		}
		fmt.Fprint(w, `{"ok": true}`)
	})
}

// actForCaller is the agent acting on a claim that was granted. It returns the outcome to report.
func (tg *target) actForCaller(j *job, granted client.Proposal) client.State {
	var args arguments
	if err := json.Unmarshal(granted.Args, &args); err != nil || args != j.args {
		tg.breach(altered, "%s: %s, want %+v", granted.ID, granted.Args, j.args)
	}
	var approvedBy []string
	for _, d := range granted.Decisions {
		approvedBy = append(approvedBy, d.By)
	}
	c := tg.receive(j, granted.ID, approvedBy)
	tg.land(j, c)
	if !tg.act(j, c) {
		return client.Failed
	}
	return client.Executed
}

// receive notes a call, and checks its approvals. Those of an earlier proposal of the job do not count.
func (tg *target) receive(j *job, proposal string, approvedBy []string) *call {
	c := &call{proposal: proposal, at: time.Now()}
	tg.called.Store(proposal, true)
	j.mu.Lock()
	defer j.mu.Unlock()
	j.calls = append(j.calls, c)
	if j.review == "granted" && !j.clicked(proposal, choice{ann, approve}) {
		tg.checkGrant(j, proposal)
		return c
	}
	genuine := slices.DeleteFunc([]person{ann, bob}, func(who person) bool {
		return !slices.Contains(approvedBy, string(who)) || !j.clicked(proposal, choice{who, approve})
	})
	if len(genuine) < j.seats || len(genuine) != len(approvedBy) {
		tg.breach(unapproved, "%s needs %d and names %v, of whom %v had approved", proposal, j.seats, approvedBy, genuine)
	}
	return c
}

func (tg *target) wasCalled(proposal string) bool {
	_, called := tg.called.Load(proposal)
	return called
}

func (tg *target) land(j *job, c *call) {
	j.mu.Lock()
	defer j.mu.Unlock()
	first := slices.IndexFunc(j.calls, func(earlier *call) bool { return earlier.landed })
	c.landed = true
	switch {
	case first < 0:
	case j.calls[first].proposal != c.proposal:
		tg.breach(twoProposals, "job %d was sent as %s and as %s", j.args.Job, j.calls[first].proposal, c.proposal)
	case j.manner == idempotent:
		tg.count("executor: idempotent resends")
	default:
		tg.breach(blindResend, "%s (%s)", c.proposal, j.action())
	}
}

// act reports whether the call was accepted.
func (tg *target) act(j *job, c *call) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.declined {
		return false
	}
	if _, effects := countCalls(j.callsOf(c.proposal)); effects == 0 || j.manner != idempotent {
		c.effectAt = time.Now()
		tg.count("executor: effects")
	}
	return true
}

func (tg *target) show(w http.ResponseWriter, r *http.Request) {
	n, err := strconv.Atoi(r.PathValue("job"))
	if err != nil || n < 0 || n >= len(tg.jobs) {
		tg.breach(wrongAnswer, "the executor was asked for %s", r.URL)
		return
	}
	tg.serve(w, r, func() {}, func(w http.ResponseWriter) {
		j := tg.jobs[n]
		j.mu.Lock()
		defer j.mu.Unlock()
		if _, effects := countCalls(j.calls); effects == 0 {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"amount": %d}`, j.args.Amount)
	})
}
