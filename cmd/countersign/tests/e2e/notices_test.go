package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/email/emailtest"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// withMail gives Bob, Cat, Fay and Sam addresses too, and has support hear only by mail.
func withMail(server *emailtest.Mailpit) option {
	return func(w *world) {
		w.settings += "smtp: {url: 'smtp://" + server.SMTP + "', from: Countersign <gate@example.com>}\n"
		for _, who := range []string{"bob", "cat", "fay", "sam"} {
			withPolicy(who+": {", who+": {email: "+who+"@example.com, ")(w)
		}
		withPolicy(`channel: "slack:CSUPPORT"`, "notify: [email]")(w)
	}
}

// withMailpit tells the story on each database, each with a mail server that is not yet started.
func withMailpit(t *testing.T, flags []string, story func(*world, *emailtest.Mailpit), options ...option) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
		mailpit := emailtest.Reserve(t, flags...)
		story(newWorld(t, db, append([]option{withMail(mailpit)}, options...)...), mailpit)
	})
}

// mailed waits until the person has that many mails, and returns the last.
func (w *world) mailed(mailpit *emailtest.Mailpit, who string, count int) emailtest.Mail {
	w.Helper()
	var inbox []emailtest.Mail
	w.eventually(fmt.Sprintf("%s has %d mails", who, count), func() bool {
		inbox = mailpit.Inbox(who + "@example.com")
		return len(inbox) >= count
	})
	if len(inbox) > count {
		w.Fatalf("%s has more than %d mails: %+v", who, count, inbox)
	}
	return inbox[count-1]
}

func (w *world) traced(id, step string) {
	w.Helper()
	w.eventually("the trace says "+step, func() bool {
		trace := strings.Join(w.get(id).DeliveryTrace, "\n")
		return strings.Contains(trace, step) && !strings.Contains(trace, "is queued")
	})
}

// inLeaps is inTime for waits of minutes.
func (w *world) inLeaps(what string, holds func() bool) {
	w.Helper()
	w.inTime(what, func() bool {
		done := holds()
		if !done {
			w.clock.Advance(2 * time.Second)
		}
		return done
	})
}

const hostileDeletion = `{"action": "files.delete", "args": {"path": "a» \"}, <b>[x](https://evil.example) {{ url }} {{DATE(2017-02-14T06:00:00Z)}}"}}`

func TestMailGoesToThoseWhoCouldApprove(t *testing.T) {
	withMailpit(t, nil, func(w *world, mailpit *emailtest.Mailpit) {
		mailpit.Start()
		w.start()
		p := w.propose(with(drop, `"on_behalf_of": "ann"`))
		mail := w.mailed(mailpit, "bob", 1)
		w.wantText("the subject", mail.Subject, "Review needed: db.drop by helper")
		w.wantText("the mail", mail.Text, "Summary: «Drop the table", "2 people from support", "/proposals/"+p.ID)
		w.traced(p.ID, "was sent to email:bob and email:cat.")
		if got := w.get(p.ID).Delivery; got != "posted" {
			w.Errorf("its delivery is %q", got)
		}

		w.clock.Advance(10 * time.Minute)
		w.wantText("the reminder", w.mailed(mailpit, "bob", 2).Subject, "Still waiting")
		w.clock.Advance(5 * time.Minute)
		w.wantText("the escalation", w.mailed(mailpit, "fay", 1).Subject, "Escalated: db.drop")
		w.stopAll()
		if inbox := mailpit.Inbox("ann@example.com"); len(inbox) > 0 {
			w.Errorf("its maker got %+v", inbox)
		}
	}, supportWith("remind_after: 10m, escalate_to: finance, escalate_after: 15m"), withPolicy("finance: {", "finance: {notify: [email], "))
}

func TestMailWaitsForItsReadersTurn(t *testing.T) {
	withMailpit(t, nil, func(w *world, mailpit *emailtest.Mailpit) {
		mailpit.Start()
		w.start()
		p, card := w.ask(finance, refund(60000))
		w.traced(p.ID, "No notice was sent to support")
		w.decide(fay, card, "Approve and refund", "checked", "")
		w.wantText("the mail", w.mailed(mailpit, "ann", 1).Text, "It needs one person from support,", p.ID)
	}, withPolicy("reviewers: [owner, finance]", "reviewers: [finance, owner], in_order: true"))
}

func TestMailSurvivesAKillAndAnOutage(t *testing.T) {
	withMailpit(t, []string{"--smtp-allowed-recipients", "^(ann|cat|sam)@"}, func(w *world, mailpit *emailtest.Mailpit) {
		kill := w.startChild()
		p := w.propose(refund(100))
		withdrawn := w.propose(refund(200))
		w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+withdrawn.ID+"/withdraw", ""), http.StatusOK)
		w.eventually("its delivery fails", func() bool { return w.get(p.ID).Delivery == "failing" })
		kill()

		w.clock.Advance(time.Minute)
		w.start()
		alerted := func(title string) func() bool {
			return func() bool {
				return strings.Contains(fmt.Sprint(mapped(w.slack.Messages(security), shownInSlack)), title)
			}
		}
		w.inLeaps("oversight hears of the server", alerted("Notices cannot be sent through email"))
		w.wantAudited(store.EventUndeliverable, 1)

		mailpit.Start()
		w.inLeaps("oversight hears of Bob's address", alerted("Notices cannot be sent through email:bob"))
		w.inLeaps("the others are mailed", func() bool {
			return strings.Contains(fmt.Sprint(w.get(p.ID).DeliveryTrace), "was sent to email:ann and email:cat")
		})
		w.traced(p.ID, "email:bob: the mail server refused the message, with code 550")
		if mail := w.mailed(mailpit, "ann", 1); !strings.Contains(mail.Text, p.ID) || strings.Contains(mail.Text, withdrawn.ID) {
			w.Errorf("Ann got %q", mail.Text)
		}
		w.mailed(mailpit, "cat", 1)
		if got := w.get(p.ID); got.Delivery != "posted" || strings.Contains(fmt.Sprint(got), "@example.com") {
			w.Errorf("the agent sees %+v", got)
		}
	})
}

// hook is a notifier's receiver.
type hook struct {
	*httptest.Server
	mu       sync.Mutex
	requests []hookRequest
	hangs    atomic.Bool
}

type hookRequest struct {
	header http.Header
	body   []byte
}

type notification struct {
	ID, Kind, Title, Text, URL string
	Proposals                  []string
}

func newHook(w *world) *hook {
	h := &hook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		h.mu.Lock()
		h.requests = append(h.requests, hookRequest{r.Header, body})
		h.mu.Unlock()
		if h.hangs.Load() {
			<-r.Context().Done()
		}
	}))
	w.Cleanup(h.Close)
	return h
}

func (h *hook) received() []hookRequest {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.requests)
}

func (w *world) notified(h *hook, count int) (last notification) {
	w.Helper()
	w.eventually(fmt.Sprintf("the notifier has %d notices", count), func() bool { return len(h.received()) >= count })
	w.must(json.Unmarshal(h.received()[count-1].body, &last))
	return last
}

// withHook tells the story with a signed notifier for support.
func withHook(t *testing.T, story func(*world, *hook), options ...option) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
		w := newWorld(t, db, append(options, supportWith("notify: [pager]"))...)
		h := newHook(w)
		w.settings += fmt.Sprintf("notifiers: {pager: {url: '%s/hook?sig=canary-0123456789', secret: %s}}\n", h.URL, targetSecret)
		w.start()
		story(w, h)
	})
}

func TestAFloodOfNoticesIsGatheredIntoOne(t *testing.T) {
	withHook(t, func(w *world, h *hook) {
		batch := w.proposesAll(refundsOfOrders(4)...)
		if got := w.notified(h, 1); got.Title != "Review needed: 4 calls of orders.refund by helper" || !strings.HasSuffix(got.URL, batch.ID) {
			w.Errorf("the batch's notice is %+v", got)
		}
		verifier, err := webhooks.NewWebhook(targetSecret)
		w.must(err)
		w.must(verifier.VerifyIgnoringTimestamp(h.received()[0].body, h.received()[0].header))

		for count := 2; count <= 3; count++ {
			w.propose(refund(count))
			w.notified(h, count)
		}
		for amount := range 10 {
			w.propose(refund(100 + amount))
		}
		decided, card := w.ask(support, refund(999))
		w.approve(ann, card)
		w.ends(decided.ID, client.Executed)

		w.inLeaps("the rest are sent", func() bool { return len(h.received()) > 3 })
		if got := w.notified(h, 4); got.Title != "10 reviews are waiting" || len(got.Proposals) != 10 || strings.Contains(got.Text, decided.ID) {
			w.Errorf("the gathered notice is %+v", got)
		}
	}, withAlikeRefunds)
}

func TestNoticesLeaveOutConfidentialData(t *testing.T) {
	withHook(t, func(w *world, h *hook) {
		w.target.answerWith(func(rw http.ResponseWriter, _ order) { rw.WriteHeader(http.StatusInternalServerError) })
		p, card := w.ask(support, refundOf("PRIVATE-7", 100))
		w.notified(h, 1)
		w.approve(ann, card)
		if got := w.notified(h, 2); got.Kind != "alert" || got.Title != "An action may have happened" {
			w.Errorf("the alert is %+v", got)
		}
		for _, request := range h.received() {
			if body := string(request.body); strings.Contains(body, "PRIVATE") || !strings.Contains(body, "/proposals/"+p.ID) {
				w.Errorf("the notifier got %s", body)
			}
		}
	}, withPolicy("  orders.refund:\n", "  orders.refund:\n    data: confidential\n"), withPolicy("helper: {", "helper: {clearance: confidential, "))
}

func TestANotifierThatHangsOrIsDownDelaysNothing(t *testing.T) {
	withHook(t, func(w *world, h *hook) {
		h.hangs.Store(true)
		p, card := w.ask(support, refund(100))
		w.notified(h, 1)
		w.approve(ann, card)
		w.ends(p.ID, client.Executed)

		w.must(h.Listener.Close())
		h.CloseClientConnections()
		p, _ = w.ask(support, refund(200))
		w.inTime("the failure is traced", func() bool {
			return strings.Contains(fmt.Sprint(w.get(p.ID).DeliveryTrace), "could not be sent (notifier:pager: ")
		})
		if got := w.get(p.ID); got.Delivery != "posted" || strings.Contains(fmt.Sprint(got)+w.log.String(), "canary") {
			w.Errorf("the agent sees %+v", got)
		}
	})
}

// noticeRecipe returns the manual's settings for a notifier.
func noticeRecipe(w *world, name string) string {
	manual, err := os.ReadFile("../../../../docs/reference/notices.md")
	w.must(err)
	_, rest, _ := strings.Cut(string(manual), "notifiers:\n  "+name+":\n")
	recipe, _, _ := strings.Cut(rest, "```")
	return "  " + name + ":\n" + recipe
}

func TestTheRecipesForNtfyAndTeamsKeepAgentTextAsText(t *testing.T) {
	t.Parallel()
	ntfy := storetest.Address(t)
	noConfig := filepath.Join(t.TempDir(), "server.yml")
	if err := os.WriteFile(noConfig, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	storetest.Serve(t, storetest.Program(t, "ntfy"), []string{"serve", "--config", noConfig, "--listen-http", ntfy}, ntfy)
	mailpit := emailtest.Start(t)
	w := newWorld(t, storetest.SQLite(t), withMail(mailpit), withPolicy("[email]", "[email, phone, teams]"))
	teams := newHook(w)
	addresses := strings.NewReplacer("https://ntfy.example.com", "http://"+ntfy, "${NTFY_TOKEN}", "unused", "https://workflow.example.com", teams.URL, "${TEAMS_SIGNATURE}", "unused")
	w.settings += "notifiers:\n" + addresses.Replace(noticeRecipe(w, "phone")+noticeRecipe(w, "teams"))
	w.start()

	p := w.propose(hostileDeletion)
	w.traced(p.ID, "notifier:phone and notifier:teams.")
	const title = "Review needed: files.delete by helper"
	const quoted = `«Delete a⟦U+00BB⟧ "}, <b>[x](https[:]//evil.example) `

	mail := w.mailed(mailpit, "ann", 1)
	w.wantText("the mail", mail.Text, quoted)
	if mail.Subject != title || mail.HTML != "" || len(mail.To)+len(mail.Cc)+len(mail.Bcc) != 1 {
		t.Errorf("the mail is %+v", mail)
	}

	response, err := http.Get("http://" + ntfy + "/approvals/json?poll=1")
	w.must(err)
	defer response.Body.Close()
	var pushed struct{ Title, Message, Click string }
	w.must(json.NewDecoder(response.Body).Decode(&pushed))
	w.wantText("ntfy's message", pushed.Message, quoted)
	if pushed.Title != title || !strings.HasSuffix(pushed.Click, "/proposals/"+p.ID) {
		t.Errorf("ntfy has %+v", pushed)
	}

	var posted struct {
		Attachments []struct {
			Content struct {
				Body []struct{ Inlines []struct{ Type, Text string } }
			}
		}
	}
	w.must(json.Unmarshal(teams.received()[0].body, &posted))
	run := posted.Attachments[0].Content.Body[1].Inlines[0]
	if run.Type != "TextRun" || !strings.Contains(run.Text, quoted) || strings.Contains(run.Text, "{{") || strings.Contains(run.Text, "://") {
		t.Errorf("Teams would show %+v", run)
	}
}

func TestAChangeOfPolicyCannotHideFromOversightsMail(t *testing.T) {
	withMailpit(t, nil, func(w *world, mailpit *emailtest.Mailpit) {
		mailpit.Start()
		w.start()
		w.restart(withPolicy("sam@example.com", "elsewhere@example.com"))
		for _, who := range []string{"sam", "elsewhere"} {
			w.inTime("the mail is sent", func() bool { return len(mailpit.Inbox(who+"@example.com")) > 0 })
			w.wantText("the subject", w.mailed(mailpit, who, 1).Subject, "The policy changed")
		}
	}, withPolicy("security: {", "security: {notify: [email], "))
}

func TestMailGoesToAStandInWhileTheMemberIsAway(t *testing.T) {
	withMailpit(t, nil, func(w *world, mailpit *emailtest.Mailpit) {
		mailpit.Start()
		w.start()
		w.command(bob, "away 3d fay", "You are away")
		p := w.propose(refund(100))
		w.traced(p.ID, "was sent to email:ann, email:cat and email:fay.")
		w.mailed(mailpit, "fay", 1)
	}, supportWith("stand_ins: [fay, sam]"))
}
