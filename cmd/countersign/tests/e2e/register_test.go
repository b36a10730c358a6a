package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const registerKey = "key-of-the-register"

const registerActions = `actions:
  record.set:
    tier: change
    reversibility: reversible
    schema: &record
      type: object
      required: [name, value]
      properties: {name: {type: string}, value: {type: string}}
    resource: customer/{{ args.name }}
    summary: Set the record of {{ args.name }}
    button: Approve and set
    facts:
      record: {executor: register, path: "/records/{{ args.name }}", keep: [value, version, consent]}
    diff: {before: facts.record.value, after: args.value}
    execute:
      executor: register
      method: PUT
      path: /records/{{ args.name }}
      json: {value: args.value}
      returns: '{"version": result.version}'
    verify:
      path: /records/{{ args.name }}
      pending: response.body.value == "saving"
      absent: response.body.version == facts.record.version
      matches: response.body.value == args.value
      within: 5s
    undo:
      action: record.set
      args: {name: args.name, value: facts.record.value}
      unchanged: current.record.version == result.version

  record.append:
    tier: change
    schema: *record
    resource: customer/{{ args.name }}
    execute: {executor: register, method: PUT, path: "/records/{{ args.name }}", json: {value: args.value}, idempotent: true}
`

const consentRule = `rules:
  - {name: consent, actions: [record.set], when: "!facts.record.consent", then: deny, message: There is no consent.}
`

func setRecord(value string) string {
	return fmt.Sprintf(`{"action": "record.set", "args": {"name": "dana", "value": %q}}`, value)
}

// register is a REST target that holds one record.
type register struct {
	*httptest.Server

	mu sync.Mutex
	registerState
}

type registerState struct {
	record     record
	unreadable bool
	// onWrite, if set, takes the place of an honest write. It returns the reply's status, or dropped.
	onWrite func(r *record, value string) int
	writes  []write
	reads   int
}

type record struct {
	Value   string `json:"value"`
	Version int    `json:"version"`
	Consent bool   `json:"consent"`
	Private string `json:"private"`
}

type write struct{ path, value, key, credential string }

const dropped = 0

func (r *record) set(value string) { r.Value, r.Version = value, r.Version+1 }

func actAndDrop(r *record, value string) int {
	r.set(value)
	return dropped
}

// withRegister adds the register, and the actions that reach it.
func withRegister(w *world) {
	reg := &register{registerState: registerState{record: record{"Elm Street", 1, true, "not for cards"}}}
	reg.Server = httptest.NewServer(reg)
	w.Cleanup(reg.Close)
	w.register = reg
	w.settings += fmt.Sprintf("  register: {url: %q, headers: {X-Key: %s}}\n", reg.URL, registerKey)
	withPolicy("\nactions:\n", "\n"+registerActions+"\n")(w)
	withPolicy("\nrules:\n", "\n"+consentRule)(w)
}

func onTheRegister(t *testing.T, story func(*world), options ...option) {
	onEachDatabase(t, story, append([]option{withRegister}, options...)...)
}

func (reg *register) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	var body record
	status := http.StatusOK
	if r.Method == http.MethodGet {
		if reg.reads++; reg.unreadable {
			status = http.StatusServiceUnavailable
		}
	} else if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		status = http.StatusBadRequest
	} else {
		status = reg.take(write{r.RequestURI, body.Value, r.Header.Get("Idempotency-Key"), r.Header.Get("X-Key")})
	}
	if status == dropped {
		panic(http.ErrAbortHandler)
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(reg.record)
}

func (reg *register) take(call write) int {
	if reg.writes = append(reg.writes, call); reg.onWrite != nil {
		return reg.onWrite(&reg.record, call.value)
	}
	reg.record.set(call.value)
	return http.StatusOK
}

func (reg *register) change(do func(*registerState)) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	do(&reg.registerState)
}

func (reg *register) writeWith(onWrite func(r *record, value string) int) {
	reg.change(func(s *registerState) { s.onWrite = onWrite })
}

func (reg *register) now() (state registerState) {
	reg.change(func(s *registerState) { state, state.writes = *s, slices.Clone(s.writes) })
	return state
}

// approved proposes, and has Ann approve.
func (w *world) approved(request string) client.Proposal {
	w.Helper()
	p, card := w.ask(support, request)
	w.approve(ann, card)
	return p
}

// wantWrites lets the server finish whatever it has begun, and then checks the values that the register was sent.
func (w *world) wantWrites(values ...string) []write {
	w.Helper()
	w.stopAll()
	writes := w.register.now().writes
	if !slices.Equal(mapped(writes, func(call write) string { return call.value }), values) {
		w.Fatalf("the register was sent %+v, want %q", writes, values)
	}
	return writes
}
