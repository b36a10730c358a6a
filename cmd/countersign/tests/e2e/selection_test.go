package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/measure"
)

// refundsVary lets that many refunds share a card, if they have one currency.
func refundsVary(most int) option {
	const button = "    button: Approve and refund\n"
	return withPolicy(button, button+fmt.Sprintf("    batch: {vary: [order, amount], max: %d}\n", most))
}

func refundIn(currency string, order int) string {
	return fmt.Sprintf(`{"action": "orders.refund", "args": {"order": "B-%d", "amount": 100, "currency": %q}}`, order, currency)
}

// proposeAtOnce returns the id of a batch or plan, and those of its proposals.
func (w *world) proposeAtOnce(inOrder bool, items ...string) (id string, proposals []string) {
	w.Helper()
	request := fmt.Sprintf(`{"in_order": %t, "items": [%s]}`, inOrder, strings.Join(items, ","))
	batch := decode[struct {
		ID        string
		Proposals []struct{ ID string }
	}](w, w.call(helperToken, http.MethodPost, "/v1/batches", request), http.StatusCreated)
	for _, p := range batch.Proposals {
		proposals = append(proposals, p.ID)
	}
	return batch.ID, proposals
}

// selects submits the queue's form, and returns what the next page says and the id of its card.
func (w *world) selects(who string, ids ...string) (text, cardID string) {
	w.Helper()
	page, err := w.surface.(*consoleSurface).visit(who, "/selections", url.Values{"proposal": ids})
	w.must(err)
	path := attribute(element(page, "id", "live"), "data-refresh-url")
	return shownOnPage(element(page, "id", "content")).text, strings.TrimPrefix(path, "/proposals/")
}

func (w *world) wantOffered(want ...string) {
	w.Helper()
	var got []string
	for _, match := range regexp.MustCompile(`name="proposal" value="(\w+)"`).FindAllStringSubmatch(w.browse("ann", "/").body, -1) {
		got = append(got, match[1])
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		w.Errorf("the queue offers to select %q, want %q", got, want)
	}
}

func TestASharedCardIsOneEntryInEachList(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var refunds []string
		for order := range 55 { // more than a page
			refunds = append(refunds, refundIn("USD", order))
		}
		batch, items := w.proposeAtOnce(false, refunds...)
		w.clock.Advance(time.Second)
		behind := w.propose(refund(700)).ID

		if next := w.pageLists("ann", "/", batch, behind); next != "" {
			w.Errorf("the queue goes on at %s", next)
		}
		w.wantOffered()
		w.must(w.slack.OpenHome(ann).Err)
		home := w.slack.WaitHome(ann, "56 proposals", "/countersign show "+batch, behind)
		pending := w.command(ann, "pending", batch, "55 calls of orders.refund", behind)
		if strings.Contains(home.Text+pending.Text, items[0]) {
			w.Errorf("an item is listed by itself:\n%s\n%s", home.Text, pending.Text)
		}
		w.pageLists("ann", "/proposals/"+batch, items...)
		w.pageLacks("ann", "/proposals/"+batch, "Timeline")
		w.pageInOrder("ann", "/proposals/"+items[0], "Timeline")

		w.call(helperToken, http.MethodPost, "/v1/batches/"+batch+"/withdraw", "")
		w.pageLists("ann", "/", behind, batch)
	}, refundsVary(200))
}

func TestAPlanIsListedWholeOnlyForThoseWhoMaySeeEachStep(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		const lookup = `{"action": "orders.lookup", "args": {"order": "A-1"}}`
		plan, steps := w.proposeAtOnce(true, lookup, deploy)
		w.pageLists("slack:"+pat, "/", plan)
		w.pageLists("ann", "/", steps[0])
		if page := w.browse("slack:"+pat, "/proposals/"+steps[1]).body; strings.Contains(page, `name="token"`) {
			w.Error("a step has buttons of its own")
		}
	})
}

func TestAlikeProposalsAreSelectedAndDecidedTogether(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		start := w.clock.Now()
		first := w.propose(refundIn("USD", 1)).ID
		w.propose(refundIn("EUR", 2))
		w.wantOffered()
		second, third := w.propose(refundIn("USD", 3)).ID, w.propose(refundIn("USD", 4)).ID
		w.wantOffered(first, second, third)

		_, id := w.selects(ann, third, first)
		w.pageLists("ann", "/proposals/"+id, first, third)
		w.wantState(first, client.Pending)
		w.presses(ann, w.reads(id, "Selection "+id, "B-1", "B-4"), "Approve and refund all 2")
		w.ends(first, client.Executed)
		w.ends(third, client.Executed)
		w.wantState(second, client.Pending)

		period := measure.Period{From: start.Add(-time.Hour), To: start.Add(time.Hour)}
		report, err := measure.Read(w.Context(), w.records().MeasureSource(), period, measure.ByTier, w.clock.Now())
		w.must(err)
		if counts := report.Total.Counts; counts[measure.Decisions] != 1 || counts[measure.SavedByBatches] != 1 {
			w.Errorf("the report counts %v", counts)
		}
		w.pageInOrder("ann", "/measures", "Decisions saved", "By batches")
		w.wantEffects(2)
	}, onConsole, refundsVary(3))
}

func TestASelectionThatCouldNotShareACardIsExplained(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var alike []string
		for order := range 4 {
			alike = append(alike, w.propose(refundIn("USD", order)).ID)
		}
		euros, large := w.propose(refundIn("EUR", 5)).ID, w.propose(refund(500_000)).ID
		_, batched := w.proposeAtOnce(false, refundIn("USD", 6), refundIn("USD", 7))
		gone := w.propose(refundIn("USD", 8)).ID
		w.call(helperToken, http.MethodPost, "/v1/proposals/"+gone+"/withdraw", "")

		for want, ids := range map[string][]string{
			"Select at least two":       {alike[0], alike[0]},
			"are not alike":             {alike[0], euros},
			"must be decided by itself": {alike[0], large},
			"already shares the card":   {alike[0], batched[0]},
			"is no longer waiting":      {alike[0], gone},
			"takes at most 3":           alike,
			"does not fit this page":    {alike[0], "?"},
		} {
			text, _ := w.selects(ann, ids...)
			w.wantText("the answer", text, want)
		}
		text, _ := w.selects(fay, alike[:2]...)
		w.wantText("the answer to another group", text, "Not found")

		signedIn := httptest.NewRecorder()
		w.must(w.Console.SignIn(w.Context(), signedIn, "ann"))
		cookie, _, _ := strings.Cut(signedIn.Header().Get("Set-Cookie"), ";")
		form := url.Values{"proposal": alike[:2]}.Encode()
		r := w.call("", http.MethodPost, "/selections", form, "Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded")
		if r.status != http.StatusForbidden {
			w.Errorf("a form without its token got %d", r.status)
		}
	}, onConsole, refundsVary(3))
}

func TestASharedCardIsOnOnlyOnePageOfTheQueue(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		// All are due at the same moment, so the items of the cards are mixed.
		var refunds []string
		for order := range 120 {
			refunds = append(refunds, refundIn("USD", order))
		}
		w.proposeAtOnce(false, refunds...)

		first := w.browse("ann", "/").body
		next := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(first)
		if next == nil {
			w.Fatal("the queue has one page")
		}
		entries := regexp.MustCompile(`id="proposal-\w+"`).FindAllString(first+w.browse("ann", strings.ReplaceAll(next[1], "&amp;", "&")).body, -1)
		if distinct := slices.Compact(slices.Sorted(slices.Values(entries))); len(entries) != 60 || len(distinct) != 60 {
			w.Errorf("the pages have %d entries for %d cards, want 60", len(entries), len(distinct))
		}
	}, onConsole, refundsVary(2))
}
