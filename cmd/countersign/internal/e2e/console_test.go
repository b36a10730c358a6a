package e2e

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/policy"
)

// browse reads a page of the console as that person.
func (w *world) browse(who policy.Principal, path string) reply {
	recorder := httptest.NewRecorder()
	w.Console.SignIn(recorder, who)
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

func TestServeOffersNoWayIntoTheConsole(t *testing.T) {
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
