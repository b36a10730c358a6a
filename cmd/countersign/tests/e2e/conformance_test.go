package e2e

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
)

func TestACardShowsEverythingAndThenItsOutcome(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(with(email, `"why": "The customer asked."`))
		w.wantText("the card", card.text, "Send an e-mail to dana@example.com", "tier: communicate", "cannot be undone", "subject: Your order",
			"It has shipped.\nRegards", "One person from support", "Credential: target", "unverified", "The customer asked.", p.Digest[7:19])
		if card.buttons[0] != "Approve and send" || !slices.Contains(card.buttons, "Reject") {
			w.Fatalf("the buttons are %q", card.buttons)
		}
		w.presses(ann, card, "Approve and send")
		if final := w.reads(p.ID, "Executed", "Approved by Ann", "It has shipped."); len(final.buttons) > 0 {
			w.Errorf("the finished card has the buttons %q", final.buttons)
		}
		w.wantEffects(1)
	})
}

func TestSomeoneInTheChannelWithoutASeatCanNeitherApproveNorReject(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(refund(100))
		w.pressesAsAStranger(onlooker, card, "Approve and refund", "Only members of support")
		w.pressesAsAStranger(onlooker, card, "Reject", "Only members of support")
		w.wantState(p.ID, client.Pending)
		w.wantEffects(0)
		if entry := w.wantAudit(p.ID, "proposed", "refused:no_authority", "refused:no_authority")[1]; entry.By != "out" {
			w.Errorf("the refusal is recorded as %+v", entry)
		}
	})
}

func TestTheRequesterCannotApproveUnderAnyName(t *testing.T) {
	onEachSurface(t, func(w *world) {
		for i, name := range []string{"ann", "Ann@Example.com", "slack:" + ann, "discord:" + discordIDs[ann]} {
			p, card := w.shows(with(refund(100+i), `"on_behalf_of": "`+name+`"`))
			w.wantText("the card", card.text, "for Ann (the agent's claim)")
			w.pressesAndIsTold(ann, card, "Approve and refund", "on your behalf")
			w.presses(bob, card, "Approve and refund")
			w.ends(p.ID, client.Executed)
			w.wantAudit(p.ID, "proposed", "refused:maker", "approved", "reserved", "answered")
		}
		w.wantEffects(4)
	})
}

func TestCommitNeedsTwoPeopleEachWithAReason(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(drop)
		w.presses(ann, card, "Approve and drop")
		w.wantText("the form's answer", w.surface.submit(ann, map[string]string{"reason_code": "made-up"}), "Choose one of the reasons")
		w.decides(ann, card, "Approve and drop", "checked", "It is a copy")
		w.pressesAndIsTold(ann, card, "Approve and drop", "already approved")

		w.decides(bob, w.reads(p.ID, "has 1 of 2", "It is a copy"), "Approve and drop", "planned", "")
		if d := w.ends(p.ID, client.Executed).Decisions; len(d) != 2 || d[0].Comment != "It is a copy" || d[1].ReasonCode != "planned" {
			w.Errorf("the decisions are %+v", d)
		}
		w.wantEffects(1)
	})
}

func TestOneRejectionEndsItAndTheAgentLearnsWhy(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(drop)
		w.decides(ann, card, "Approve and drop", "checked", "")
		w.decides(bob, card, "Reject", "wrong_target", "That table is live")
		w.wantText("the message", w.wantState(p.ID, client.Rejected).Message, "Rejected by Bob", "Wrong target", "That table is live")
		w.reads(p.ID, "Rejected", "That table is live")
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", "approved:checked", "rejected:wrong_target")
	})
}

func TestTenClicksAtOnceRunItOnce(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, card := w.shows(email)
		var clicks sync.WaitGroup
		for range 10 {
			clicks.Go(func() { _ = w.surface.press(ann, card, "Approve and send", "") })
		}
		clicks.Wait()
		w.eventually("the nine others are answered", func() bool { return len(w.surface.replies(ann)) == 9 })
		for _, reply := range w.surface.replies(ann) {
			w.wantText("a losing click's reply", reply.text, "Approved by Ann")
		}
		if decisions := w.ends(p.ID, client.Executed).Decisions; len(decisions) != 1 {
			w.Errorf("the decisions are %+v", decisions)
		}
		w.pressesAndIsTold(bob, card, "Reject", "The executor accepted it")
		w.pressesAndIsTold(bob, card, "Approve and send", "The executor accepted it")
		w.wantEffects(1)
		w.wantCounted(measure.Duplicates, 10)
	})
}

func TestAButtonOnlyMeansItsOwnCard(t *testing.T) {
	onEachSurface(t, func(w *world) {
		small, card := w.shows(refund(100))
		large, _ := w.shows(refund(40_000))
		token := func(id, digest string) string { return "approve:" + id + ":" + strings.TrimPrefix(digest, "sha256:") }
		w.isTold(ann, func() error { return w.surface.press(ann, card, "Approve and refund", token(small.ID, large.Digest)) }, "does not belong")
		_ = w.surface.press(ann, card, "Approve and refund", token(large.ID, large.Digest)) // each surface refuses it in its own way
		w.wantState(small.ID, client.Pending)
		w.wantState(large.ID, client.Pending)
		w.wantEffects(0)
	})
}

func TestHostileTextStaysText(t *testing.T) {
	onEachSurface(t, func(w *world) {
		const markup = "<!channel> <@UANN> <@&1> @everyone <https://evil.example|*bank*> [bank](https://evil.example) ||evil|| <script>evil()</script> &amp;"
		args := map[string]string{
			"path":        "/srv/\u202egnp.exe\u200b\u2028",
			"markup":      markup,
			"note":        "Größe 請求書 🙂",
			"terminal":    "\x1b[2Jclean",
			"payee":       "pаypal", // with a Cyrillic а
			"<!everyone>": "x\n```\n# evil\namount: 5",
		}
		request, err := json.Marshal(map[string]any{"action": "files.delete", "args": args, "why": markup, "evidence": []client.Evidence{{Title: markup, URL: "https://evil.example"}}})
		w.must(err)
		p, card := w.shows(string(request))
		w.wantText("the card", card.text, "Delete /srv/⟦U+202E⟧gnp.exe⟦U+200B⟧⟦U+2028⟧", markup, args["note"], "⟦U+001B⟧[2Jclean", "pаypal (⚠ mixes alphabets", "# evil")

		listed := w.types(ann, "pending", p.ID)
		w.presses(ann, card, card.buttons[0])
		for _, s := range []shown{card, listed, w.reads(p.ID, "Executed")} {
			if len(s.escapes) > 0 || strings.ContainsAny(s.text, "\u202e\u2028\x1b") {
				w.Errorf("%q escapes from %q", s.escapes, s.text)
			}
		}
		var sent map[string]string
		w.must(json.Unmarshal([]byte(w.wantEffects(1)[0].Args), &sent))
		if !maps.Equal(sent, args) {
			w.Errorf("the executor got %q, want %q", sent, args)
		}
	})
}

func TestACommanderGetsToARunningActionInThreeSteps(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, _ := w.shows(drop)
		w.types(commander, "override", "Drop the table orders", "/countersign override "+p.ID+" INCIDENT CODE", "outage, security")
		offer := w.types(commander, "override "+strings.ToUpper(p.ID)+" INC-7 Outage", "table: orders", "2 people from support", p.Digest[7:19])
		w.pressesAndIsTold(commander, offer, "Override and drop", "on its way")

		w.reads(p.ID, "Executed", "Overridden by Max for INC-7")
		w.slack.WaitMessage(security, "A review was overridden", p.ID)
		w.types(commander, "close "+p.ID+" fine", "Ask someone else")
		w.types(sam, "close "+p.ID+" It was needed", "The review is closed")
		w.wantEffects(1)
	})
}

func TestAnOverrideNeedsItsRoleItsIncidentAndItsMoment(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, _ := w.shows(drop)
		override := "override " + p.ID
		w.types(ann, override+" INC-7 outage", "Only members of commanders")
		w.types(commander, override, "needs an incident", override+" INCIDENT CODE")
		w.types(commander, override+" soon outage", "matches INC-[0-9]+")
		w.types(commander, override+" INC-7 because", "outage, security", override+" INC-7 CODE")

		late := w.types(commander, override+" INC-7 outage")
		w.clock.Advance(15 * time.Minute)
		offer := w.types(commander, override+" INC-8 outage")
		w.pressesAndIsTold(commander, late, "Override and drop", "has lapsed", override+" INC-7 outage")
		w.pressesAndIsTold(commander, offer, "Override and drop", "on its way")
		w.ends(p.ID, client.Executed)
		w.pressesAndIsTold(commander, offer, "Override and drop", "no longer waiting")

		mail, _ := w.shows(email)
		w.types(commander, "override "+mail.ID+" INC-8 outage", "no proposal with that id that you may see")
		w.wantEffects(1)
		w.wantAudit(mail.ID, "proposed", "refused:out_of_scope")
		w.wantAudit(p.ID, "proposed", "refused:not_commander", "refused:incomplete", "refused:bad_incident", "refused:bad_reason_code",
			"override_prepared", "override_prepared", "refused:too_late", "overridden", "reserved", "answered", "refused:too_late")
	})
}

func TestAPauseHoldsApprovalsWhichCanBeRevokedOrResumed(t *testing.T) {
	onEachSurface(t, func(w *world) {
		kept, keptCard := w.shows(refund(100))
		revoked, revokedCard := w.shows(refund(200))
		third, thirdCard := w.shows(refund(300))
		w.types(ann, "pause", "Only members of commanders or security")
		w.types(commander, "pause orders.refund", "You have paused orders.refund")
		w.types(ann, "revoke "+revoked.ID, "Press Reject")
		w.presses(ann, keptCard, "Approve and refund")
		w.presses(ann, revokedCard, "Approve and refund")
		w.presses(ann, thirdCard, "Approve and refund")
		w.reads(kept.ID, "Held by a pause")

		w.types(onlooker, "revoke "+revoked.ID, "no proposal with that id")
		w.pressesAsAStranger(onlooker, w.reads(revoked.ID, "Held"), "Revoke", "Only its owners")
		w.pressesAndIsTold(bob, w.reads(revoked.ID, "Held"), "Revoke", "It is revoked")
		w.types(bob, "revoke "+third.ID, "It is revoked")
		w.types(sam, "resume orders.refund", "Nothing is paused")
		w.reads(kept.ID, "Executed")
		w.reads(revoked.ID, "Revoked", "Bob stopped it")
		w.types(bob, "revoke "+kept.ID, "too late")
		w.wantEffects(1)
	})
}

func TestCommandsShowEachPersonOnlyWhatIsTheirs(t *testing.T) {
	onEachSurface(t, func(w *world) {
		p, _ := w.shows(email)
		w.types(ann, "help", "/countersign override [ID INCIDENT CODE]", "/countersign whoami")
		w.types(kim, "whoami", "Kim", "commanders, security", "pause and resume")
		w.types(onlooker, "pending", "none of the policy's groups")
		w.types(fay, "pending", "No proposal is waiting")
		w.types(fay, "show "+p.ID, "no proposal with that id")
		w.types(sam, "pending", p.ID, "Send an e-mail")

		w.presses(ann, w.types(ann, "show "+p.ID, "It has shipped."), "Approve and send")
		w.ends(p.ID, client.Executed)
		if _, console := w.surface.(*consoleSurface); !console { // where the page itself shows it
			w.eventually("Ann hears of it", func() bool {
				return slices.ContainsFunc(w.surface.replies(ann), func(reply shown) bool { return reply.has("is recorded") })
			})
		}
	})
}

func TestNoAgentCanSpoilACommandersList(t *testing.T) {
	onEachSurface(t, func(w *world) {
		var newest string
		for i := range 9 {
			newest = w.propose(strings.Replace(drop, "orders", strconv.Itoa(i)+"@"+strings.Repeat("`", 85), 1)).ID
		}
		w.types(commander, "override", newest+" INCIDENT CODE", "There are more")
		w.types(ann, "pending", "There are more")
	})
}
