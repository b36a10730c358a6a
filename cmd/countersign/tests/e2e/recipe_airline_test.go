package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store"
)

const airlineCancellation = `{"action": "cancel_reservation", "args": {"reservation_id": "KITE42"}}`

func TestAirlineRecipeDeniesTheRecordedBreachesAndNothingElse(t *testing.T) {
	recordings := airlineRecordings(t)
	onRecipe(t, "airline", newAirlineAPI, func(w *world, airline *airlineAPI) {
		proposals := make([]client.Proposal, len(recordings))
		for i, r := range recordings {
			airline.serve(r.Target)
			request := fmt.Sprintf(`{"action": %q, "args": %s}`, r.Tool, r.Args)
			// Some calls were recorded more than once, and the key keeps them from joining.
			proposals[i] = w.propose(request, "Idempotency-Key", fmt.Sprint("line-", i+1))
		}

		broken := w.airlineRulesBroken()
		counts := map[client.State]int{}
		for i, p := range proposals {
			counts[p.State]++
			want := slices.Sorted(slices.Values(recordings[i].Breaks))
			if got := broken[p.ID]; !slices.Equal(got, want) {
				w.Errorf("line %d breaks %q, and is denied for %q: %s", i+1, want, got, p.Message)
			}
		}
		w.recipeWant("the verdicts", counts, map[client.State]int{client.Denied: 24, client.Pending: 73})
	})
}

func TestAirlineRecipeCancelsOnceASupervisorApproves(t *testing.T) {
	onRecipe(t, "airline", newAirlineAPI, func(w *world, airline *airlineAPI) {
		p, card := w.ask(recipeChannel, airlineCancellation)
		w.wantText("the card", card.Text, "KITE42 and refund $290.10", "2031-03-09T08:00:00Z", "OSL to LIS (available)")
		w.approve(recipeMaya, card)
		w.ends(p.ID, client.Executed)
		airline.wantCalls(w, `cancel_reservation {"reservation_id":"KITE42"}`)
	})
}

func TestAirlineRecipeRevokesACancellationOnceTheFlightTakesOff(t *testing.T) {
	onRecipe(t, "airline", newAirlineAPI, func(w *world, airline *airlineAPI) {
		p, card := w.ask(recipeChannel, airlineCancellation)
		airline.set("/flights/ZZ101/2031-03-10", airlineFlight("flying"))
		w.approve(recipeMaya, card)
		w.wantText("the message", w.ends(p.ID, client.Revoked).Message, "ZZ101 on 2031-03-10 (flying)")
		airline.wantCalls(w)
	})
}

// The recipe warns of this, and says what to change.
func TestAirlineRecipeNeedsTheGatesTimeIfTheAirlinesClockRuns(t *testing.T) {
	onRecipe(t, "airline", newAirlineAPI, func(w *world, airline *airlineAPI) {
		p, card := w.ask(recipeChannel, airlineCancellation)
		airline.set("/clock", recipeObject{"now": "2031-03-09T12:00:01Z"})
		w.approve(recipeMaya, card)
		w.ends(p.ID, client.Superseded)
		airline.wantCalls(w)

		w.restart(
			withPolicy("time: timestamp(facts.clock.now)", "time: now"),
			withPolicy("      clock: {executor: airline, path: /clock, keep: [now]}\n", ""),
		)
		airline.set("/reservations/KITE43", airlineReservation(w.clock.Now().Add(-23*time.Hour)))
		p, card = w.ask(recipeChannel, strings.Replace(airlineCancellation, "KITE42", "KITE43", 1))
		w.clock.Advance(time.Second)
		w.approve(recipeMaya, card)
		w.ends(p.ID, client.Executed)
	})
}

// airlineRulesBroken gives the airline's rules for which each proposal was denied, sorted.
// They are the part before the dot in the names of the policy's rules.
func (w *world) airlineRulesBroken() map[string][]string {
	broken := map[string][]string{}
	for entry, err := range w.records().Audit(w.Context()) {
		w.must(err)
		if entry.State != store.Denied {
			continue
		}
		var rules []string
		for _, code := range entry.Codes {
			if rule, _, ok := strings.Cut(code, "."); ok {
				rules = append(rules, strings.TrimPrefix(rule, "rule:"))
			}
		}
		slices.Sort(rules)
		broken[string(entry.Proposal)] = slices.Compact(rules)
	}
	return broken
}

// airlineRecording is a call that an agent made, with what the booking system held at that moment.
type airlineRecording struct {
	Tool   string
	Args   json.RawMessage
	Target recipeObject // by path
	Breaks []string
}

func airlineRecordings(t *testing.T) []airlineRecording {
	t.Helper()
	data := os.Getenv("COUNTERSIGN_TEST_DATA")
	if data == "" {
		t.Skip("COUNTERSIGN_TEST_DATA is not set; it names a folder with airline/writes.jsonl")
	}
	text, err := os.ReadFile(filepath.Join(data, "airline", "writes.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	var recordings []airlineRecording
	for line := range bytes.Lines(text) {
		var r airlineRecording
		if err := json.Unmarshal(line, &r); err != nil {
			t.Fatal(err)
		}
		recordings = append(recordings, r)
	}
	return recordings
}

// airlineAPI stands in for the booking system. It checks no rule, so that only the policy stands in the way.
type airlineAPI struct {
	recipeService
	replies recipeObject // by path
	calls   []string
}

// newAirlineAPI starts with one reservation, which was booked four hours ago.
func newAirlineAPI() *airlineAPI {
	a := &airlineAPI{replies: recipeObject{
		"/clock":                    recipeObject{"now": "2031-03-09T12:00:00Z"},
		"/reservations/KITE42":      airlineReservation(time.Date(2031, 3, 9, 8, 0, 0, 0, time.UTC)),
		"/flights/ZZ101/2031-03-10": airlineFlight("available"),
	}}
	a.refuseKey = func(*http.Request) (int, any) { return http.StatusUnauthorized, recipeObject{} }
	a.route("GET /", a.read)
	a.route("POST /tools/{tool}", a.callTool)
	return a
}

func airlineReservation(bookedAt time.Time) recipeObject {
	return recipeObject{
		"user_id": "ines_varga_12", "cabin": "economy", "insurance": "no",
		"created_at":      bookedAt.UTC().Format(time.RFC3339),
		"flights":         []recipeObject{{"flight_number": "ZZ101", "date": "2031-03-10"}},
		"payment_history": []recipeObject{{"amount": 310}, {"amount": -19.9}},
	}
}

func airlineFlight(status string) recipeObject {
	return recipeObject{"origin": "OSL", "destination": "LIS", "status": status}
}

func (a *airlineAPI) read(r *http.Request) (int, any) {
	if body, ok := a.replies[r.URL.Path]; ok {
		return http.StatusOK, body
	}
	return http.StatusNotFound, recipeObject{}
}

func (a *airlineAPI) callTool(r *http.Request) (int, any) {
	var args json.RawMessage
	if !recipeDecode(r, &args) {
		return http.StatusBadRequest, recipeObject{}
	}
	a.calls = append(a.calls, r.PathValue("tool")+" "+string(args))
	return http.StatusOK, recipeObject{}
}

func (a *airlineAPI) serve(replies recipeObject) { a.locked(func() { a.replies = replies }) }

func (a *airlineAPI) set(path string, body recipeObject) { a.locked(func() { a.replies[path] = body }) }

func (a *airlineAPI) wantCalls(w *world, want ...string) {
	w.Helper()
	a.locked(func() { w.recipeWant("the calls", a.calls, want) })
}
