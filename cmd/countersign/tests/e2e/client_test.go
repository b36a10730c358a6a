package e2e

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
)

func (w *world) goClient() *client.Client {
	c, err := client.New(client.Config{URL: w.url, Token: helperToken, Transport: agentClient.Transport})
	w.must(err)
	return c
}

func TestTheGoClientProposesWaitsClaimsAndReports(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		gate, ctx := w.goClient(), w.Context()
		request := client.Request{Action: "email.send", Args: []byte(`{"to": ["dana@example.com"], "subject": "<Größe>", "body": "x"}`)}
		p, err := gate.Propose(ctx, request, client.Options{Key: `Größe "1"`})
		w.must(err)
		w.approve(ann, w.card(support, p.ID))
		if p, err = gate.Wait(ctx, p); err != nil || !p.Claimable {
			w.Fatalf("got %+v, %v", p, err)
		}
		_, err = gate.Claim(ctx, p.ID, request.Args)
		w.must(err)
		_, err = gate.Claim(ctx, p.ID, request.Args)
		if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Status != http.StatusConflict {
			w.Errorf("the second claim got %v", err)
		}
		_, err = gate.Report(ctx, p.ID, client.Outcome{State: client.Executed})
		w.must(err)
		if again, err := gate.Propose(ctx, request, client.Options{Key: `Größe "1"`}); err != nil || again.ID != p.ID || !again.Ran() {
			w.Errorf("the repeat got %+v, %v", again, err)
		}
	}, byTheCaller)
}

func TestRepeatsJoinAProposalUntilItsOutcomeIsReceived(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		gate := w.goClient()
		propose := func(action, args string) client.Proposal {
			p, err := gate.Propose(w.Context(), client.Request{Action: action, Args: []byte(args)}, client.Options{UntilReceived: true})
			w.must(err)
			return p
		}
		refund := func() client.Proposal { return propose("orders.refund", `{"order": "A-1", "amount": 5}`) }
		lookup := func() client.Proposal { return propose("orders.lookup", `{"order": "A-1"}`) }

		write, read := refund(), lookup()
		if _, err := gate.Receive(w.Context(), write.ID); err == nil {
			w.Error("a pending proposal took a receipt")
		}
		w.approve(ann, w.card(support, write.ID))
		w.ends(write.ID, client.Executed)
		if w.ends(read.ID, client.Executed); lookup().ID != read.ID {
			w.Error("a read that nobody had received was made again")
		}

		w.clock.Advance(24 * time.Hour)
		if refund().ID != write.ID || lookup().ID == read.ID {
			w.Error("a day later, the write must still be joined, and the read must be fresh")
		}
		_, err := gate.Receive(w.Context(), write.ID)
		w.must(err)
		if next := refund(); next.ID == write.ID || next.State != client.Pending {
			w.Errorf("after the receipt, the same request got %+v", next)
		}
	})
}

func TestEachMessageSaysWhetherItRanAndWhatToDo(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		says := func(p client.Proposal, parts ...string) {
			w.wantText("the message when "+string(p.State), p.Message, parts...)
		}
		says(w.propose(`{"action": "keys.export", "args": {}}`), "nothing ran", "prohibited", "No change to the request will help")
		says(w.propose(`{"action": "email.sned", "args": {}}`), "nothing ran", "no action named", "Change the request")

		p, card := w.ask(support, email)
		says(p, "has not run", "Wait for it")
		w.decide(ann, card, "Reject", "not_needed", "Call her instead")
		says(w.get(p.ID), "Nothing ran", "Call her instead", "Do not send it again unchanged")
		says(w.propose(email), "nothing ran", "Call her instead", "change the request, or stop")

		p = w.propose(deploy)
		w.clock.Advance(time.Hour)
		says(w.get(p.ID), "expired", "Nothing ran", "only if it is still needed")
	})
}

func TestAWaitThatLosesTheStoreStillNamesTheProposal(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		answer := make(chan reply, 1)
		go func() { answer <- w.call(helperToken, http.MethodPost, "/v1/proposals?wait=2s", email) }()
		w.eventually("the card is posted", func() bool { return len(w.slack.Messages(support)) == 1 })
		id := decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals", ""), http.StatusOK).Proposals[0].ID
		w.db.Exec(w, "ALTER TABLE proposals RENAME TO away")
		w.inTime("the agent is answered", func() bool { return len(answer) > 0 })
		w.wantProblem(<-answer, http.StatusServiceUnavailable, id, "go on waiting")
	})
}
