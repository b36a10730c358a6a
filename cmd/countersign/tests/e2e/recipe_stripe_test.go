package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	stripeCharge   = "ch_3Paid"
	stripeCaptured = 60_000
)

func stripeRequest(cents int) string { return stripeRequestFor(stripeCharge, cents) }

func stripeRequestFor(charge string, cents int) string {
	return fmt.Sprintf(`{"action": "stripe.refund", "args": {"charge": %q, "cents": %d}}`, charge, cents)
}

func TestStripeRecipeLeavesItToStripeWhatAChargeIs(t *testing.T) {
	const bankDebit = "py_3Paid"
	onRecipe(t, "stripe-refund", func() *stripeAPI { return stripeAPIWith(bankDebit) }, func(w *world, stripe *stripeAPI) {
		w.wantProblem(w.post(stripeRequestFor(bankDebit+"/refunds", 4_000)), http.StatusUnprocessableEntity)
		w.wantState(w.propose(stripeRequestFor("pi_3Paid", 4_000)).ID, client.Denied)

		p := w.recipeApproved(stripeRequestFor(bankDebit, 4_000))
		w.ends(p.ID, client.Verified)
		stripe.wantOneRefund(w, p.ID, 4_000)
	})
}

func TestStripeRecipeVerifiesARefundOnceItSucceeds(t *testing.T) {
	onRecipe(t, "stripe-refund", newStripeAPI, func(w *world, stripe *stripeAPI) {
		p, card := w.ask(recipeChannel, stripeRequest(4_000))
		w.wantText("the card", card.Text, "Refund $40.00 of "+stripeCharge, "amount_captured")
		w.approve(recipeMaya, card)

		done := w.ends(p.ID, client.Verified)
		w.recipeWant("the result", string(done.Result), `{"id":"re_1"}`)
		stripe.wantOneRefund(w, p.ID, 4_000)
	})
}

func TestStripeRecipeCountsEarlierRefunds(t *testing.T) {
	onRecipe(t, "stripe-refund", newStripeAPI, func(w *world, _ *stripeAPI) {
		w.ends(w.recipeApproved(stripeRequest(20_000)).ID, client.Verified)

		tooMuch := w.wantState(w.propose(stripeRequest(40_001)).ID, client.Denied)
		w.wantText("the denial", tooMuch.Message, "Only $400.00 is left")

		large, card := w.ask(recipeChannel, stripeRequest(5_001))
		w.recipeWant("the tier", large.Tier, "commit")
		w.decide(recipeMaya, card, "Approve and refund", "checked", "")
		w.decide(recipeOmar, w.card(recipeChannel, large.ID, "1 of 2"), "Approve and refund", "checked", "")
		w.ends(large.ID, client.Verified)
	})
}

func TestStripeRecipeRefundsOnceWhateverIsLost(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fault    recipeFault
		listLags bool
		posts    int
		want     client.State
	}{
		"the reply, so the search finds it": {fault: recipeLostReply, posts: 1, want: client.Verified},
		"the request, so it is sent again":  {fault: recipeLostRequest, posts: 2, want: client.Verified},
		// The charge has changed, by this refund or another, so a person must look.
		"the reply, and the search misses it": {fault: recipeLostReply, listLags: true, posts: 1, want: client.Indeterminate},
	} {
		t.Run(name, func(t *testing.T) {
			onRecipe(t, "stripe-refund", newStripeAPI, func(w *world, stripe *stripeAPI) {
				stripe.locked(func() { stripe.listLags = c.listLags })
				stripe.failNextWrite(c.fault)
				p := w.recipeApproved(stripeRequest(4_000))
				if c.fault == recipeLostRequest || c.listLags {
					w.eventually("the search has begun", func() bool { return w.get(p.ID).State == client.Indeterminate })
					w.clock.Advance(10 * time.Minute)
				}

				w.ends(p.ID, c.want)
				stripe.wantOneRefund(w, p.ID, 4_000)
				w.recipeWant("the number of POSTs", stripe.writes(), c.posts)
			})
		})
	}
}

// stripeAPI stands in for Stripe, with one charge. A refund is pending until it has been read once.
type stripeAPI struct {
	recipeService
	charge   string
	refunds  []stripeRefund
	refunded int
	byKey    map[string]stripeReplay
	listLags bool
}

type stripeRefund struct {
	ID       string            `json:"id"`
	Amount   int               `json:"amount"`
	Status   string            `json:"status"`
	Metadata map[string]string `json:"metadata"`
}

type stripeReplay struct {
	form   string
	status int
	body   any
}

func newStripeAPI() *stripeAPI { return stripeAPIWith(stripeCharge) }

func stripeAPIWith(charge string) *stripeAPI {
	s := &stripeAPI{charge: charge, byKey: map[string]stripeReplay{}}
	s.refuseKey = func(*http.Request) (int, any) { return stripeError(http.StatusUnauthorized, "invalid API key") }
	s.route("GET /v1/charges/{id}", s.getCharge)
	s.route("POST /v1/refunds", s.postRefund)
	s.route("GET /v1/refunds", s.listRefunds)
	s.route("GET /v1/refunds/{id}", s.getRefund)
	return s
}

func stripeError(status int, message string) (int, any) {
	return status, recipeObject{"error": recipeObject{"message": message}}
}

func (s *stripeAPI) getCharge(r *http.Request) (int, any) {
	if r.PathValue("id") != s.charge {
		return stripeError(http.StatusNotFound, "no such charge")
	}
	return http.StatusOK, recipeObject{"id": s.charge, "amount_captured": stripeCaptured, "amount_refunded": s.refunded, "currency": "usd"}
}

func (s *stripeAPI) postRefund(r *http.Request) (int, any) {
	if r.Header.Get("Content-Type") != "application/x-www-form-urlencoded" || r.ParseForm() != nil {
		return stripeError(http.StatusBadRequest, "the body is not a form")
	}
	key, form := r.Header.Get("Idempotency-Key"), r.PostForm.Encode()
	first, repeated := s.byKey[key]
	switch {
	case key == "":
		return s.createRefund(r)
	case len(key) > 255:
		return stripeError(http.StatusBadRequest, "the idempotency key is too long")
	case !repeated:
		first.form = form
		first.status, first.body = s.createRefund(r)
		s.byKey[key] = first
	case first.form != form:
		return stripeError(http.StatusBadRequest, "the idempotency key was used with other parameters")
	}
	return first.status, first.body
}

func (s *stripeAPI) createRefund(r *http.Request) (int, any) {
	left := stripeCaptured - s.refunded
	refund := stripeRefund{ID: fmt.Sprint("re_", len(s.refunds)+1), Amount: left, Status: "pending", Metadata: map[string]string{}}
	if !r.PostForm.Has("charge") {
		return stripeError(http.StatusBadRequest, "a charge is required")
	}
	for name := range r.PostForm {
		value, valid := r.PostForm.Get(name), false
		switch {
		case name == "charge":
			valid = value == s.charge
		case name == "amount":
			amount, err := strconv.Atoi(value)
			refund.Amount, valid = amount, err == nil && amount > 0 && amount <= left
		case name == "reason":
			valid = slices.Contains([]string{"duplicate", "fraudulent", "requested_by_customer"}, value)
		case strings.HasPrefix(name, "metadata[") && strings.HasSuffix(name, "]"):
			refund.Metadata[name[len("metadata["):len(name)-1]], valid = value, true
		}
		if !valid {
			return stripeError(http.StatusBadRequest, "invalid parameter: "+name)
		}
	}
	s.refunds = append(s.refunds, refund)
	s.refunded += refund.Amount
	return http.StatusOK, refund
}

func (s *stripeAPI) getRefund(r *http.Request) (int, any) {
	i := slices.IndexFunc(s.refunds, func(refund stripeRefund) bool { return refund.ID == r.PathValue("id") })
	if i < 0 {
		return stripeError(http.StatusNotFound, "no such refund")
	}
	return http.StatusOK, s.read(i)
}

func (s *stripeAPI) listRefunds(r *http.Request) (int, any) {
	// Someone else's refund, which a search must pass over.
	found := []stripeRefund{{ID: "re_other", Amount: 4_000, Status: "failed", Metadata: map[string]string{}}}
	if r.FormValue("charge") != s.charge {
		return stripeError(http.StatusNotFound, "no such charge")
	}
	if !s.listLags {
		for i := range s.refunds {
			found = slices.Insert(found, 0, s.read(i))
		}
	}
	return http.StatusOK, recipeObject{"data": found, "has_more": false}
}

func (s *stripeAPI) read(i int) stripeRefund {
	refund := s.refunds[i]
	s.refunds[i].Status = "succeeded"
	return refund
}

func (s *stripeAPI) wantOneRefund(w *world, proposal string, cents int) {
	w.Helper()
	w.stopAll()
	status := map[bool]string{true: "pending", false: "succeeded"}[s.listLags] // nobody has read it
	want := []stripeRefund{{ID: "re_1", Amount: cents, Status: status, Metadata: map[string]string{"proposal": proposal}}}
	s.locked(func() { w.recipeWant("the refunds", s.refunds, want) })
}
