package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store/storetest"
)

// browse reads a page of the console as that person.
func (w *world) browse(who policy.Principal, path string) reply {
	recorder := httptest.NewRecorder()
	w.must(w.Console.SignIn(w.Context(), recorder, who))
	cookie, _, _ := strings.Cut(recorder.Header().Get("Set-Cookie"), ";")
	return w.call("", http.MethodGet, path, "", "Cookie", cookie)
}

func TestTheConsoleShowsEachPersonOnlyTheirGroupsProposals(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		mail, large, release := w.propose(email).ID, w.propose(refund(500_000)).ID, w.propose(deploy).ID
		denied := w.propose(`{"action": "keys.export", "args": {}}`).ID
		for who, visible := range map[policy.Principal]string{
			"ann": mail + large, "fay": large, "slack:" + pat: release, "sam": mail + large + release + denied, "out": "",
		} {
			queue := w.browse(who, "/").body
			for _, id := range []string{mail, large, release, denied} {
				want := strings.Contains(visible, id)
				if listed, opens := strings.Contains(queue, id), w.browse(who, "/proposals/"+id).status == http.StatusOK; listed != want || opens != want {
					w.Errorf("for %s, %s is listed: %t, opens: %t; want %t", who, id, listed, opens, want)
				}
			}
		}
	})
}

func TestServeOffersNoWayToPickAPerson(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(email)
		for _, path := range []string{"/", "/proposals/" + p.ID, "/demo", "/demo/people"} {
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				if r := w.call(helperToken, method, path, "person=ann"); r.status < 400 || r.header.Get("Set-Cookie") != "" || strings.Contains(r.body, "dana@") {
					w.Errorf("%s %s gave %d", method, path, r.status)
				}
			}
		}
	})
}

func TestASignInLinkWorksOnceAndBriefly(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		p := w.propose(email)
		link := func() string {
			return strings.TrimPrefix(w.command(ann, "console", "works once").Links[0], "https://gate.example.com")
		}
		// The agents' client follows the redirect without the cookie, so this one stops at it.
		open := func(method, path string) (int, string) {
			request, err := http.NewRequest(method, w.url+path, nil)
			w.must(err)
			response, err := agentClient.Transport.RoundTrip(request)
			w.must(err)
			defer response.Body.Close()
			cookie, _, _ := strings.Cut(response.Header.Get("Set-Cookie"), ";")
			return response.StatusCode, cookie
		}
		w.command(onlooker, "console", "none of the policy's groups")

		path, late := link(), link()
		if status, cookie := open(http.MethodGet, path); status != http.StatusOK || cookie != "" {
			w.Errorf("a preview got %d and the cookie %q", status, cookie)
		}
		_, cookie := open(http.MethodPost, path)
		w.restart()
		w.wantText("the queue", w.call("", http.MethodGet, "/", "", "Cookie", cookie).body, p.ID)
		if status, _ := open(http.MethodPost, path); status != http.StatusGone {
			w.Errorf("a second use got %d", status)
		}
		w.clock.Advance(5 * time.Minute)
		if status, _ := open(http.MethodPost, late); status != http.StatusGone {
			w.Errorf("a late use got %d", status)
		}
	}, withSettings("\nagents:", "\npublic_url: https://gate.example.com\nagents:"))
}

func TestACommanderOverridesInTheConsoleWhileChatIsDown(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for _, method := range []slacktest.Method{slacktest.UserInfo, slacktest.PostMessage} {
			w.slack.Fail(method, slacktest.Status(http.StatusServiceUnavailable))
		}
		p := w.propose(deploy)
		w.presses(commander, w.types(commander, "override "+p.ID+" INC-7 outage"), "Override and deploy")
		w.ends(p.ID, client.Executed)
	}, onConsole)
}

func TestAMistypedCommandIsAnsweredWithTheRightForm(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t))
	w.start()
	w.command(commander, "overide abc", `There is no command "overide". Did you mean "override"?`, "/countersign override [ID INCIDENT CODE]")
	if reply := w.command(commander, "frobnicate", `There is no command "frobnicate".`); reply.Contains("Did you mean") {
		w.Error("a command was suggested for a word that is like none")
	}
	w.command(ann, "mark", "/countersign mark ID reversed|incident")
	w.command(ann, "help", "/countersign mark ID reversed|incident", "/countersign settle ID executed|failed")
	w.command(commander, "pause helper now", "Nothing was done", "/countersign pause [SCOPE]")
	w.command(sam, "close 0123456789", "/countersign close ID COMMENT")
	w.command(ann, "", "/countersign help")
}
