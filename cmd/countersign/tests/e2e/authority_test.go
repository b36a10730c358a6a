package e2e

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/bot/recent"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestOnlyRealMembersOfTheWorkspaceDecide(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(oncall, deploy)
		accounts := map[slacktest.User]string{
			{ID: "UBOT", Kind: slacktest.Bot}:          "Bots never decide",
			{ID: "UGUEST", Kind: slacktest.Guest}:      "Guests can only decide",
			{ID: "UGONE", Kind: slacktest.Deactivated}: "deactivated",
			{ID: "UAWAY", Kind: slacktest.Outsider}:    "Only full members of this Slack workspace",
		}
		w.slack.SetGroup("SONCALL", pat, "UBOT", "UGUEST", "UGONE", "UAWAY")
		for user, reason := range accounts {
			w.slack.SetUsers(user)
			w.answered(user.ID, card, "Approve and deploy", reason)
		}
		w.wantState(p.ID, client.Pending)
		w.wantAudit(p.ID, "proposed", "refused", "refused", "refused", "refused")

		w.approve(pat, card)
		w.ends(p.ID, client.Executed)
		if by := w.wantEffects(1)[0].ApprovedBy; !slices.Equal(by, []string{"slack:" + pat}) {
			w.Errorf("approved_by is %q", by)
		}
	})
}

func TestAGuestDecidesIfListed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.slack.SetUsers(slacktest.User{ID: ann, Kind: slacktest.Guest})
		p, card := w.ask(support, email)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
	})
}

func TestSelfReviewLetsTheRequesterApprove(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, `{"action": "files.delete", "args": {"path": "a"}, "on_behalf_of": "ann"}`)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
	})
}

func TestAnAgentMustNameSomeoneForWhomItActs(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		page := func(request string) reply { return w.call(pagerToken, http.MethodPost, "/v1/proposals", request) }
		w.wantProblem(page(deploy), http.StatusUnprocessableEntity, "on_behalf_of is required")
		w.wantProblem(page(with(deploy, `"on_behalf_of": "ann"`)), http.StatusUnprocessableEntity, "for whom this agent acts")
		for _, nobody := range []string{"zed", "slack:UNOBODY", "discord:123"} {
			w.wantProblem(page(with(deploy, `"on_behalf_of": "`+nobody+`"`)), http.StatusUnprocessableEntity, "on_behalf_of names nobody")
		}

		p := w.proposal(page(with(deploy, `"on_behalf_of": "slack:`+pat+`"`)), http.StatusCreated)
		card := w.card(oncall, p.ID)
		w.answered(pat, card, "Approve and deploy", "on your behalf")
		w.approve(quinn, card)
		w.card(oncall, p.ID, "Executed")
		w.wantEffects(1)
	})
}

func TestOnePersonCountsOnce(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, drop)
		w.must(w.slack.Press(ann, card, "Approve and drop").Err)
		w.slack.Submit(w.slack.WaitModal(ann), map[string]string{"reason_code": "checked"}, slacktest.Twice())
		w.answered(ann, card, "Approve and drop", "already approved")
		if got := w.wantState(p.ID, client.Pending).Approvals; got != (client.Approvals{Have: 1, Need: 2}) {
			w.Errorf("the approvals are %+v", got)
		}
		w.wantEffects(0)
	})
}

// approveWhileBusy leaves a proposal approved and not yet sent.
func (w *world) approveWhileBusy(channel, request, user string) client.Proposal {
	w.Helper()
	w.target.setBusy(true)
	p, card := w.ask(channel, request)
	w.approve(user, card)
	w.eventually("the executor turns it away", func() bool { return w.target.turnedAway() > 0 && w.get(p.ID).State == client.Approved })
	return p
}

func TestAuthorityLostBeforeDispatchRevokes(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*world){
		"leaves the user group": func(w *world) { w.slack.SetGroup("SONCALL", quinn) },
		"is deactivated":        func(w *world) { w.slack.SetUsers(slacktest.User{ID: pat, Kind: slacktest.Deactivated}) },
		"leaves the policy":     func(w *world) { w.restart(withPolicy("slack_group: SONCALL", "members: [ann]")) },
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				p := w.approveWhileBusy(oncall, deploy, pat)
				lose(w)
				w.clock.Advance(recent.MaxAge)
				w.target.setBusy(false)
				w.ends(p.ID, client.Revoked)
				w.card(oncall, p.ID, "Revoked", "no longer held the authority")
				w.wantEffects(0)
			})
		})
	}
}

func TestAuthorityLostWhilePendingFreesTheSeat(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, drop)
		w.decide(ann, card, "Approve and drop", "checked", "")
		w.slack.SetUsers(slacktest.User{ID: ann, Kind: slacktest.Deactivated})
		w.clock.Advance(recent.MaxAge)

		w.decide(bob, card, "Approve and drop", "checked", "")
		if got := w.wantState(p.ID, client.Pending).Approvals.Have; got != 1 {
			w.Errorf("it has %d approvals", got)
		}
		w.decide(cat, card, "Approve and drop", "checked", "")
		w.ends(p.ID, client.Executed)
		if by := w.wantEffects(1)[0].ApprovedBy; !slices.Equal(by, []string{"bob", "cat"}) {
			w.Errorf("approved_by is %q", by)
		}
	})
}

func TestAClickIsRefusedInTimeWhenSlackCannotVouchForIt(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		for _, fault := range []slacktest.Fault{slacktest.Status(http.StatusBadGateway), slacktest.Hang()} {
			lift := w.slack.Fail(slacktest.UserInfo, fault)
			w.answered(ann, card, "Approve and send", "could not be checked") // the fake holds the answer to three seconds
			lift()
		}
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
	})
}

func TestAForgedOrMisdirectedClickChangesNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		small, card := w.ask(support, refund(100))
		large, _ := w.ask(support, refund(40_000))
		for _, forgery := range []slacktest.Option{slacktest.ForgedSignature(), slacktest.OldSignature()} {
			if ack := w.slack.Press(ann, card, "Approve and refund", forgery); ack.Status != http.StatusUnauthorized {
				w.Errorf("a forged click got %d", ack.Status)
			}
		}

		token := func(id, digest string) string { return "approve:" + id + ":" + strings.TrimPrefix(digest, "sha256:") }
		for i, value := range []string{token(large.ID, small.Digest), token(small.ID, large.Digest), token(large.ID, large.Digest), token("0000000000", small.Digest), "approve"} {
			w.approve(ann, card, slacktest.WithValue(value))
			w.wantText("the reply", w.slack.WaitPrivateReplies(ann, i+1)[i].Text, "does not belong")
		}
		w.wantState(small.ID, client.Pending)
		w.wantState(large.ID, client.Pending)
		w.wantEffects(0)
		w.wantAudit(large.ID, "proposed", "refused:foreign_click", "refused:foreign_click")
	})
}

func TestApproveAndRejectRaceToOneDecision(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		executed := 0
		for i := range 8 {
			p, card := w.ask(support, refundOn(strconv.Itoa(i), 100))
			w.must(w.slack.Press(bob, card, "Reject").Err)
			form := w.slack.WaitModal(bob)
			var race sync.WaitGroup
			race.Go(func() { w.slack.Press(ann, card, "Approve and refund") })
			race.Go(func() { w.slack.Submit(form, map[string]string{"reason_code": "not_needed"}) })
			race.Wait()

			done := w.wait(p.ID)()
			if want := map[string]client.State{"approve": client.Executed, "reject": client.Rejected}; len(done.Decisions) != 1 || done.State != want[done.Decisions[0].Decision] {
				w.Fatalf("the race came to %+v", done)
			} else if done.State == client.Executed {
				executed++
			}
		}
		w.wantEffects(executed)
	})
}

func TestTwoReplicasRaceForOneApproval(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t), overSocket) // Slack hands each click to either socket
	first, second := w.start(), w.start()
	const proposals = 10
	for i := range proposals {
		w.use([]*replica{first, second}[i%2])
		p, card := w.ask(support, refund(100+i))
		var clicks sync.WaitGroup
		for _, user := range []string{ann, bob, cat, ann} {
			clicks.Go(func() { w.slack.Press(user, card, "Approve and refund") })
		}
		clicks.Wait()
		w.card(support, p.ID, "Executed")
	}
	w.wantEffects(proposals)
	w.wantMessages(support, proposals)
}

func TestAnAgentWaitingOnOneReplicaHearsFromAnother(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.Postgres(t))
	first, second := w.start(), w.start()
	p, card := w.ask(support, email)
	answer := make(chan reply, 1)
	go func() { answer <- w.call(helperToken, http.MethodGet, "/v1/proposals/"+p.ID+"?wait=5m", "") }()

	w.slack.UseHTTP(first.url + "/slack")
	w.approve(ann, card)
	start := w.clock.Now()
	w.inTime("the agent is answered", func() bool { return len(answer) > 0 })
	if got := w.proposal(<-answer, http.StatusOK); got.State != client.Executed || w.replica != second || w.clock.Since(start) >= 5*time.Minute {
		t.Errorf("after %s the agent was told %+v", w.clock.Since(start), got)
	}
}

func TestAWaitingCardFollowsAChangeOfMembers(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, drop)
		w.decide(ann, card, "Approve and drop", "checked", "")
		w.restart(withPolicy("members: [ann, bob, cat]", "members: [bob, out]"))
		w.card(support, p.ID, "has 0 of 2", "open to Bob, Onlooker", "Ann approved for support", "This no longer counts, because they have since lost the authority")
		w.wantAudit(p.ID, "proposed", "approved", "lapsed")
	})
}
