package e2e

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

const (
	recorded    = "Your decision is recorded"
	misfit      = "The signature does not fit this decision"
	noLongerDue = "no longer waiting"
	dropTable   = `{"action": "db.drop", "args": {"table": "old"}}`
)

var (
	withSignedRefunds   = withPolicy("    button: Approve and refund\n", "    button: Approve and refund\n    confirm: passkey\n")
	withSignedOverrides = withPolicy("  reviewed_by: security\n", "  reviewed_by: security\n  confirm: passkey\n")
	signingLink         = regexp.MustCompile(`/sign/[a-z]+:[0-9a-zA-Z:]+`)
)

// linkIn returns the path of the link in the person's latest private reply.
func (w *world) linkIn(user string) string {
	w.Helper()
	replies := w.slack.PrivateReplies(user)
	path := signingLink.FindString(fmt.Sprintf("%+v", replies[len(replies)-1]))
	if path == "" {
		w.Fatalf("there is no link in %+v", replies[len(replies)-1])
	}
	return path
}

// approvesWhilePaused returns a proposal that is approved, and that waits for `resume`.
func (w *world) approvesWhilePaused(key signer, request string, fields ...string) client.Proposal {
	w.Helper()
	p := w.propose(request)
	w.command(commander, "pause", "You have paused")
	w.signs(key, w.pressesApprove(ann, p.ID, fields...), recorded)
	return p
}

func TestChatOnlyLinksToThePageThatSigns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key := w.newSigner(ann)
		p, card := w.ask(support, refund(900))
		w.wantText("the card", card.Text, "must be signed with a passkey")
		w.answered(bob, card, "Approve and refund", "you have none")
		w.answered(ann, card, "Approve and refund", "This needs your passkey")
		page := w.visits(ann, w.linkIn(ann), nil)
		w.wantText("the page", page.text, "Sign with your passkey", "Refund $9.00", "Exactly what is asked")
		w.wantState(p.ID, client.Pending)
		w.signs(key, page, recorded)
		w.ends(p.ID, client.Executed)
		w.card(support, p.ID, "signed with passkey", string(key.stored.Fingerprint))

		other, card := w.ask(support, refund(800))
		w.decide(bob, card, "Reject", "not_needed", "")
		w.ends(other.ID, client.Rejected)
		w.wantEffects(1)
	}, withSigningSite, withSignedRefunds)
}

func TestALinkToSignDecidesNothing(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(email)
		token := w.approveToken(ann, p.ID)
		w.wantText("the page", w.visits(ann, "/sign/"+token, nil).text, "This needs no passkey")
		w.wantText("the page", w.visits(ann, "/sign/"+strings.Replace(token, "approve", "revoke", 1), nil).text, "This needs no passkey")
		w.wantState(p.ID, client.Pending)
	}, withSigningSite)
}

func TestAnAssertionCountsOnlyForItsOwnDecision(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key, bobs := w.newSigner(ann), w.newSigner(bob)
		p, other := w.propose(refund(900)), w.propose(refund(800))
		page := w.pressesApprove(ann, p.ID)

		forOther := w.pressesApprove(ann, other.ID)
		forOther.form.Set("token", page.form.Get("token"))
		w.signs(key, forOther, misfit)
		w.signs(bobs, page, "not one of yours")
		elsewhere, unverified, impostor := key, key, key
		elsewhere.origin = "http://localhost:8081"
		unverified.verifies = false
		impostor.key = bobs.key
		for _, wrong := range []signer{elsewhere, unverified, impostor} {
			w.signs(wrong, page, misfit)
		}
		w.posts(page, "{", misfit)
		asBob := page
		asBob.who = bob
		w.signs(bobs, asBob, misfit)

		w.clock.Advance(10 * time.Minute)
		w.signs(key, page, "expired or was already used")
		page = w.pressesApprove(ann, p.ID)
		w.setPasskey(key, store.PasskeyRemoved, store.EventPasskeyRemoved)
		w.signs(key, page, "That passkey was removed")

		const bad = "refused:bad_assertion"
		w.wantEffects(0)
		w.wantAudit(p.ID, "proposed", bad, "refused:foreign_passkey", bad, bad, bad, bad, bad,
			"refused:stale_challenge", "refused:removed_passkey")
	}, withSigningSite, withSignedRefunds)
}

func TestAnAssertionIsUsedOnce(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key := w.newSigner(ann)
		p := w.propose(refund(90000))
		w.wantText("the form", w.pressesApprove(ann, p.ID).text, "after this form, you sign with your passkey")
		page := w.pressesApprove(ann, p.ID, "reason_code", "checked")
		assertion := key.assert(page.challenge)
		w.posts(page, assertion, recorded, "has 1 of 2")

		// Her seat is freed, and so only the nonce stands in the way.
		w.restart(withPolicy("[ann, bob, cat]", "[bob, cat]"))
		w.eventually("the approval lapses", func() bool { return len(w.audited(store.EventLapsed)) == 1 })
		w.restart(withPolicy("[bob, cat]", "[ann, bob, cat]"))
		w.posts(page, assertion, "expired or was already used", "has 0 of 2")
	}, withSigningSite, withSignedRefunds)
}

func TestAnAssertionWorksOnEitherReplicaAndOnlyOnce(t *testing.T) {
	onTwoReplicas(t, func(w *world, first, second *replica) {
		key := w.newSigner(ann)
		p := w.propose(refund(900))
		page := w.pressesApprove(ann, p.ID)
		assertion := key.assert(page.challenge)
		w.use(first)
		w.posts(page, assertion, recorded)
		w.use(second)
		w.posts(page, assertion, noLongerDue)
		w.ends(p.ID, client.Executed)
		w.wantEffects(1)
		w.wantAudited(store.EventRefused, 1)
	}, withSigningSite, withSignedRefunds)
}

func TestAPasskeyThatIsLostBeforeDispatchNoLongerCounts(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for state, event := range map[store.PasskeyState]store.Event{
			store.PasskeyRemoved: store.EventPasskeyRemoved, store.PasskeySuspended: store.EventPasskeySuspended,
		} {
			key := w.newSigner(ann)
			p := w.approvesWhilePaused(key, refundOf(string(state), 900))
			w.setPasskey(key, state, event)
			w.command(commander, "resume", "ended the pause")
			w.wantSentBack(p.ID, "removed or suspended")
		}

		// While it still waits, the seat is freed.
		key, fays := w.newSigner(ann), w.newSigner(fay)
		p := w.propose(refund(90000))
		w.signs(key, w.pressesApprove(ann, p.ID, "reason_code", "checked"), "has 1 of 2")
		w.setPasskey(key, store.PasskeyRemoved, store.EventPasskeyRemoved)
		w.signs(fays, w.pressesApprove(fay, p.ID, "reason_code", "checked"), "has 1 of 2", "lost that passkey")
		w.wantEffects(0)
		w.trailWant("the trail", w.trailVerify(), true, "valid passkey signature: 4.")
	}, withSigningSite, withSignedRefunds)
}

// wantSentBack expects the proposal to be superseded for that reason, by one that waits for review.
func (w *world) wantSentBack(id, why string) {
	w.Helper()
	var old store.Proposal
	w.inTime("it is sent or replaced", func() bool {
		var err error
		old, err = w.records().Proposal(w.Context(), policy.ID(id))
		w.must(err)
		return old.State != store.Approved
	})
	if old.State != store.Superseded {
		w.Fatalf("it is %s, and was not sent back", old.State)
	}
	w.wantText("the note", old.Note, why)
	w.wantState(string(old.SupersededBy), client.Pending)
}

func TestAnAlteredSignatureNeverRuns(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key := w.newSigner(ann)
		for i, change := range [][2]string{
			{`"nonce":"`, `"nonce":"x`}, {`"signature":{`, `"gone":{`}, {`"answer":"No"`, `"answer":"Yes"`},
		} {
			request := fmt.Sprintf(`{"action": "shop.call", "args": {"n": %d}}`, i)
			p := w.approvesWhilePaused(key, request, "answer", "No")
			w.db.Exec(w, fmt.Sprintf("UPDATE proposals SET progress = replace(progress, '%s', '%s') WHERE id = '%s'",
				change[0], change[1], p.ID))
			w.command(commander, "resume", "ended the pause")
			w.ends(p.ID, client.Revoked)
		}
	}, withSigningSite, withShopAction("execute: none, answer: text, confirm: passkey"))
}

func TestWhatBeginsToAskForAPasskeySendsAnApprovalBack(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		byRule, ruleCard := w.ask(support, email)
		byAction, actionCard := w.ask(support, refund(900))
		overridden := w.propose(dropTable)
		w.override(commander, overridden.ID)
		w.eventually("the target turns it away", func() bool { return len(w.audited(store.EventAnswered)) > 0 })
		w.command(commander, "pause", "You have paused")
		w.approve(ann, ruleCard)
		w.approve(ann, actionCard)
		w.wantState(byAction.ID, client.Approved)

		w.clock.Advance(3 * time.Second)
		w.save(w.replica, withSignedRefunds, withSignedOverrides)
		w.hangUp()
		w.eventually("it is published", func() bool { return len(w.audited(store.EventPolicyPublished)) == 2 })
		w.command(commander, "resume", "ended the pause")
		w.wantSentBack(byRule.ID, "needs more review")
		w.wantSentBack(byAction.ID, "policy")
		w.wantSentBack(overridden.ID, "must now be signed")
		w.wantEffects(0)
	}, withSigningSite, withUnreachableTarget, func(w *world) {
		soon := w.clock.Now().Add(2 * time.Second).UTC().Format(time.RFC3339)
		rule := `{name: late, actions: [email.send], when: 'now > timestamp("` + soon + `")', then: review, confirm: passkey}`
		withPolicy("\nrules:\n", "\nrules:\n  - "+rule+"\n")(w)
	})
}

// withUnreachableTarget leaves the executor's port closed, so that an approved call keeps waiting.
func withUnreachableTarget(w *world) {
	address, err := storetest.ReserveAddress()
	w.must(err)
	withSettings(w.target.URL, "http://"+address.String())(w)
}

func TestAnOverrideIsSignedToo(t *testing.T) {
	for name, asks := range map[string]option{
		"overrides asks":  withSignedOverrides,
		"the action asks": withPolicy("    button: Approve and drop\n", "    button: Approve and drop\n    confirm: passkey\n"),
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				key := w.newSigner(commander)
				p := w.propose(dropTable)
				offer := w.prepareOverride(commander, p.ID)
				w.answered(commander, offer, offer.Buttons[0], "This needs your passkey")
				page := w.visits(commander, w.linkIn(commander), nil)
				w.wantText("the page", page.text, "You override", "INC-7", "Drop the table old")
				w.signs(key, page, "on its way")
				w.ends(p.ID, client.Executed)
				w.trailWant("the trail", w.trailVerify(), true, "valid passkey signature: 1.")
			}, withSigningSite, asks)
		})
	}
}

func TestOneSignatureCoversEveryDigestOfADecision(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key := w.newSigner(ann)
		batch := w.proposesAll(refundsOfOrders(3)...)
		page := w.pressesApprove(ann, batch.ID)
		w.wantText("the page", page.text, "3 proposals below")
		w.visits(bob, "/proposals/"+batch.ID, url.Values{
			"token":     {strings.Replace(page.form.Get("token"), "approve", "leave_out", 1)},
			"submitted": {"yes"}, "field.items": {"1"}, "field.reason_code": {"wrong_target"},
		})
		w.signs(key, page, misfit)
		w.signs(key, w.pressesApprove(ann, batch.ID), "recorded for 2 proposals")
		w.allEnd(batch, client.Rejected, client.Executed)

		plan := w.plans(email, refundOf("P-1", 900)) // only its second step asks
		w.wantText("the first step", w.visits(ann, "/proposals/"+plan.Proposals[0].ID, nil).text, "must be signed")
		w.signs(key, w.pressesApprove(ann, plan.ID), "recorded for 2 proposals")
		w.allEnd(plan, client.Executed)

		first, second := w.propose(refundOf("S-1", 900)), w.propose(refundOf("S-2", 900))
		w.surface = &consoleSurface{w: w}
		_, selection := w.selects(ann, first.ID, second.ID)
		w.signs(key, w.pressesApprove(ann, selection), "recorded for 2 proposals")
		w.ends(first.ID, client.Executed)
		w.ends(second.ID, client.Executed)

		w.wantEffects(6)
		for _, entry := range w.wantAudited(store.EventApproved, 6) {
			if digests := entry.Signature.Statement.Digests; len(digests) != 2 || !slices.Contains(digests, entry.Digest) {
				w.Errorf("the approval of %s is signed over %v", entry.Digest, digests)
			}
		}
		one := w.trailExport(audit.Selection{ID: policy.ID(second.ID)}, audit.JSONL)
		w.trailWant("one proposal", w.trailVerifyFile(one), true, "valid passkey signature: 1.")
	}, withSigningSite, withSignedRefunds, withAlikeRefunds)
}

func TestASignedAnswerOutlivesItsErasure(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key := w.newSigner(ann)
		p := w.propose(shopCall)
		page := w.pressesApprove(ann, p.ID, "answer", "By sea\nand slowly")
		page.form.Set("field.answer", "By air")
		w.signs(key, page, misfit)
		page.form.Set("field.answer", "By sea\r\nand slowly")
		w.signs(key, page, recorded)
		w.wantAnswer(p.ID, "By sea\nand slowly")
		w.checkAsTheManualSays(key, w.wantAudited(store.EventApproved, 1)[0])

		w.clock.Advance(25 * time.Hour)
		w.sweepsUntil("it is erased", func() bool { return w.erased(p.ID) })
		export := w.trailExport(audit.Selection{}, audit.JSONL)
		w.trailWant("the export", w.trailVerifyFile(export), true, "valid passkey signature: 1.", "erased: 1.")
		if strings.Contains(export, "By sea") {
			w.Error("the answer was not erased")
		}
	}, withSigningSite, withShopAction("execute: none, answer: text, confirm: passkey"),
		withSettings("\nagents:", "\nretention: 24h\nagents:"))
}

// checkAsTheManualSays follows docs/reference/signatures.md, for an answer, with the standard library alone.
func (w *world) checkAsTheManualSays(key signer, entry store.Entry) {
	encode := base64.RawURLEncoding.EncodeToString
	short := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return encode(sum[:16])
	}
	export := w.trailExport(audit.Selection{ID: entry.Proposal}, audit.JSONL)
	salt := regexp.MustCompile(`"salts":\{[^}]*"answer":"([^"]+)"`).FindStringSubmatch(export)[1]
	statement, assertion := entry.Signature.Statement, entry.Signature.Assertion
	challenge := sha256.Sum256(fmt.Appendf(nil,
		"countersign-decision-v1\ndecision approve\nperson ann\nnonce %s\nexpires_at %s\nanswer %s\ndigest %s\n",
		statement.Nonce.Text, statement.ExpiresAt.Format(time.RFC3339), short(salt+" "+short(`"By sea\nand slowly"`)), entry.Digest))
	w.wantText("the client data", string(assertion.ClientDataJSON), encode(challenge[:]))

	clientHash := sha256.Sum256(assertion.ClientDataJSON)
	signed := sha256.Sum256(slices.Concat(assertion.AuthenticatorData, clientHash[:]))
	if !ecdsa.VerifyASN1(&key.key.PublicKey, signed[:], assertion.Signature) {
		w.Error("the signature in the trail does not hold")
	}
}

func TestAnAuditorChecksSignaturesOffline(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		key, bobs := w.newSigner(ann), w.newSigner(bob)
		p, other := w.propose(refund(900)), w.propose(refund(800))
		w.clock.Advance(time.Minute)
		period := audit.Selection{From: w.clock.Now().Add(-time.Second)}
		w.signs(key, w.pressesApprove(ann, p.ID), recorded)
		w.ends(p.ID, client.Executed)
		w.stopAll()

		verify := func(export string, pins ...audit.Pin) *audit.Report {
			report, err := audit.VerifyExport(w.Context(), strings.NewReader(export), nil, trailQuiet, pins...)
			w.must(err)
			return report
		}
		anns := audit.Pin{Person: "ann", Fingerprint: key.stored.Fingerprint}
		signature := w.wantAudited(store.EventApproved, 1)[0].Signature
		encode := base64.StdEncoding.EncodeToString
		altered := slices.Clone(signature.Assertion.Signature)
		altered[len(altered)-1]++

		for _, selection := range []audit.Selection{{}, period, {ID: policy.ID(p.ID)}} {
			export := w.trailExport(selection, audit.JSONL)
			w.trailWant("without a pin", verify(export), true, "only the trail says whose")
			w.trailWant("with her key", verify(export, anns), true, "Each is by a passkey that --key names")
			w.trailWant("with another key", verify(export, audit.Pin{Person: "ann", Fingerprint: bobs.stored.Fingerprint}),
				false, "which --key does not name")
			w.trailWant("with a typo", verify(export, audit.Pin{Person: "anne"}), false, "nothing here is signed by anne")

			for fault, change := range map[string][2]string{
				"its assertion does not match": {encode(signature.Assertion.Signature), encode(altered)},
				"does not cover the proposal":  {`"digests":["` + p.Digest, `"digests":["` + other.Digest},
				"another person's":             {`"by":"ann"`, `"by":"bob"`},
				"lacks the signature":          {`"signature":{"statement"`, `"gone":{"statement"`},
			} {
				// Only the entries change. Whoever rewrote the hashes too would still meet this fault.
				var lines []string
				for line := range strings.Lines(export) {
					entry, record, _ := strings.Cut(line, `,"hash":`)
					if record != "" {
						line = strings.Replace(entry, change[0], change[1], 1) + `,"hash":` + record
					}
					lines = append(lines, line)
				}
				w.trailWant(fault, verify(strings.Join(lines, "")), false, fault)
			}
		}

		whole := w.trailExport(audit.Selection{}, audit.JSONL)
		w.trailWant("a key that was never added", verify(strings.ReplaceAll(whole, "passkey_added", "signed_in")),
			false, "no earlier entry adds")
		w.trailWant("a key that was removed", verify(strings.ReplaceAll(whole, "passkey_added", "passkey_removed")),
			false, "no longer counted")
	}, withSigningSite, withSignedRefunds)
}

func TestTheCardSaysWhyNobodyCanSign(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, refund(900))
		w.wantText("the card", card.Text, "Cannot be signed yet", "public_url")
		w.answered(ann, card, "Approve and refund", "passkeys need a public_url")

		w.newSigner(fay) // who has no seat
		w.restart(withSigningSite)
		w.card(support, p.ID, "Nobody who could approve it has a passkey")

		w.newSigner(ann)
		w.restart()
		// A card job that the restart cut off waits for its lease to end.
		w.inTime("the card no longer says so", func() bool {
			return !strings.Contains(w.card(support, p.ID).Text, "Cannot be signed yet")
		})
		w.wantState(p.ID, client.Pending)
	}, withSignedRefunds)
}
