package e2e

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store"
)

// withTags adds an action whose rule compares every tag with every other, and lets the agent send without pause.
func withTags(w *world) {
	withPolicy("\nactions:\n", `
actions:
  tags.set:
    tier: prepare
    schema: {type: object, properties: {tags: {type: array, items: {type: integer}}}}
    resource: customer/tags
    execute: caller
`)(w)
	withPolicy("\nrules:\n", `
rules:
  - {name: apart, actions: [tags.set], when: "args.tags.exists(a, args.tags.exists(b, a == b + 1))", then: deny}
`)(w)
	withSettings("helper: {", "helper: {rate: 100000, ")(w)
}

// clicksGetThrough has people approve while the noise goes on. A click that is held up is refused.
func (w *world) clicksGetThrough(noise func(ctx context.Context)) {
	w.Helper()
	var cards []slacktest.Message
	for i := range 5 {
		p := w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", strings.Replace(email, "dana", fmt.Sprint("dana", i), 1)), http.StatusCreated)
		cards = append(cards, w.card(support, p.ID))
	}
	ctx, stop := context.WithCancel(w.Context())
	var noisy sync.WaitGroup
	noisy.Go(func() { noise(ctx) })
	for _, card := range cards {
		w.approve(ann, card)
	}
	stop()
	noisy.Wait()
	if refusals := w.slack.PrivateReplies(ann); len(refusals) > 0 {
		w.Errorf("a click was refused: %s", refusals[0].Text)
	}
}

func TestAQuadraticRuleHoldsUpNoClick(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		tags := make([]int, 1500)
		for i := range tags {
			tags[i] = 2 * i
		}
		request := fmt.Sprintf(`{"action": "tags.set", "args": {"tags": %s}}`, mcpJSON(tags))
		var sent sync.WaitGroup
		ctx, leave := context.WithCancel(w.Context())
		for i := range 12 {
			sent.Go(func() {
				post, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url+"/v1/proposals", strings.NewReader(request))
				post.Header = http.Header{"Authorization": {"Bearer " + helperToken}, "Idempotency-Key": {fmt.Sprint(i)}}
				if response, err := agentClient.Do(post); err == nil {
					response.Body.Close()
				}
			})
		}
		w.clicksGetThrough(func(context.Context) {})
		leave()
		sent.Wait()
	}, withTags)
}

func TestALongListOfTwinsIsReadOutsideTheLock(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const request = `{"action": "tags.set", "args": {"tags": [1]}}`
		var ids []string
		for i := range 60 {
			ids = append(ids, w.propose(request, "Idempotency-Key", fmt.Sprint(i)).ID)
		}
		for _, id := range ids[1:] {
			w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+id+"/withdraw", ""), http.StatusOK)
		}
		w.clicksGetThrough(func(context.Context) {
			if joined := w.post(request); joined.status != http.StatusOK || !strings.Contains(joined.body, `"id":"`+ids[0]) {
				w.Errorf("the repeat missed the one twin that is open: %s", joined.body)
			}
		})
	}, withTags)
}

func TestALargeSecretAndALargeOutcomeHoldUpNoClick(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		secret := strings.Repeat("abcdefghij", 50_000)
		p := w.propose(rotation(secret))
		w.proposal(w.claim(p.ID, fmt.Sprintf(`{"user": "app", "password": %q}`, secret)), http.StatusOK)
		w.clicksGetThrough(func(context.Context) {
			w.report(p.ID, fmt.Sprintf(`{"state": "executed", "result": %q}`, strings.Repeat("abcdefghi", 50_000)+secret))
		})
		if result := w.wantState(p.ID, client.Executed).Result; !bytes.HasSuffix(result, []byte(`[secret]"`)) {
			w.Errorf("the result ends in %s", result[len(result)-20:])
		}
	}, withPolicy("  db.rotate:\n    tier: change", "  db.rotate:\n    tier: prepare"), withPolicy("db/main\n    execute: {executor: target}", "db/main\n    execute: caller"))
}

func TestAStalledLogHoldsUpNoWrite(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.target.answerWith(hangUp)
		lost := w.propose(`{"action": "credit.grant", "args": {"amount": 1}}`)
		w.ends(lost.ID, client.Indeterminate)
		w.ask(support, email)
	}, func(w *world) {
		w.onLog = func(record slog.Record) {
			if record.Message == "An action may have happened" {
				<-w.target.released
			}
		}
	})
}

func TestRefusedClaimsCountAgainstTheRate(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.claimable()
		w.clock.Advance(time.Second)
		statuses := map[int]int{}
		for range 20 {
			statuses[w.claim(p.ID, `{}`).status]++
		}
		if statuses[http.StatusConflict] != 5 || statuses[http.StatusTooManyRequests] != 15 {
			w.Errorf("the claims got %v", statuses)
		}
		w.proposal(w.claim(p.ID, string(p.Args)), http.StatusOK)
		w.wantAudited(store.EventRefused, 5)
	}, byTheCaller, withSettings("helper: {", "helper: {rate: 5, "))
}

func TestALargeDenialIsNotKeptWhole(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		bulk := strings.Repeat("x", 400_000)
		request := fmt.Sprintf(`{"action": "keys.export", "why": %[1]q, "args": {"text": %[1]q}}`, bulk)
		denied := w.wantState(w.propose(request, "Idempotency-Key", "k").ID, client.Denied)
		w.wantText("the message", denied.Message, "prohibited", "not kept", "64 KiB")
		w.wantJoined(request, denied.ID, "Idempotency-Key", "k")

		w.command(commander, "pause", "paused")
		w.wantState(w.propose(strings.Replace(email, "Regards", bulk, 1)).ID, client.Denied)
		if size := w.db.Count(w, "SELECT sum(length(intent) + length(terms) + length(progress)) FROM proposals"); size > 5000 {
			w.Errorf("two denials take %d bytes", size)
		}
		w.trailWant("the trail", w.trailVerify(), true)
	})
}

func TestOldCountersAndKeysArePruned(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		rows := func() int {
			return w.db.Count(w, "SELECT (SELECT count(*) FROM tallies WHERE id LIKE '#%') + (SELECT count(*) FROM markers WHERE id LIKE '#%') + (SELECT count(*) FROM repeats) + (SELECT count(*) FROM resources)")
		}
		keyed := w.ends(w.propose(refundOn("1", 100), "Idempotency-Key", "k").ID, client.Executed)
		w.rejected(refundOn("2", 900))
		w.target.answerWith(hangUp)
		w.ends(w.propose(refundOn("3", 100)).ID, client.Indeterminate)

		w.clock.Advance(20 * 24 * time.Hour)
		w.sweepsUntil("the empty counter is gone", func() bool { return w.db.Count(w, "SELECT count(*) FROM tallies WHERE id LIKE '% held'") == 0 })
		w.restart(withPolicy("window: 24h", "window: 30d"))
		w.wantText("the message", w.wantState(w.propose(refundOn("4", 601), "Idempotency-Key", "l").ID, client.Pending).Message, "It has not run")
		w.card(support, w.propose(refundOn("5", 600)).ID, "Needs approval") // the 200 of three weeks ago still count

		w.clock.Advance(70 * 24 * time.Hour)
		w.sweepsUntil("they have expired", func() bool { return w.db.Count(w, "SELECT count(*) FROM proposals WHERE due_at IS NOT NULL") == 0 })
		w.clock.Advance(50 * 24 * time.Hour)
		w.sweepsUntil("only the two keys and the unknown outcome are left", func() bool { return rows() == 3 })
		w.wantJoined(refundOn("1", 100), keyed.ID, "Idempotency-Key", "k")
		w.card(support, w.propose(refundOn("3", 101)).ID, "may already have happened")
	}, allowing("args.amount <= 600", "counts: all"))
}
