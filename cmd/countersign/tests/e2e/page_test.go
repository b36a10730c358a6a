package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/net/html"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/policy"
)

// pageText returns the words of a page that the person can open.
func (w *world) pageText(who policy.Principal, path string) string {
	w.Helper()
	r := w.browse(who, path)
	if r.status != http.StatusOK {
		w.Fatalf("%s got %d for %s:\n%s", who, r.status, path, r.body)
	}
	return html.UnescapeString(regexp.MustCompile(`<[^>]*>`).ReplaceAllString(r.body, ""))
}

func (w *world) pageLacks(who policy.Principal, path string, parts ...string) {
	w.Helper()
	text := w.pageText(who, path)
	for _, part := range parts {
		if strings.Contains(text, part) {
			w.Errorf("%s shows %q to %s", path, part, who)
		}
	}
}

func (w *world) pageInOrder(who policy.Principal, path string, parts ...string) {
	w.Helper()
	text := w.pageText(who, path)
	for rest, i := text, 0; i < len(parts); i++ {
		var found bool
		if _, rest, found = strings.Cut(rest, parts[i]); !found {
			w.Fatalf("%s lacks %q after %q:\n%s", path, parts[i], parts[:i], strings.Join(strings.Fields(text), " "))
		}
	}
}

func (w *world) pageLists(who policy.Principal, path string, want ...string) (next string) {
	w.Helper()
	r := w.browse(who, path)
	var got []string
	for _, match := range regexp.MustCompile(`id="proposal-(\w+)"`).FindAllStringSubmatch(r.body, -1) {
		got = append(got, match[1])
	}
	if r.status != http.StatusOK || !slices.Equal(got, want) {
		w.Errorf("%s got %d and %q for %s, want %q", who, r.status, got, path, want)
	}
	if link := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(r.body); link != nil {
		return html.UnescapeString(link[1])
	}
	return ""
}

func TestHistoryIsFilteredWithinWhatEachPersonMaySee(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		mail, firstDay := w.propose(email).ID, w.clock.Now().UTC().Format(time.DateOnly)
		w.clock.Advance(24 * time.Hour)
		large, release := w.propose(refund(500_000)).ID, w.propose(deploy).ID
		denied, secondDay := w.propose(`{"action": "keys.export", "args": {}}`).ID, w.clock.Now().UTC().Format(time.DateOnly)

		for query, want := range map[string][]string{
			"": {denied, release, large, mail}, "q=" + strings.ToUpper(large): {large}, "q=DANA@": {mail}, "q=%25": nil, "q=_": nil,
			"action=deploy.release": {release}, "agent=other": nil, "agent=helper&state=denied": {denied}, "group=finance": {large},
			"to=" + firstDay: {mail}, "from=" + secondDay + "&group=support": {large}, "from=2999-01-01": nil,
		} {
			w.pageLists("sam", "/history?"+query, want...)
		}
		w.pageLists("ann", "/history", large, mail)
		for _, query := range []string{"q=" + release, "q=service", "group=oncall", "action=deploy.release"} {
			w.pageLists("ann", "/history?"+query)
		}
		w.pageLists("out", "/history")
		for _, query := range []string{"from=soon", "state=lost", "before=x", "q=%00", "q=%ff", "from=2030-01-02&to=2030-01-01"} {
			if r := w.browse("sam", "/history?"+query); r.status != http.StatusBadRequest || !strings.Contains(r.body, `role="alert"`) {
				w.Errorf("%s gave %d", query, r.status)
			}
		}
	})
}

func TestHistoryIsPagedAndSaysWhereItStopped(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var ids []string
		for i := range 27 {
			ids = slices.Insert(ids, 0, w.propose(fmt.Sprintf(`{"action": "db.drop", "args": {"table": "t%d"}}`, i)).ID)
		}
		w.pageLists("ann", w.pageLists("ann", "/history?q=db/", ids[:25]...), ids[25:]...)

		w.db.Exec(w, `WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)
			INSERT INTO proposals (id, seq, agent, action, resource, audience, state, progress, terms, intent)
			SELECT 'filler' || i, 1000 + i, 'helper', 'other', '', ' ', 'denied', '{}', '{"created_at": "2030-01-01T00:00:00Z"}', '' FROM n`)
		w.pageInOrder("ann", "/history?q=db/t0", "Only part of the history was searched: 20,000 proposals, back to 1 Jan 2030")
		older := w.pageLists("ann", "/history?q=db/t0")
		if next := w.pageLists("ann", older, ids[26]); next != "" {
			w.Errorf("the last page leads on to %s", next)
		}
		w.pageLacks("ann", older, "Only part")
	})
}

func TestTheTimelineTellsEveryStepAndOutlastsErasure(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p, card := w.ask(support, email)
		w.answered(onlooker, card, "Approve and send")
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)
		path := "/proposals/" + p.ID + "/timeline"
		steps := []string{"helper proposed it", "The policy asked for", "Onlooker was refused: they are not in a group that may do this", "Ann approved for support", "slack:UANN", "member of support", "Call 1 was accepted", "Executed"}
		w.pageInOrder("bob", path, steps...)
		if status := w.browse("fay", path).status; status != http.StatusNotFound {
			w.Errorf("another group got %d", status)
		}

		w.eventually("it is erased", func() bool {
			w.clock.Advance(time.Hour)
			return strings.Contains(w.browse("ann", path).body, "was erased")
		})
		w.pageInOrder("bob", path, append(steps, "Its content was erased")...)
		w.pageInOrder("bob", "/history", "email.send", "content erased")
		w.pageLists("bob", "/history?q=dana")
		for _, page := range []string{path, "/history", "/"} {
			w.pageLacks("bob", page, "dana")
		}
	}, withSettings("\nagents:", "\nretention: 24h\nagents:"))
}

func TestTheTimelineLinksAProposalToItsSuccessor(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		first := w.propose(email).ID
		w.restart(withPolicy("button: Approve and send", "button: Send it"))
		w.inTime("it is superseded", func() bool { return w.get(first).SupersededBy != "" })
		second := w.get(first).SupersededBy
		w.wantText("the first", w.browse("ann", "/proposals/"+first+"/timeline").body, `href="/proposals/`+second+`/timeline"`)
		w.wantText("the second", w.browse("ann", "/proposals/"+second+"/timeline").body, `href="/proposals/`+first+`/timeline"`)
	})
}

func TestOpenOverridesAndSecondLooksAreListedUntilClosed(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		release := w.propose(deploy).ID
		w.presses(commander, w.types(commander, "override "+release+" INC-7 outage"), "Override and deploy")
		mail, card := w.shows(email)
		w.presses(ann, card, "Approve and send")
		w.ends(release, client.Executed)
		w.ends(mail.ID, client.Executed)

		w.pageInOrder("sam", "/reviews", "Open overrides", "Max overrode it for INC-7", "Second looks", mail.ID)
		w.pageInOrder("slack:"+pat, "/reviews", release)
		w.pageLacks("ann", "/reviews", release, mail.ID)
		w.types(sam, "close "+release+" fine")
		w.types(sam, "close "+mail.ID+" fine")
		w.pageLacks("sam", "/reviews", release, mail.ID)
	}, onConsole, withPolicy("{group: security}", "{group: security, sample: 1}"))
}

func TestLimitsAndThePolicyShowEachPersonTheirOwnPart(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.propose(refund(300))
		w.propose(refund(400))
		w.propose(deploy)
		w.propose(drop)

		w.pageInOrder("ann", "/limits", "daily-refunds", "Enforced", "All currencies count together", "700 of 1,000 minor units", "per-order", "Shadow", "A-1", "2 of 2, used up", "per-target", "db/orders")
		w.pageLacks("ann", "/limits", "service/api", "deploys")
		w.pageInOrder("sam", "/limits", "daily-refunds", "deploys", "1 of 9", "service/api")
		w.pageLacks("out", "/limits", "daily-refunds")

		w.pageInOrder("sam", "/policy", "Policy 1", string(policy.DigestOf([]byte(w.policy))), strings.TrimSpace(w.policy))
		w.pageInOrder("fay", "/policy", "Policy 1", "groups.finance", "actions.orders.refund", "minimum: 1", "rules.large-refund", "limits.daily-refunds")
		w.pageLacks("fay", "/policy", "email.send", "deploy", "UANN", "commanders", "groups.support")
		w.pageInOrder("ann", "/policy", "owners[1]", "actions.email.send", "format: email")
		if status := w.browse("out", "/policy").status; status != http.StatusNotFound {
			w.Errorf("someone in no group got %d", status)
		}

		w.command(ann, "reject-all helper not_needed", "Rejected")
		w.pageLacks("ann", "/limits", "700 of 1,000")
		w.pageLacks("ann", "/limits", "A-1")
	}, withPolicy("\noverrides:", `
limits:
  - {name: daily-refunds, actions: [orders.refund], sum: args.amount, window: 1h, max: 1000}
  - {name: per-order, actions: [orders.refund], per: [args.order], window: 1h, max: 2, shadow: true}
  - {name: per-target, actions: [db.drop, deploy.release], per: [resource], window: 1h, max: 5}
  - {name: deploys, actions: [deploy.release], window: 1h, max: 9}
overrides:`))
}

func TestSignOutEndsEveryCopyOfTheCookie(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		signedIn := httptest.NewRecorder()
		w.must(w.Console.SignIn(w.Context(), signedIn, "ann"))
		cookie, _, _ := strings.Cut(signedIn.Header().Get("Set-Cookie"), ";")
		csrf := regexp.MustCompile(`name="csrf" value="(\w+)"`).FindStringSubmatch(w.call("", http.MethodGet, "/", "", "Cookie", cookie).body)[1]
		w.call("", http.MethodPost, "/sign-out", "csrf="+csrf, "Cookie", cookie, "Content-Type", "application/x-www-form-urlencoded")

		w.restart()
		for _, path := range []string{"/", "/history", "/reviews", "/limits", "/policy", "/proposals/0123456789/timeline"} {
			if r := w.call("", http.MethodGet, path, "", "Cookie", cookie); r.status != http.StatusUnauthorized || strings.Contains(r.body, "Signed in as") {
				w.Errorf("the copy got %d for %s", r.status, path)
			}
		}
		w.pageInOrder("ann", "/", "Inbox") // her other sessions go on
		w.wantAudit("", "policy_published", "signed_out")
	})
}

func TestTheTimelineSaysWhereItStoppedLookingForRefusals(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		path := "/proposals/" + w.propose(email).ID + "/timeline"
		w.pageLacks("ann", path, "Refused attempts")
		w.db.Exec(w, `INSERT INTO audit_entries (seq, entry, hash) SELECT seq + 20000, '{"at": "2030-01-01T00:00:00Z"}', '' FROM proposals`)
		w.pageInOrder("ann", path, "helper proposed it", "Refused attempts and other side notes are shown up to 1 Jan 2030")
	})
}
