package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const allowButton = "Allow up to 4 for 1h"

var withGrants = withPolicy("\nrules:", `
grants:
  - name: replies
    label: Send replies to {{ args.to }}
    actions: [email.send]
    when: size(args.body) < 50
    per: [args.to]
    for: 1h
    max: 4
  - {name: deploys, label: Deploy, actions: [deploy.release], for: 1h, max: 4}
rules:`)

// claimedReplies keeps a covered reply from leaving until the test claims it.
var claimedReplies = withPolicy(
	"editable: [subject, body, to]\n    execute: {executor: target}", "editable: [subject, body, to]\n    execute: caller")

func replyArgs(n int) string {
	return fmt.Sprintf(`{"to": ["dana@example.com"], "subject": "Re", "body": "Reply %d"}`, n)
}

func replyNumber(n int) string { return `{"action": "email.send", "args": ` + replyArgs(n) + `}` }

func longReply() string {
	return strings.Replace(replyNumber(0), "Reply", strings.Repeat("Long ", 20), 1)
}

func (w *world) allows(who string, card slacktest.Message) {
	w.Helper()
	w.must(w.slack.Press(who, card, allowButton).Err)
	w.must(w.slack.Submit(w.slack.WaitModal(who), map[string]string{"comment": ""}).Err)
}

// opensGrant has someone press Allow on a new proposal, and returns the grant's id.
func (w *world) opensGrant(who, channel, request string) string {
	w.Helper()
	p, card := w.ask(channel, request)
	w.allows(who, card)
	w.eventually("it is approved", func() bool { return w.get(p.ID).State != client.Pending })
	opened := w.audited(store.EventGrantOpened)
	return string(opened[len(opened)-1].Grant)
}

// wantGrant proposes, and checks which grant covers that. With none, it must wait for review.
func (w *world) wantGrant(request, grant string) client.Proposal {
	w.Helper()
	p := w.propose(request)
	if p.Grant != grant || (p.State == client.Pending) != (grant == "") {
		w.Fatalf("it is %s under the grant %q, want the grant %q: %s", p.State, p.Grant, grant, p.Message)
	}
	return p
}

func (w *world) wantBackInReview(id string) {
	w.Helper()
	w.wantState(w.wantState(id, client.Superseded).SupersededBy, client.Pending)
}

func TestAGrantCoversMoreOfTheSameUpToItsMax(t *testing.T) {
	onEachSurface(t, func(w *world) {
		first, card := w.shows(replyNumber(0))
		if want := []string{"Approve and send", allowButton, "Reject", "Edit"}; !slices.Equal(card.buttons, want) {
			w.Fatalf("the buttons are %q", card.buttons)
		}
		w.pressesAsAStranger(onlooker, card, allowButton, "Only members of support")
		w.presses(ann, card, allowButton)
		if problem := w.surface.submit(ann, map[string]string{"comment": ""}); problem != "" {
			w.Fatal(problem)
		}
		w.ends(first.ID, client.Executed)
		grant := string(w.wantAudited(store.EventGrantOpened, 1)[0].Grant)
		w.reads(first.ID, "opened grant", grant)

		second := w.wantGrant(replyNumber(1), grant)
		w.wantText("the message", second.Message, "Allowed by Ann under grant "+grant)
		w.types(bob, "grants", grant, "Send replies to dana@example.com", "2 of 4 used", "Ann opened it")
		w.types(fay, "grants", "No grant is open")
		for _, p := range []client.Proposal{second, w.wantGrant(replyNumber(2), grant), w.wantGrant(replyNumber(3), grant)} {
			w.ends(p.ID, client.Executed)
		}
		w.wantGrant(replyNumber(4), "")
		w.types(bob, "grants", "No grant is open")
		w.wantEffects(4)
		if entries := w.wantAudit(second.ID, "proposed:grant:replies", "reserved", "answered"); string(entries[0].Grant) != grant {
			w.Errorf("the entry is %+v", entries[0])
		}
		w.trailWant("the trail", w.trailVerify(), true)
	}, withGrants)
}

func TestAGrantStatesItsBoundsAndKeepsToThem(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		_, card := w.ask(support, replyNumber(9))
		w.must(w.slack.Press(bob, card, allowButton).Err)
		form := w.slack.WaitModal(bob).Text
		w.wantText("the form", form, "Send replies to dana@example.com", "up to 3 more calls of email.send in the next 1h",
			"Must stay the same: args.to", "chooses freely: subject, body", "size(args.body) < 50")

		grant := w.opensGrant(ann, support, replyNumber(0))
		w.wantGrant(strings.Replace(replyNumber(1), "dana", "eve", 1), "")
		w.wantGrant(with(replyNumber(2), `"on_behalf_of": "bob"`), "")
		w.makes(otherToken, replyNumber(3), client.Pending)
		if long := w.card(support, w.wantGrant(longReply(), "").ID); slices.Contains(long.Buttons, allowButton) {
			w.Error("a card that no grant would cover offers one")
		}

		w.restart()
		covered := w.ends(w.wantGrant(replyNumber(4), grant).ID, client.Executed)
		w.wantText("the queue", w.pageText("ann", "/"), "Open grants", "2 of 4 used", "Revoke grant "+grant)
		w.wantText("the timeline", w.pageText("ann", "/proposals/"+covered.ID+"/timeline"), grant, "Ann opened the grant replies")
		w.pageLacks("fay", "/", grant)
		w.wantText("the export", w.trailExport(audit.Selection{}, audit.JSONL), `"grant":{"id":"`+grant)

		w.clock.Advance(time.Hour)
		w.wantGrant(replyNumber(5), "")
	}, withGrants)
}

func TestAGrantThatIsEndedEarlyRecallsItsCalls(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(w *world, grant string){
		"revoked": func(w *world, grant string) {
			w.command(fay, "revoke "+grant, "There is no proposal")
			w.command(sam, "revoke "+grant, "Only members of support")
			w.command(bob, "revoke "+grant, "The grant is revoked")
			w.command(bob, "revoke "+grant, "already ended")
		},
		"rejection": func(w *world, _ string) {
			w.rejected(longReply())
			w.command(ann, "clear email.send customer/dana@example.com")
		},
		"revoked call": func(w *world, grant string) {
			w.command(bob, "revoke "+w.wantGrant(replyNumber(7), grant).ID, "It is revoked")
			w.command(ann, "clear email.send customer/dana@example.com")
		},
		"policy taken back": func(w *world, _ string) {
			w.save(w.replica, withPolicy("< 50", "< 60"))
			w.hangUp()
			w.save(w.replica, withPolicy("< 60", "< 50"))
			w.hangUp()
		},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				grant := w.opensGrant(ann, support, replyNumber(0))
				claimed := w.wantGrant(replyNumber(1), grant)
				waiting := w.wantGrant(replyNumber(2), grant)
				end(w, grant)
				w.wantAudited(store.EventGrantEnded, 1)

				w.wantProblem(w.claim(claimed.ID, replyArgs(1)), http.StatusConflict)
				w.wantBackInReview(claimed.ID)
				w.wantGrant(replyNumber(3), "")
				w.sweepsUntil("the other is recalled", func() bool { return w.get(waiting.ID).Done })
				w.wantBackInReview(waiting.ID)
			}, withGrants, claimedReplies)
		})
	}
}

func TestAGrantThatRunsOutRecallsNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		grant := w.opensGrant(ann, support, replyNumber(0))
		covered := w.wantGrant(replyNumber(1), grant)
		w.clock.Advance(3 * time.Hour)
		w.opensGrant(bob, support, replyNumber(2))
		w.proposal(w.claim(covered.ID, replyArgs(1)), http.StatusOK)
		w.sweepsUntil("the old grant is deleted", func() bool {
			kept, err := w.records().Grants(w.Context())
			return err == nil && len(kept) == 1
		})
	}, withGrants, claimedReplies)
}

func TestAGrantLastsOnlyWhileItsGiverCouldApprove(t *testing.T) {
	release := func(n int) string { return strings.Replace(deploy, "4.2.0", fmt.Sprint(n), 1) }
	onEachDatabase(t, func(w *world) {
		grant := w.opensGrant(pat, oncall, release(0))
		covered := w.wantGrant(release(1), grant)
		w.slack.SetGroup("SONCALL", quinn)
		w.clock.Advance(5 * time.Minute)
		w.wantProblem(w.claim(covered.ID, `{"version": "1"}`), http.StatusConflict, "no longer covers it")
		w.wantBackInReview(covered.ID)
		w.card(oncall, w.get(covered.ID).SupersededBy, grant+" had allowed and no longer covers")
		w.wantGrant(release(2), "")

		w.slack.SetGroup("SONCALL", pat, quinn)
		w.clock.Advance(5 * time.Minute)
		w.wantGrant(release(3), "")
		w.wantAudited(store.EventGrantEnded, 1)
	}, withGrants, withPolicy("Approve and deploy\n    execute: {executor: target}", "Approve and deploy\n    execute: caller"))
}

func TestProposalsAtOnceNeverPassAGrantsMax(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		replicas := []*replica{w.replica}
		if w.db.IsPostgres() {
			replicas = append(replicas, w.start())
		}
		grant := w.opensGrant(ann, support, replyNumber(0))
		replies := make([]reply, 12)
		var agents sync.WaitGroup
		for i := range replies {
			via := &world{replica: replicas[i%len(replicas)]}
			agents.Go(func() { replies[i] = via.post(replyNumber(i + 1)) })
		}
		agents.Wait()
		covered := 0
		for _, r := range replies {
			if w.proposal(r, http.StatusCreated).Grant == grant {
				covered++
			}
		}
		if covered != 3 {
			w.Errorf("the grant covered %d more, want 3", covered)
		}
	}, withGrants)
}

func TestABatchCannotPassAGrantsMaxAndAPlanGetsNone(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		grant := w.opensGrant(ann, support, replyNumber(0))
		grantsOf := func(from, count int, inOrder bool) (grants []string) {
			var items []string
			for i := range count {
				items = append(items, replyNumber(from+i))
			}
			body := fmt.Sprintf(`{"in_order": %t, "items": [%s]}`, inOrder, strings.Join(items, ","))
			for _, p := range decode[client.Batch](w, w.call(helperToken, http.MethodPost, "/v1/batches", body), http.StatusCreated).Proposals {
				grants = append(grants, p.Grant)
			}
			return grants
		}
		if got := grantsOf(1, 2, true); !slices.Equal(got, []string{"", ""}) {
			w.Errorf("the steps have the grants %q", got)
		}
		if got := grantsOf(10, 6, false); !slices.Equal(got, []string{grant, grant, grant, "", "", ""}) {
			w.Errorf("the items have the grants %q", got)
		}
	}, withGrants)
}

func TestANewMarkTakesAProposalOutOfAGrantsScope(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		grant := w.opensGrant(ann, support, replyNumber(0))
		covered := w.wantGrant(replyNumber(1), grant)
		w.ends(w.propose(`{"action": "orders.lookup", "args": {"order": "A-1"}}`).ID, client.Executed)
		w.wantGrant(replyNumber(2), "")
		w.wantProblem(w.claim(covered.ID, replyArgs(1)), http.StatusConflict)
		w.wantBackInReview(covered.ID)
	}, withGrants, claimedReplies, withPolicy("tier: observe", "tier: observe\n    marks: [private]"))
}

func TestADeputyOpensNoGrant(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, replyNumber(0))
		w.must(w.slack.Press(ann, card, "Escalate").Err)
		w.answered(fay, w.card(finance, p.ID), allowButton, "Only members of support can open this grant")
	}, withGrants, withPolicy(`channel: "slack:CSUPPORT"`, `channel: "slack:CSUPPORT", escalate_to: finance`))
}

func TestOversightSamplesWhatAGrantCovers(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		covered := w.wantGrant(replyNumber(1), w.opensGrant(ann, support, replyNumber(0)))
		w.ends(covered.ID, client.Executed)
		w.command(ann, "close "+covered.ID+" Fine", "You took part in this")
		w.command(sam, "close "+covered.ID+" Fine", "closed")
		w.stopAll()
		w.trailWant("the trail", w.trailVerify(), true)
	}, withGrants, sampling("1"), withPolicy("members: [sam, kim]", "members: [sam, kim, ann]"))
}

func TestARestoreEndsEveryGrant(t *testing.T) {
	w := mcpWorld(t, withGrants)
	first, card := w.ask(support, replyNumber(0))
	w.allows(ann, card)
	w.ends(first.ID, client.Executed)
	w.ends(w.propose(replyNumber(1)).ID, client.Executed)
	w.opsGoBackTo(w.opsBackUp(), time.Minute, 0)
	w.command(sam, "resume")
	w.wantGrant(replyNumber(2), "")
}

func TestReplayCountsWhatAGrantWouldHaveSaved(t *testing.T) {
	w := mcpWorld(t)
	var history []store.Proposal
	for n := range 6 {
		p, card := w.ask(support, replyNumber(n))
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		stored, err := w.records().Proposal(w.Context(), policy.ID(p.ID))
		w.must(err)
		history = append(history, stored)
	}
	withGrants(w)
	candidate, err := policy.Parse("policy.yaml", []byte(w.policy), nil)
	w.must(err)
	report, err := policytool.Replay(func(yield func(store.Proposal, error) bool) {
		for _, p := range history {
			if !yield(p, nil) {
				return
			}
		}
	}, candidate)
	w.must(err)
	var text strings.Builder
	w.must(report.WriteText(&text))
	w.wantText("the report", text.String(), "replies would have saved up to 4 of 6 approvals", "0 of 6 proposals would change")
}

func TestARevokedGrantStopsACallThatWasWaitingForItsExecutor(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first, card := w.ask(support, replyNumber(0))
		w.allows(ann, card)
		w.ends(first.ID, client.Executed)
		w.target.setBusy(true)
		covered := w.propose(replyNumber(1))
		w.awaitRefusal(covered.ID)
		w.command(bob, "revoke "+covered.Grant, "The grant is revoked")
		w.target.setBusy(false)
		w.ends(covered.ID, client.Superseded)
		w.wantBackInReview(covered.ID)
		w.wantEffects(1)
	}, withGrants)
}

func TestRejectingASharedCardEndsAGrantOnce(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		body := fmt.Sprintf(`{"items": [%s, %s]}`, replyNumber(1), replyNumber(2))
		batch := decode[client.Batch](w, w.call(helperToken, http.MethodPost, "/v1/batches", body), http.StatusCreated)
		shared := w.slack.WaitMessage(support, batch.ID)
		if slices.Contains(shared.Buttons, allowButton) {
			w.Error("a shared card offers a grant")
		}
		w.opensGrant(ann, support, replyNumber(0))
		w.decide(bob, shared, "Reject", "not_needed", "")
		w.ends(batch.Proposals[1].ID, client.Rejected)
		w.wantAudited(store.EventGrantEnded, 1)
	}, withGrants, withPolicy("button: Approve and send", "button: Approve and send\n    batch: {vary: [body]}"))
}

func TestAnEditEndsTheGrantsInItsScope(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		_, waiting := w.shows(replyNumber(1))
		w.opensGrant(ann, support, replyNumber(0))
		w.edits(bob, waiting, map[string]string{"arg_0": "Another subject"})
		w.wantAudited(store.EventGrantEnded, 1)
		w.wantGrant(replyNumber(2), "")
	}, onSlack, withGrants)
}

func TestAGrantDoesNotComeBackWithItsGiver(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.opensGrant(ann, support, replyNumber(0))
		w.restart(withPolicy("members: [ann, bob, cat]", "members: [bob, cat]"))
		w.restart(withPolicy("members: [bob, cat]", "members: [bob, cat, ann]"))
		w.wantGrant(replyNumber(1), "")
	}, withGrants)
}
