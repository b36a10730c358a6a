package demo

import (
	"crypto/subtle"
	"fmt"
	"net/http"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/go-json-experiment/json"
)

// shop stands in for an API that knows nothing of Countersign. It does not deduplicate, so a call that was
// repeated would show as a second effect.
type shop struct {
	token   string
	journal *journal
	routes  *http.ServeMux

	mu        sync.Mutex // held for a whole request
	orders    map[string]*order
	refunds   map[string]*refund // by reference
	customers map[string]*customer
}

type order struct {
	Item       string `json:"item"`
	Paid       int64  `json:"paid"`
	Refunded   int64  `json:"refunded"`
	losesReply bool
}

type refund struct {
	Reference string `json:"reference"`
	Order     string `json:"order"`
	Cents     int64  `json:"cents"`
}

type giftCard struct {
	To    string `json:"to"`
	Cents int64  `json:"cents"`
}

type customer struct {
	Plan    string `json:"plan"`
	Version int    `json:"version"`
}

func newShop(token string, journal *journal) *shop {
	s := &shop{
		token: token, journal: journal, routes: http.NewServeMux(),
		orders: map[string]*order{
			"A-0977": {Item: "Office chair", Paid: 31000},
			"A-1042": {Item: "Desk lamp, with express shipping", Paid: 12900},
			"B-2210": {Item: "Standing desk", Paid: 125000},
			"C-3301": {Item: "Two wall shelves", Paid: 15000, losesReply: true},
			"D-4001": {Item: "Kettle", Paid: 4900},
			"D-4002": {Item: "Doormat", Paid: 3400},
			"D-4003": {Item: "Mirror", Paid: 9500},
			"D-4004": {Item: "Wall clock", Paid: 5400, Refunded: 900},
			"D-4005": {Item: "Coat stand", Paid: 7200},
			"D-4006": {Item: "Teapot", Paid: 3800},
		},
		refunds:   map[string]*refund{},
		customers: map[string]*customer{"corner-cafe": {Plan: "basic", Version: 1}},
	}
	s.routes.Handle("GET /orders/{id}", show(s.orders))
	s.routes.Handle("GET /refunds/{id}", show(s.refunds))
	s.routes.Handle("GET /customers/{id}", show(s.customers))
	s.routes.HandleFunc("POST /refunds", s.refund)
	s.routes.HandleFunc("POST /giftcards", s.issueGiftCard)
	s.routes.HandleFunc("PATCH /customers/{id}", s.setPlan)
	return s
}

func (s *shop) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+s.token)) != 1 {
		http.Error(w, "that is not the shop's API key", http.StatusUnauthorized)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.routes.ServeHTTP(w, r)
}

func show[T any](records map[string]*T) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		record, ok := records[r.PathValue("id")]
		if !ok {
			http.NotFound(w, r)
			return
		}
		reply(w, record)
	}
}

func (s *shop) refund(w http.ResponseWriter, r *http.Request) {
	var asked refund
	if err := json.UnmarshalRead(r.Body, &asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	order, ok := s.orders[asked.Order]
	if !ok || asked.Cents > order.Paid-order.Refunded {
		http.Error(w, "that much is not left on the order", http.StatusUnprocessableEntity)
		return
	}
	order.Refunded += asked.Cents
	s.refunds[asked.Reference] = &asked

	done := effect{Summary: "Refund of " + dollars(asked.Cents) + " on order " + asked.Order}
	if order.losesReply {
		s.recordAndHangUp(r, done)
	}
	s.record(r, done)
	reply(w, asked)
}

func (s *shop) issueGiftCard(w http.ResponseWriter, r *http.Request) {
	var asked giftCard
	if err := json.UnmarshalRead(r.Body, &asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	s.recordAndHangUp(r, effect{Summary: "Gift card of " + dollars(asked.Cents) + " for " + asked.To})
}

func (s *shop) setPlan(w http.ResponseWriter, r *http.Request) {
	var asked customer
	if err := json.UnmarshalRead(r.Body, &asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	id := r.PathValue("id")
	customer, ok := s.customers[id]
	if !ok || r.Header.Get("If-Match") != fmt.Sprintf(`"%d"`, customer.Version) {
		http.Error(w, "there is no such version of that customer", http.StatusPreconditionFailed)
		return
	}
	s.record(r, effect{Summary: fmt.Sprintf("Plan of %s changed from %s to %s", id, customer.Plan, asked.Plan)})
	customer.Plan = asked.Plan
	customer.Version++
	reply(w, customer)
}

func (s *shop) record(r *http.Request, done effect) {
	s.journal.record(arrival{effect: done, ID: r.Header.Get("Idempotency-Key")})
}

// recordAndHangUp does not return.
func (s *shop) recordAndHangUp(r *http.Request, done effect) {
	done.Content = "The shop did this, and then hung up without a reply."
	s.record(r, done)
	panic(http.ErrAbortHandler) // the server closes the connection, and logs nothing
}

func dollars(cents int64) string {
	return fmt.Sprintf("$%s.%02d", humanize.Comma(cents/100), cents%100)
}

func reply(w http.ResponseWriter, body any) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, body) // fails only if the gate has hung up
}
