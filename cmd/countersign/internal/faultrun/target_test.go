//go:build linux

package faultrun

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/countersign-bot/countersign/adapters/client"
)

const targetSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

// target is the executor. It holds each call against what the agent asked for, and what people had clicked by then.
type target struct {
	*httptest.Server
	*tally
	service
	jobs []*job
}

func startTarget(t *testing.T, tally *tally, jobs []*job) *target {
	verifier, err := client.NewVerifier(targetSecret)
	if err != nil {
		t.Fatal(err)
	}
	tg, routes := &target{tally: tally, jobs: jobs}, http.NewServeMux()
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
	if args != j.args || order.Action != j.action() {
		tg.breach(altered, "%s: %s %s, want %s %+v", order.ID, order.Action, order.Args, j.action(), j.args)
	}
	tg.count("executor: calls")
	tg.checkApprovals(j, order)
	tg.serve(w, r, func() { tg.land(j, order) }, func(w http.ResponseWriter) { tg.act(w, j) })
}

func (tg *target) checkApprovals(j *job, order client.Order) {
	j.mu.Lock()
	defer j.mu.Unlock()
	genuine := slices.DeleteFunc([]person{ann, bob}, func(who person) bool {
		return !slices.Contains(order.ApprovedBy, string(who)) || !j.clicked(choice{who, approve})
	})
	if len(genuine) < j.seats || len(genuine) != len(order.ApprovedBy) {
		tg.breach(unapproved, "%s needs %d and names %v, of whom %v had approved", order.ID, j.seats, order.ApprovedBy, genuine)
	}
}

func (tg *target) land(j *job, order client.Order) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.orderID = cmp.Or(j.orderID, order.ID)
	switch j.landed++; {
	case j.orderID != order.ID:
		tg.breach(twoProposals, "job %d was sent as %s and as %s", j.args.Job, j.orderID, order.ID)
	case j.landed == 1:
	case j.manner == idempotent:
		tg.count("executor: idempotent resends")
	default:
		tg.breach(blindResend, "%s (%s)", order.ID, j.action())
	}
}

func (tg *target) act(w http.ResponseWriter, j *job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.declined {
		w.WriteHeader(http.StatusUnprocessableEntity)
		return
	}
	if j.effects == 0 || j.manner != idempotent {
		j.effects++
		tg.count("executor: effects")
	}
	fmt.Fprint(w, `{"ok": true}`)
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
		if j.effects == 0 {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"amount": %d}`, j.args.Amount)
	})
}
