package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/discord/discordtest"
	"github.com/countersign-bot/countersign/adapters/email/emailtest"
	"github.com/countersign-bot/countersign/bot/recent"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const supportMembers = "members: [ann, bob, cat]"

var withStandIns = withPolicy(supportMembers, supportMembers+", stand_ins: [out, fay]")

func onBehalfOf(who, request string) string { return with(request, `"on_behalf_of": "`+who+`"`) }

func TestAStandInDecidesWhileTheMemberIsAway(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(refund(100))
		w.pressesAsAStranger(onlooker, card, "Approve and refund", "Only members of support")
		w.types(bob, "away 3d out", "You are away", "Onlooker, in support")
		w.types(bob, "whoami", "Away", "Onlooker, in support")
		w.types(onlooker, "whoami", "decide as a stand-in", "Bob, in support, until")
		w.types(onlooker, "pending", p.ID)
		w.presses(onlooker, card, "Approve and refund")
		w.ends(p.ID, client.Executed)
		w.reads(p.ID, "Onlooker approved for support, standing in for Bob")

		away, approved := w.wantAudited(store.EventAway, 1)[0], w.wantAudited(store.EventApproved, 1)[0]
		if away.By != "bob" || away.StandIn != "out" || !slices.Equal(away.Groups, []policy.GroupName{"support"}) {
			w.Errorf("the absence is audited as %+v", away)
		}
		if approved.By != "out" || approved.Lender != "bob" || len(approved.Groups) > 0 {
			w.Errorf("the approval is audited as %+v", approved)
		}

		w.types(bob, "back", "You are back")
		_, card = w.shows(refund(200))
		w.pressesAsAStranger(onlooker, card, "Approve and refund", "Only members of support")
		w.wantAudited(store.EventBack, 1)
		w.trailWant("the trail", w.trailVerify(), true)
	}, withStandIns)
}

func TestAwayRefusesWhatThePolicyDoesNotAllow(t *testing.T) {
	w := mcpWorld(t, withStandIns)
	for _, until := range []string{"31d", "5w", "0d", "-1h", "soon", "2001-01-01", "2999-01-01", "1.5d", "99999999999d"} {
		w.command(ann, "away "+until, "within 30 days")
	}
	w.command(ann, "away", "/countersign away UNTIL [STAND-IN]")
	w.command(ann, "away 1d sam", "sam cannot stand in for you", "fay or out")
	w.command(ann, "away 1d fey", "fey is an unknown name", "fay or out")
	w.command(sam, "away 1d out", "No group of yours lists anyone")
	w.command(onlooker, "away 1d", "none of the policy's groups")
	w.command(ann, "back", "not marked as away")
	w.wantAudited(store.EventAway, 0)

	w.command(ann, "away "+w.clock.Now().UTC().AddDate(0, 0, 2).Format(time.DateOnly)+" out", "You are away")
	w.command(onlooker, "away 1d fay", "fay cannot stand in for you") // a loan is not passed on

	for _, name := range []string{"Fay", "@fay", "@FAY"} {
		w.command(ann, "away 1d "+name, "Fay, in support")
	}
	w.command(bob, "away 1d fay", "Fay also stands in for Ann, and counts as one checker")
	w.command(fay, "away 1d", "Ann, in support", "Bob, in support", "that seat is unattended")
}

func TestAMemberAndTheirStandInAreOneChecker(t *testing.T) {
	w := mcpWorld(t, withStandIns)
	w.command(ann, "away 1d fay")
	p, card := w.ask(support, refund(60000))
	w.decide(fay, card, "Approve and refund", "checked", "")
	w.answered(ann, card, "Approve and refund", "count as one person", "ends your loan")
	w.decide(bob, card, "Approve and refund", "checked", "")
	w.ends(p.ID, client.Executed)

	p, card = w.ask(support, refund(70000))
	w.decide(fay, card, "Approve and refund", "checked", "")
	w.command(ann, "back", "You are back")
	w.decide(ann, card, "Approve and refund", "checked", "")
	w.ends(p.ID, client.Executed)
}

func TestNeitherUsesALentSeatIfEitherIsAMaker(t *testing.T) {
	w := mcpWorld(t, withStandIns)
	w.command(ann, "away 1d out")
	_, card := w.ask(support, onBehalfOf("ann", refund(100)))
	w.answered(onlooker, card, "Approve and refund", "Onlooker stands in for Ann, and one of you requested")
	_, card = w.ask(support, onBehalfOf("out", refund(200)))
	w.answered(ann, card, "Approve and refund", "Onlooker stands in for Ann, and one of you requested")
	w.wantEffects(0)
}

func TestALoanThatEndsBeforeDispatchRevokes(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*world){
		"back": func(w *world) { w.command(pat, "back") },
		"time is up": func(w *world) {
			w.command(pat, "away 10m out", "You are away")
			w.clock.Advance(10 * time.Minute)
		},
		"lender left": func(w *world) { w.slack.SetGroup("SONCALL", quinn) },
		"policy": func(w *world) {
			w.restart(withPolicy("stand_ins: [out]", "stand_ins: [fay]"))
			w.restart(withPolicy("stand_ins: [fay]", "stand_ins: [out, fay]"))
			w.wantAudited(store.EventLoanEnded, 1)
			w.command(onlooker, "whoami", "nothing yet")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := mcpWorld(t, withPolicy("slack_group: SONCALL", "slack_group: SONCALL, stand_ins: [out]"),
				withPolicy("  kim:", "  pat: {slack: UPAT}\n  kim:"))
			w.command(pat, "away 1d out", "You are away")
			p := w.approveWhileBusy(oncall, deploy, onlooker)
			end(w)
			w.clock.Advance(recent.MaxAge)
			w.target.setBusy(false)
			w.ends(p.ID, client.Revoked)
			w.wantEffects(0)
		})
	}
}

func TestALoanGivesOnlyTheSeat(t *testing.T) {
	w := mcpWorld(t, withStandIns, withGrants,
		withPolicy("members: [sam, kim]", "members: [sam, kim], stand_ins: [out]"),
		withPolicy("members: [max, kim]", "members: [max, kim], stand_ins: [out]"))
	earlier, card := w.ask(support, refund(100))
	w.approve(ann, card)
	w.ends(earlier.ID, client.Executed)
	other, _ := w.ask(oncall, deploy)
	w.command(kim, "away 1d out", "commanders, security")
	w.command(ann, "away 1d out")

	w.command(onlooker, "pause", "Only members of")
	w.command(onlooker, "override", "Only members of commanders")
	w.command(onlooker, "show "+other.ID, "no proposal with that id")
	w.command(onlooker, "show "+earlier.ID, "no proposal with that id")
	p, card := w.ask(support, replyNumber(0))
	w.answered(onlooker, card, allowButton, "Only members of support can open this grant")
	w.wantText("the queue", w.pageText("out", "/"), "Send an e-mail")
	w.approve(onlooker, card)
	w.ends(p.ID, client.Executed)
	w.command(onlooker, "show "+p.ID, "standing in for Ann")
}

func TestARestoreEndsEveryLoan(t *testing.T) {
	w := mcpWorld(t, withStandIns)
	w.command(ann, "away 1d out")
	w.opsGoBackTo(w.opsBackUp(), time.Minute, 0)
	w.command(sam, "resume")
	_, card := w.ask(support, refund(100))
	w.answered(onlooker, card, "Approve and refund", "Only members of support")
	w.wantAudited(store.EventLoanEnded, 1)
}

func (w *world) wantPings(got []string, want ...string) {
	w.Helper()
	if !slices.Equal(got, want) {
		w.Errorf("the message pings %q, want %q", got, want)
	}
}

func TestAFirstCardPingsThoseWhoCanAct(t *testing.T) {
	w := mcpWorld(t, withStandIns, withPolicy(supportMembers, supportMembers+", mention: true, remind_after: 1h"))
	w.command(bob, "away 1d out")
	p, card := w.ask(support, with(onBehalfOf("ann", drop), `"why": "<!channel> <@UFAY> @here"`))
	w.wantPings(card.Mentions, "@"+cat, "@"+onlooker)

	w.decide(cat, card, "Approve and drop", "checked", "")
	w.wantPings(w.card(support, p.ID, "has 1 of 2").Mentions)
	w.clock.Advance(time.Hour)
	w.sweepsUntil("a reminder is posted", func() bool { return w.count(support, "Still waiting") > 0 })
	w.wantPings(w.slack.WaitMessage(support, "Still waiting").Mentions, "@"+onlooker)

	_, card = w.ask(oncall, deploy)
	w.wantPings(card.Mentions)
}

func TestALinkedGroupIsPingedWholeUnlessThatReachesAMaker(t *testing.T) {
	const role = "1187654321098765999"
	w := mcpWorld(t, withDiscord(false), onDiscord,
		withPolicy("slack_group: SONCALL", "slack_group: SONCALL, mention: true"),
		withPolicy(supportMembers, "discord_role: "+role+", mention: true"))
	_, inSlack := w.ask(oncall, deploy)
	w.wantPings(inSlack.Mentions, "!subteam^SONCALL")
	_, inSlack = w.ask(oncall, onBehalfOf("slack:"+pat, `{"action": "deploy.release", "args": {"version": "9"}}`))
	w.wantPings(inSlack.Mentions, "@"+quinn)

	for _, who := range []string{ann, bob} {
		w.discord.SetUsers(discordtest.User{ID: discordIDs[who], Roles: []string{role}})
	}
	_, inDiscord := w.shows(with(refund(100), `"why": "@everyone <@&1>"`))
	w.wantPings(inDiscord.escapes, "@&"+role)
	w.types(ann, "away 1d", "You are away")
	_, inDiscord = w.shows(refund(200))
	w.wantPings(inDiscord.escapes, "@"+discordIDs[bob])
}

func TestMailFollowsAbsencesStandInsAndTheRequester(t *testing.T) {
	withMailpit(t, nil, func(w *world, mailpit *emailtest.Mailpit) {
		mailpit.Start()
		w.start()
		waiting := w.propose(refund(100))
		w.traced(waiting.ID, "was sent to email:bob and email:cat.")
		w.command(bob, "away 1d fay")
		w.wantText("the stand-in's mail", w.mailed(mailpit, "fay", 1).Text, waiting.ID)

		w.traced(w.propose(refund(200)).ID, "was sent to email:cat and email:fay.")
		w.traced(w.propose(email).ID, "was sent to email:ann.")
		w.mailed(mailpit, "bob", 1)
	}, withStandIns, actsForAnn, requesterReview)
}
