package e2e

import (
	"net/http"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestAMarkIsLeftBeforeTheResultAndOnlyOnItsSession(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s, clean := w.opensFor("c1"), w.opensFor("c1")
		w.makes(s.Token, about("account.read", "c2", ""), client.Denied)
		w.makes(s.Token, about("note.post", "c1", "after a denied read"), client.Approved)

		w.target.answerWith(w.target.hang)
		w.makes(s.Token, about("account.read", "c1", ""), client.Approved)
		w.eventually("the call has left", func() bool { return len(w.target.received()) == 1 })
		w.makes(s.Token, about("note.post", "c1", "during the read"), client.Pending)
		w.makes(clean.Token, about("note.post", "c1", "in another session"), client.Approved)
		w.makes(helperToken, with(about("note.post", "c1", ""), `"session": "`+s.ID+`"`), client.Approved)
	}, hosted)
}

func TestMarksAreReadAgainAtTheReservation(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		first := w.makes(s.Token, about("note.post", "c1", "first"), client.Approved)
		second := w.makes(s.Token, about("note.post", "c1", "second"), client.Approved)
		w.makes(s.Token, about("account.read", "c1", ""), client.Executed)
		w.wantProblem(w.claimAs(s.Token, first), http.StatusConflict, "more review")

		fetch := w.makes(s.Token, about("web.fetch", "c1", ""), client.Approved)
		w.proposal(w.claimAs(s.Token, fetch), http.StatusOK)
		source := "untrusted was left by web.fetch, proposal " + fetch.ID
		w.wantProblem(w.claimAs(s.Token, second), http.StatusConflict, "revoked", "trifecta", source)
		w.wantText("its page", w.pageText("bob", "/proposals/"+second.ID), source)
	}, hosted)
}

func TestRenamingAMarkClearsNobody(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		for _, text := range []string{"first", "second"} { // these must not crowd out the call of another action
			w.proposal(w.claimAs(s.Token, w.makes(s.Token, about("web.fetch", "c1", text), client.Approved)), http.StatusOK)
		}
		w.makes(s.Token, about("account.read", "c1", ""), client.Executed)
		w.restart(withPolicy("marks: [private]\n", "marks: [pii]\n"),
			withPolicy(`"'private' in history.marks"`, `"'pii' in history.marks"`))
		w.makes(s.Token, about("note.post", "c1", ""), client.Pending)
	}, hosted, withPolicy("marks: [untrusted]", "marks: [private]"), withPolicy("'untrusted' in history.marks", "false"))
}

func TestMarksOutlastTheirSessionWhileAProposalWaits(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		p := w.makes(s.Token, about("note.post", "c1", ""), client.Approved)
		w.makes(s.Token, about("account.read", "c1", ""), client.Executed)
		prune := func() int {
			w.must(w.records().PruneAgentSessions(w.Context(), w.clock.Now()))
			w.must(w.records().Prune(w.Context(), time.Time{}))
			marks, err := w.records().Marks(w.Context(), store.MarkHolder(s.ID))
			w.must(err)
			return len(marks.Left)
		}
		w.clock.Advance(2 * time.Hour)
		prune()
		w.wantProblem(w.claimAs(hostToken, p), http.StatusConflict, "more review")
		w.proposal(w.call(hostToken, http.MethodPost, "/v1/proposals/"+p.ID+"/withdraw", ""), http.StatusOK)
		if left := prune(); left != 0 {
			w.Errorf("%d marks are kept for a session that is gone", left)
		}
	}, hosted)
}

func TestACallIsNotHeldBackByItsOwnMark(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		s := w.opensFor("c1")
		w.target.setBusy(true)
		p := w.makes(s.Token, about("account.read", "c1", "first"), client.Approved)
		w.eventually("it is turned away", func() bool { return w.target.turnedAway() > 0 })
		w.target.setBusy(false)
		w.inTime("it has run", func() bool { return w.proposal(w.getAs(s.Token, "/"+p.ID), http.StatusOK).Ran() })
		w.makes(s.Token, about("account.read", "c1", "second"), client.Denied)
	}, hosted, withPolicy("\nrules:\n", "\nrules:\n  - {name: once, actions: [account.read], when: size(history.marks) > 0, then: deny}\n"))
}

func TestFetchingAnOldResultRenewsAnAgentsMark(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		request := about("account.read", "c1", "")
		key := []string{"Idempotency-Key", "k"}
		read := w.makes(helperToken, request, client.Executed, key...)
		for name, fetch := range map[string]func() reply{
			"get":    func() reply { return w.getAs(helperToken, "/"+read.ID) },
			"wait":   func() reply { return w.getAs(helperToken, "/"+read.ID+"?wait=1m") },
			"list":   func() reply { return w.getAs(helperToken, "") },
			"repeat": func() reply { return w.post(request, key...) },
			"by key": func() reply { return w.call(helperToken, http.MethodGet, "/v1/proposals/by-key", "", key...) },
			"receipt": func() reply {
				return w.call(helperToken, http.MethodPost, "/v1/proposals/"+read.ID+"/receipt", "")
			},
		} {
			w.clock.Advance(24*time.Hour - time.Minute)
			w.makes(helperToken, with(about("note.post", "c1", "late "+name), `"session": "`+name+`"`), client.Pending)
			w.clock.Advance(time.Minute)
			w.makes(helperToken, about("note.post", "c1", "before "+name), client.Approved)
			w.wantText(name, fetch().body, `"ok"`)
			w.makes(helperToken, about("note.post", "c1", "after "+name), client.Pending)
		}
	}, hosted)
}

func TestALateCallbackRenewsAnAgentsMark(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), hosted)
	w.start()
	r := w.withReceiver()
	r.answer(http.StatusServiceUnavailable)
	w.propose(about("account.read", "c1", ""))
	w.eventually("a callback has failed", func() bool { return len(r.seen()) > 0 })
	w.stopAll()
	w.clock.Advance(25 * time.Hour)
	r.answer(http.StatusOK)
	w.start()
	w.inTime("the callback is taken", r.took(client.Executed))
	w.makes(helperToken, about("note.post", "c1", ""), client.Pending)
}

func TestASessionsResultMarksTheAgentOnceSessionsAreNotRequired(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		read := w.makes(w.opensFor("c1").Token, about("account.read", "c1", ""), client.Executed)
		w.restart(withPolicy(hostedAgent, unboundAgent))
		w.makes(hostToken, about("note.post", "c1", "before"), client.Approved)
		w.getAs(hostToken, "/"+read.ID)
		w.makes(hostToken, about("note.post", "c1", "after"), client.Pending)
	}, hosted)
}

// Claims that come together pass their preflights before any is reserved, so only the lock can order them.
func TestAMarkThatIsLeftWhileAProposalIsJudgedCounts(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for range 5 {
			s := w.opensFor("c1")
			var approved []client.Proposal
			for i := range 8 {
				approved = append(approved, w.makes(s.Token, about("web.fetch", "c1", strconv.Itoa(i)), client.Approved))
			}
			var claims sync.WaitGroup
			var granted atomic.Int32
			for _, p := range approved {
				claims.Go(func() {
					if w.claimAs(s.Token, p).status == http.StatusOK {
						granted.Add(1)
					}
				})
			}
			claims.Wait()
			if granted.Load() != 1 {
				w.Fatalf("%d claims were granted, and the first left a mark that denies the rest", granted.Load())
			}
		}
	}, hosted, withPolicy("\nrules:\n", "\nrules:\n  - {name: once, actions: [web.fetch], when: variables.marked, then: deny}\n"),
		withPolicy("\nowners:", "\nvariables: {marked: size(history.marks) > 0}\nowners:"),
		withPolicy("marks: [untrusted],", "marks: [untrusted], summary: '{{ variables.text }}', variables: {text: args.text},"))
}
