package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	hostToken    = otherToken
	hostedAgent  = `other: {actions: ["*"], sessions: required}`
	unboundAgent = `other: {actions: ["*"]}`
)

// hosted gives the agent other a host, and adds actions that leave marks and rules that read them.
func hosted(w *world) {
	withPolicy("other: {actions: [email.*]}", hostedAgent)(w)
	withSettings(otherToken, otherToken+", rate: 10000")(w)
	withSettings(helperToken, helperToken+", rate: 10000")(w)
	withPolicy("\nactions:\n", `
actions:
  account.read:
    tier: observe
    schema: &note {type: object, required: [customer], properties: {customer: {type: string}, text: {type: string}}}
    resource: customer/{{ args.customer }}
    marks: [private]
    execute: {executor: target}
  web.fetch: {tier: observe, schema: *note, resource: customer/web, marks: [untrusted], execute: caller}
  note.send: {tier: prepare, schema: *note, resource: "customer/{{ id }}", editable: [text], execute: {executor: target}}
  note.post: {tier: prepare, schema: *note, resource: "customer/{{ id }}", execute: caller}
`)(w)
	withPolicy("\nrules:\n", `
rules:
  - {name: own-customer, actions: [account.read, note.*], when: "has(subject.customer) && args.customer != subject.customer", then: deny}
  - {name: private-out, actions: [note.*], when: "'private' in history.marks", then: review}
  - {name: trifecta, actions: [note.*], when: "'private' in history.marks && 'untrusted' in history.marks", then: deny}
`)(w)
}

func about(action, customer, text string) string {
	return fmt.Sprintf(`{"action": %q, "args": {"customer": %q, "text": %q}}`, action, customer, text)
}

func (w *world) opens(request string) client.Session {
	w.Helper()
	return decode[client.Session](w, w.call(hostToken, http.MethodPost, "/v1/sessions", request), http.StatusCreated)
}

func (w *world) opensFor(customer string) client.Session {
	w.Helper()
	return w.opens(fmt.Sprintf(`{"on_behalf_of": "ann@example.com", "subject": {"customer": %q}}`, customer))
}

func (w *world) endsSession(s client.Session) {
	w.Helper()
	if r := w.call(hostToken, http.MethodDelete, "/v1/sessions/"+s.ID, ""); r.status != http.StatusNoContent {
		w.Fatalf("ending the session got %d %s", r.status, r.body)
	}
}

func (w *world) postAs(token, request string, headers ...string) reply {
	return w.call(token, http.MethodPost, "/v1/proposals", request, headers...)
}

func (w *world) getAs(token, path string) reply {
	return w.call(token, http.MethodGet, "/v1/proposals"+path, "")
}

// makes proposes something new, and checks its state. It first waits for one that should run.
func (w *world) makes(token, request string, want client.State, headers ...string) client.Proposal {
	w.Helper()
	p := w.proposal(w.postAs(token, request, headers...), http.StatusCreated)
	if p.State != client.Pending && want == client.Executed {
		p = w.proposal(w.getAs(token, "/"+p.ID+"?wait=5m"), http.StatusOK)
	}
	if p.State != want {
		w.Fatalf("%s is %s, want %s: %s", request, p.State, want, p.Message)
	}
	return p
}

func (w *world) claimAs(token string, p client.Proposal) reply {
	return w.call(token, http.MethodPost, "/v1/proposals/"+p.ID+"/claim", fmt.Sprintf(`{"args": %s}`, p.Args))
}

func (w *world) intentOf(id string) policy.Intent {
	w.Helper()
	p, err := w.records().Proposal(w.Context(), policy.ID(id))
	w.must(err)
	intent, err := p.Thaw()
	w.must(err)
	return intent
}

func TestOnlyAHostOpensSessionsAndItProposesNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		if left := s.ExpiresAt.Sub(w.clock.Now()); left > time.Hour || left < time.Hour-time.Second {
			w.Errorf("the session lasts %s", left)
		}
		w.wantProblem(w.postAs(hostToken, email), http.StatusForbidden, "only in sessions")
		for _, token := range []string{helperToken, s.Token} {
			w.wantProblem(w.call(token, http.MethodPost, "/v1/sessions", "{}"), http.StatusForbidden)
			w.wantProblem(w.call(token, http.MethodDelete, "/v1/sessions/"+s.ID, ""), http.StatusForbidden)
		}
		for request, complaint := range map[string]string{
			`{"expires": "25h"}`:                                      "at most 24h",
			`{"expires": "soon"}`:                                     "at most 24h",
			`{"on_behalf_of": "nobody"}`:                              "names nobody",
			`{"subject": {"customer": 7}}`:                            "must be a string",
			`{"subject": {"customer": null}}`:                         "holds a null",
			`{"subject": ["c1"]}`:                                     "must be an object",
			`{"subject": {"a b": "c"}}`:                               "not a name",
			`{"subject": {"a": "` + strings.Repeat("x", 4096) + `"}}`: "4096 bytes",
		} {
			w.wantProblem(w.call(hostToken, http.MethodPost, "/v1/sessions", request), http.StatusUnprocessableEntity, complaint)
		}
		for _, id := range []string{string(policy.NewSessionID()), "%00"} {
			w.wantProblem(w.call(hostToken, http.MethodDelete, "/v1/sessions/"+id, ""), http.StatusNotFound)
		}
		w.wantText("the description", w.call("", http.MethodGet, "/openapi.json", "").body, "/v1/sessions/{id}", "SessionRequest")

		w.endsSession(s)
		w.endsSession(s)
		for _, event := range []store.Event{store.EventSessionOpened, store.EventSessionEnded} {
			if entry := w.wantAudited(event, 1)[0]; string(entry.Session) != s.ID || entry.Agent != "other" {
				w.Errorf("the entry is %+v", entry)
			}
		}
		if bytes.Contains(w.stored(), []byte(strings.TrimPrefix(s.Token, client.SessionTokenPrefix))) {
			w.Error("the token is stored")
		}
	}, hosted)
}

func TestASessionFixesThePersonAndTheSubject(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s, nobody := w.opensFor("c1"), w.opens("{}")
		w.wantProblem(w.postAs(s.Token, with(email, `"on_behalf_of": "bob"`)), http.StatusUnprocessableEntity, "on_behalf_of is fixed")
		w.wantProblem(w.postAs(nobody.Token, with(email, `"on_behalf_of": "bob"`)), http.StatusUnprocessableEntity, "on_behalf_of is fixed")
		w.wantProblem(w.postAs(s.Token, with(email, `"session": "`+nobody.ID+`"`)), http.StatusUnprocessableEntity, "session is fixed")
		w.wantProblem(w.postAs(s.Token, with(email, `"subject": {"customer": "c2"}`)), http.StatusUnprocessableEntity, "subject")
		w.makes(s.Token, about("account.read", "c2", ""), client.Denied)

		p := w.makes(s.Token, with(email, `"on_behalf_of": "slack:UANN", "session": "`+s.ID+`"`), client.Pending)
		if intent := w.intentOf(p.ID); intent.OnBehalfOf != "ann" || intent.Subject["customer"] != "c1" || p.Session != s.ID {
			w.Errorf("the intent is %+v, in session %q", intent, p.Session)
		}
		w.answered(ann, w.card(support, p.ID), "Approve and send", "someone else")

		w.restart(withPolicy("sessions: required", "sessions: required, acts_for: [bob]"))
		w.wantProblem(w.postAs(s.Token, smallCredit), http.StatusUnprocessableEntity, "for whom this agent acts")
		w.wantProblem(w.postAs(nobody.Token, smallCredit), http.StatusUnprocessableEntity, "open a new session")
		w.wantProblem(w.call(hostToken, http.MethodPost, "/v1/sessions", `{"on_behalf_of": "ann"}`), http.StatusUnprocessableEntity)
	}, hosted)
}

func TestASessionSeesOnlyItsOwnProposals(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, second := w.opensFor("c1"), w.opensFor("c1")
		mine := w.makes(first.Token, email, client.Pending, "Idempotency-Key", "k")
		for _, token := range []string{second.Token, helperToken} {
			w.wantProblem(w.getAs(token, "/"+mine.ID), http.StatusNotFound)
			w.wantProblem(w.getAs(token, "/"+mine.ID+"?wait=1s"), http.StatusNotFound)
			w.wantProblem(w.call(token, http.MethodGet, "/v1/proposals/by-key", "", "Idempotency-Key", "k"), http.StatusNotFound)
			for verb, body := range map[string]string{"withdraw": "", "receipt": "", "claim": `{"args": {}}`, "outcome": `{"state": "failed"}`} {
				w.wantProblem(w.call(token, http.MethodPost, "/v1/proposals/"+mine.ID+"/"+verb, body), http.StatusNotFound)
			}
		}
		w.makes(second.Token, email, client.Pending) // it joins nothing
		w.makes(second.Token, refund(1), client.Pending, "Idempotency-Key", "k")
		w.makes(helperToken, with(email, `"session": "`+first.ID+`"`), client.Pending)
		for _, headers := range [][]string{nil, {"Idempotency-Key", "k"}} {
			if again := w.proposal(w.postAs(first.Token, email, headers...), http.StatusOK); again.ID != mine.ID {
				w.Errorf("its own repeat got %s, want %s", again.ID, mine.ID)
			}
		}
		for token, want := range map[string]int{first.Token: 1, second.Token: 2, hostToken: 3} {
			if page := decode[client.ProposalPage](w, w.getAs(token, ""), http.StatusOK); len(page.Proposals) != want {
				w.Errorf("a list has %d proposals, want %d", len(page.Proposals), want)
			}
		}
		w.proposal(w.call(hostToken, http.MethodPost, "/v1/proposals/"+mine.ID+"/withdraw", ""), http.StatusOK)
	}, hosted)
}

func TestATokenStopsWithItsSession(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		works := func(s client.Session, want int) {
			w.Helper()
			if r := w.call(s.Token, http.MethodGet, "/v1/actions", ""); r.status != want {
				w.Errorf("the token got %d, want %d: %s", r.status, want, r.body)
			}
		}
		ended, brief, long := w.opensFor("c1"), w.opens(`{"expires": "1m"}`), w.opens(`{"expires": "24h"}`)
		p := w.makes(ended.Token, email, client.Pending)
		w.endsSession(ended)
		works(ended, http.StatusUnauthorized)
		works(client.Session{Token: client.SessionTokenPrefix + "guess"}, http.StatusUnauthorized)
		w.approve(bob, w.card(support, p.ID))
		if p = w.proposal(w.getAs(hostToken, "/"+p.ID+"?wait=5m"), http.StatusOK); !p.Ran() {
			w.Errorf("what waited when its session ended is %s", p.State)
		}

		works(brief, http.StatusOK)
		w.clock.Advance(time.Minute)
		works(brief, http.StatusUnauthorized)
		w.sweepsUntil("the expired session is deleted", func() bool {
			row, err := w.records().AgentSession(w.Context(), policy.SessionID(brief.ID))
			return err == nil && row.ID == ""
		})

		w.restart()
		works(long, http.StatusOK)
		w.restart(withPolicy(hostedAgent, unboundAgent))
		works(long, http.StatusUnauthorized)
		w.restart(withPolicy(unboundAgent, hostedAgent))
		works(long, http.StatusUnauthorized)
		works(w.opens(""), http.StatusOK)
		w.wantAudited(store.EventSessionEnded, 2)
	}, hosted)
}

func TestAWaitThatOutlivesItsSessionGetsNoResult(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		w.target.answerWith(func(out http.ResponseWriter, o order) {
			w.target.hang(out, o)
			fmt.Fprint(out, `{"balance": 7}`)
		})
		answer := make(chan reply, 1)
		go func() {
			answer <- w.call(s.Token, http.MethodPost, "/v1/proposals?wait=5m", about("account.read", "c1", ""))
		}()
		w.eventually("the call has left", func() bool { return len(w.target.received()) == 1 })
		w.endsSession(s)
		w.wantProblem(<-answer, http.StatusUnauthorized, "has ended")
		w.target.release()
	}, hosted)
}

func TestAWaitEndsWhenItsSessionExpires(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opens(`{"expires": "10s"}`)
		answer := make(chan reply, 1)
		go func() { answer <- w.call(s.Token, http.MethodPost, "/v1/proposals?wait=5m", email) }()
		w.eventually("it is proposed", func() bool { return strings.Contains(w.getAs(hostToken, "").body, "posted") })
		w.clock.Advance(10 * time.Second)
		w.wantProblem(<-answer, http.StatusUnauthorized, "has ended")
	}, hosted)
}

func TestOnlyReviewersLearnThatAnotherSessionTriedTheSame(t *testing.T) {
	onEachSurface(t, func(w *world) {
		first := w.makes(w.opensFor("c1").Token, email, client.Pending)
		stranger := w.makes(w.opensFor("c2").Token, email, client.Pending)
		s := w.opensFor("c1")
		retry := w.makes(s.Token, email, client.Pending)
		w.reads(retry.ID, "Tried before", first.ID+". Its state was pending")
		if w.reads(stranger.ID).has("Tried before") {
			w.Error("a request about another subject counts as a retry")
		}
		if told := retry.Message + w.getAs(s.Token, "").body; strings.Contains(told, first.ID) {
			w.Errorf("the session is told %s", told)
		}
	}, hosted)
}

func TestADenialDoesNotAdviseWhatCannotHelp(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opens(`{"subject": {"desk": "` + strings.Repeat("x", 2000) + `"}}`)
		lacking := w.makes(s.Token, email, client.Denied)
		w.wantText("the denial", lacking.Message, `subject lacks the key "owner"`, "host", "No change to the request will help")
		huge := w.makes(s.Token, `{"action": "credit.grant", "args": {"amount": 11}}`, client.Denied)
		w.wantText("the denial", huge.Message, "waiting will not help")
		w.wantProblem(w.postAs(s.Token, about("web.fetch", "c1", "")), http.StatusUnprocessableEntity, "subject.desk gives a resource")
	}, hosted, withPolicy("resource: customer/web", `resource: "customer/{{ subject.desk }}"`),
		withPolicy("\nrules:\n", "\nrules:\n  - {name: owned, actions: [email.*], when: subject.owner == '', then: deny}\n"),
		withPolicy("\noverrides:", `
limits:
  - {name: credit, actions: [credit.grant], sum: args.amount, window: 1h, max: 10, over: deny}
overrides:`))
}

func TestASessionEndsOnEveryReplicaAtOnce(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, second *replica) {
		s := w.opensFor("c1")
		w.makes(s.Token, about("account.read", "c1", ""), client.Executed)
		w.use(first)
		w.makes(s.Token, about("note.send", "c1", ""), client.Pending)
		w.endsSession(s)
		w.use(second)
		w.wantProblem(w.getAs(s.Token, ""), http.StatusUnauthorized)
	}, hosted)
}

func TestADatabaseFaultIsNotTheEndOfASession(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), hosted)
	w.start()
	s := w.opensFor("c1")
	w.db.Exec(t, "ALTER TABLE agent_sessions RENAME TO away")
	w.wantProblem(w.getAs(s.Token, ""), http.StatusServiceUnavailable)
	w.wantProblem(w.getAs("some-other-token", ""), http.StatusUnauthorized)
}

func TestARestoreEndsEverySession(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		w.opsGoBackTo(w.opsBackUp(), 0, 0)
		w.wantProblem(w.getAs(s.Token, ""), http.StatusUnauthorized)
	}, hosted)
}

func TestASessionIsToldNothingOfAnother(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, second := w.opensFor("c1"), w.opensFor("c2")
		rejected := w.makes(first.Token, refund(4711), client.Pending)
		w.decide(bob, w.card(support, rejected.ID), "Reject", "too_risky", "Dana is a fraud")
		w.wantText("its own repeat", w.makes(first.Token, refund(4711), client.Denied).Message, "Dana is a fraud")
		same := w.makes(second.Token, refund(4711), client.Denied)
		other := w.makes(second.Token, refund(5), client.Pending)
		for amount := range 2 {
			w.decide(bob, w.card(support, w.makes(first.Token, refund(amount+1), client.Pending).ID), "Reject", "too_risky", "A fraud")
		}
		blocked := w.makes(second.Token, refund(6), client.Denied)

		w.makes(first.Token, `{"action": "credit.grant", "args": {"amount": 77}}`, client.Executed)
		within := w.makes(second.Token, `{"action": "credit.grant", "args": {"amount": 2}}`, client.Executed)
		over := w.makes(second.Token, `{"action": "credit.grant", "args": {"amount": 50}}`, client.Denied)
		reviewed := w.makes(second.Token, `{"action": "credit.grant", "args": {"amount": 15}}`, client.Pending)
		for p, secrets := range map[*client.Proposal][]string{
			&same: {"fraud", rejected.ID}, &other: {"fraud", "4711", rejected.ID}, &blocked: {"fraud"},
			&within: {"79"}, &over: {"79"}, &reviewed: {"79", "94"},
		} {
			told := p.Message
			for _, secret := range secrets {
				if regexp.MustCompile(`\b` + secret + `\b`).MatchString(told) {
					w.Errorf("the second session is told %q: %s", secret, told)
				}
			}
		}
	}, hosted, withPolicy("\noverrides:", `
limits:
  - {name: credit, actions: [credit.grant], sum: args.amount, window: 1h, max: 100, over: deny}
  - {name: unreviewed, actions: [credit.grant], sum: args.amount, window: 1h, max: 90}
overrides:`))
}

func TestTheCardShowsWhatTheHostFixedAndWhatLeftEachMark(t *testing.T) {
	onEachSurface(t, func(w *world) {
		s := w.opens(`{"on_behalf_of": "ann", "subject": {"customer": "c1", "plan": "<!channel> *gold*"}}`)
		read := w.makes(s.Token, about("account.read", "c1", ""), client.Executed)
		p := w.makes(s.Token, about("note.send", "c1", "Hello"), client.Pending)
		card := w.reads(p.ID, "for Ann (the host vouches for this)", "customer is c1", "plan is <!channel> *gold*", "private by account.read, proposal "+read.ID)

		w.edits(bob, card, map[string]string{"arg_0": "Hello again"})
		next := w.proposal(w.getAs(s.Token, "/"+p.ID), http.StatusOK).SupersededBy
		w.reads(next, "customer is c1", "private by account.read")
		w.wantText("the successor", w.getAs(s.Token, "/"+next).body, s.ID)
	}, hosted)
}

func TestAnUndoKeepsTheSubject(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		p := w.makes(s.Token, setRecord("Oak Lane"), client.Pending)
		w.presses(cat, w.reads(p.ID), "Approve and set")
		undo, card := w.asksToUndo(p, w.reads(p.ID, "Executed and verified"))
		w.wantText("the undo's card", card.text, "customer is c1")
		w.wantProblem(w.getAs(s.Token, "/"+undo), http.StatusNotFound)
	}, withRegister, onSlack, hosted)
}

func TestASubjectIsMaskedAndErasedWithItsProposal(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const canary = "canary-5521"
		s := w.opens(`{"subject": {"pin": "` + canary + `", "customer": "c-7788"}}`)
		p := w.makes(s.Token, `{"action": "db.rotate", "args": {"password": "`+canary+`"}}`, client.Pending)
		export := w.trailExport(audit.Selection{}, audit.JSONL)
		if shown := w.card(support, p.ID).Text + export; strings.Contains(shown, canary) || !strings.Contains(export, "c-7788") {
			w.Errorf("the card and the export show:\n%s", shown)
		}
		w.trailWant("the export", w.trailVerifyFile(export), true)

		w.clock.Advance(9 * time.Hour)
		w.proposal(w.getAs(hostToken, "/"+p.ID), http.StatusOK)
		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("no subject is stored", func() bool {
			stored := w.stored()
			return w.erased(p.ID) && !bytes.Contains(stored, []byte("c-7788"))
		})
		w.trailWant("the trail", w.trailVerify(), true)
	}, hosted, keepingADay)
}

func TestTheGoClientAndMCPWorkInASession(t *testing.T) {
	w := mcpWorld(t, hosted)
	host, err := client.New(client.Config{URL: w.url, Token: hostToken, Transport: agentClient.Transport})
	w.must(err)
	s, err := host.OpenSession(w.Context(), client.SessionRequest{Subject: map[string]string{"customer": "c1"}})
	w.must(err)

	tools := w.mcpConnect(s.Token)
	defer tools.Close()
	for customer, isError := range map[string]bool{"c1": false, "c2": true} {
		args := json.RawMessage(`{"customer": "` + customer + `"}`)
		result, err := tools.CallTool(w.Context(), &sdk.CallToolParams{Name: "account.read", Arguments: args})
		w.must(err)
		w.mcpWant(result, isError)
	}

	serverSide, clientSide := sdk.NewInMemoryTransports()
	gate := client.Config{URL: w.url, Token: s.Token, Transport: agentClient.Transport}
	go func() { _ = mcp.Serve(w.Context(), serverSide, gate, mcp.Options{Hold: mcp.DefaultHold}) }()
	stdio, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(w.Context(), clientSide, nil)
	w.must(err)
	defer stdio.Close()
	result, err := stdio.CallTool(w.Context(), &sdk.CallToolParams{Name: "account.read", Arguments: map[string]string{"customer": "c3"}})
	w.must(err)
	w.mcpWant(result, true, "own-customer")

	note := client.Request{Action: "note.send", Args: json.RawMessage(`{"customer": "c1"}`)}
	if p, err := host.WithSession(s).Propose(w.Context(), note, client.Options{}); err != nil || p.State != client.Pending {
		w.Errorf("after a private read, the note is %s: %v", p.State, err)
	}
	w.must(host.EndSession(w.Context(), s.ID))
	if _, err := host.WithSession(s).Actions(w.Context()); err == nil {
		w.Error("the session still works")
	}
}

func (u *upgrade) noProposalHasASession() {
	u.records()
	for _, rows := range []string{"proposals WHERE session_id IS NOT NULL", "agent_sessions", "marks"} {
		if count := u.db.Count(u, "SELECT count(*) FROM "+rows); count != 0 {
			u.Errorf("there are %d %s", count, rows)
		}
	}
}

func (u *upgrade) nothingIsSharedOrGranted() {
	u.records()
	for _, table := range []string{"batches", "shared_cards", "grants"} {
		if count := u.db.Count(u, "SELECT count(*) FROM "+table); count != 0 {
			u.Errorf("there are %d %s", count, table)
		}
	}
}
