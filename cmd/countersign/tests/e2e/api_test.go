package e2e

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/store/storetest"
)

func TestBadRequestsGetAClearErrorAndLeaveNothingBehind(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		for _, bad := range []struct {
			body   string
			status int
			says   string
		}{
			{"", http.StatusBadRequest, "body"},
			{"action=email.send", http.StatusBadRequest, "not valid JSON"},
			{email + "{}", http.StatusBadRequest, "extra text after the JSON"},
			{with(email, `"why": "`+"\xff"+`"`), http.StatusBadRequest, "UTF-8"},
			{strings.Replace(email, `"body"`, `"to": [], "body"`, 1), http.StatusBadRequest, "/args/to is repeated"},
			{`{"action": "files.delete", "args": {"path": "a", "x": ` + strings.Repeat("[", 70) + strings.Repeat("]", 70) + `}}`, http.StatusBadRequest, "deeper than 64"},
			{with(email, `"why": "`+strings.Repeat("x", 64<<10)+`"`), http.StatusRequestEntityTooLarge, "max_body"},
			{`[]`, http.StatusUnprocessableEntity, "body must be an object"},
			{`{"args": {}}`, http.StatusUnprocessableEntity, "action is required"},
			{`{"action": "a\u0000", "args": {}}`, http.StatusUnprocessableEntity, "action is not"},
			{`{"action": "email.send"}`, http.StatusUnprocessableEntity, "args is required"},
			{with(email, `"doubts": "none"`), http.StatusUnprocessableEntity, "doubts must be a list"},
			{`{"action": "files.delete", "args": {"path": "a\u0000"}}`, http.StatusUnprocessableEntity, "NUL"},
		} {
			w.wantProblem(w.post(bad.body), bad.status, bad.says)
		}
		for _, query := range []string{"wait=soon", "wait=6m", "wiat=1s"} {
			w.wantProblem(w.call(helperToken, http.MethodPost, "/v1/proposals?"+query, email), http.StatusUnprocessableEntity, query[:4])
		}
		w.wantProblem(w.call(helperToken, http.MethodGet, "/v1/nothing", ""), http.StatusNotFound)
		w.wantProblem(w.call(helperToken, http.MethodGet, "/v1/proposals/%00", ""), http.StatusNotFound)

		unannounced, err := http.NewRequest(http.MethodPost, w.url+"/v1/proposals", io.MultiReader(strings.NewReader(email+strings.Repeat(" ", 64<<10))))
		w.must(err)
		unannounced.Header.Set("Authorization", "Bearer "+helperToken)
		response, err := agentClient.Do(unannounced)
		w.must(err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusRequestEntityTooLarge {
			w.Errorf("a chunked body past the limit got %d", response.StatusCode)
		}
		w.wantNoProposals()
		w.wantEffects(0)
		w.wantMessages(support, 0)
	}, withSettings("\nagents:", "\nmax_body: 64KiB\nagents:"))
}

func TestTokensNameTheirAgentAndCanBeRotated(t *testing.T) {
	const second, third = "second-token-of-helper-012345", "third-token-of-helper-0123456"
	var file string
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t), func(w *world) {
		file = filepath.Join(w.TempDir(), "token")
		w.must(os.WriteFile(file, []byte(second+"\n"), 0o600))
		withSettings(helperToken, "["+helperToken+", {file: '"+file+"'}]")(w)
	})
	w.start()

	p := w.propose(email)
	read := func(token string) reply {
		return w.call(token, http.MethodGet, "/v1/proposals/"+strings.ToUpper(p.ID), "")
	}
	w.proposal(read(second), http.StatusOK)
	w.must(os.WriteFile(file, []byte(third), 0o600))
	w.proposal(read(third), http.StatusOK)
	w.wantProblem(read(otherToken), http.StatusNotFound)

	w.must(os.WriteFile(file, nil, 0o600))
	for _, token := range []string{second, third, "", helperToken[:25]} {
		w.wantProblem(read(token), http.StatusUnauthorized)
	}
}

func TestAnAgentIsHeldToItsRate(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		w.propose(refund(1))
		w.propose(refund(2))
		tooFast := w.post(refund(3))
		if w.wantProblem(tooFast, http.StatusTooManyRequests); tooFast.header.Get("Retry-After") == "" {
			w.Error("there is no Retry-After")
		}
		w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email), http.StatusCreated)
		w.clock.Advance(time.Second)
		w.propose(refund(3))
	}, withSettings(helperToken, helperToken+", rate: 2"))
}

func TestARepeatWithoutAKeyJoinsWhatIsOpenOrJustRan(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		replies := make([]reply, 10)
		var repeats sync.WaitGroup
		for i := range replies {
			repeats.Go(func() { replies[i] = w.post(email) })
		}
		repeats.Wait()
		slices.SortFunc(replies, func(a, b reply) int { return b.status - a.status })
		p := w.proposal(replies[0], http.StatusCreated)
		joins := func(r reply) {
			w.Helper()
			if repeat := w.proposal(r, http.StatusOK); repeat.ID != p.ID || !strings.Contains(repeat.Message, "repeats an earlier proposal") || strings.Contains(repeat.Message, "  ") {
				w.Errorf("the repeat got %+v", repeat)
			}
		}
		for _, r := range replies[1:] {
			joins(r)
		}

		w.approve(ann, w.card(support, p.ID))
		w.ends(p.ID, client.Executed)
		joins(w.post(with(email, `"why": "put another way"`)))
		w.clock.Advance(10 * time.Minute)
		w.propose(email)

		const read = `{"action": "orders.lookup", "args": {"order": "A-1"}}`
		w.ends(w.propose(read).ID, client.Executed)
		w.ends(w.propose(read).ID, client.Executed)
		w.wantEffects(3)
	})
}

func TestAWaitEndsWithItsTime(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		answer := make(chan reply, 1)
		go func() { answer <- w.call(helperToken, http.MethodPost, "/v1/proposals?wait=2s", email) }()
		w.inTime("the agent is answered", func() bool { return len(answer) > 0 })
		if p := w.proposal(<-answer, http.StatusCreated); p.State != client.Pending || p.Done {
			w.Errorf("the agent was told %+v", p)
		}
	})
}

func TestAnAgentListsItsOwnProposalsInPages(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var want, got []string
		for i := range 5 {
			want = slices.Insert(want, 0, w.propose(refund(100+i)).ID)
		}
		w.proposal(w.call(otherToken, http.MethodPost, "/v1/proposals", email), http.StatusCreated)
		for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
			page := decode[client.ProposalPage](w, w.call(helperToken, http.MethodGet, "/v1/proposals?limit=2&cursor="+cursor, ""), http.StatusOK)
			for _, p := range page.Proposals {
				got = append(got, p.ID)
			}
			cursor = page.Next
		}
		if !slices.Equal(got, want) {
			w.Errorf("the list is %q, want %q", got, want)
		}
	})
}

func TestTheAPIDescribesItself(t *testing.T) {
	t.Parallel()
	w := newWorld(t, storetest.SQLite(t))
	w.start()

	actions := decode[client.ActionList](w, w.call(otherToken, http.MethodGet, "/v1/actions", ""), http.StatusOK).Actions
	if len(actions) != 2 || actions[1].Name != "email.send" || actions[1].Tier != "communicate" {
		t.Fatalf("the actions are %+v", actions)
	}
	w.wantText("the schema", string(actions[1].Schema), `"additionalProperties":false`, `"format":"email"`)

	description := w.call("", http.MethodGet, "/openapi.json", "")
	if paths := decode[struct{ Paths map[string]any }](w, description, http.StatusOK).Paths; len(paths) != 14 {
		t.Errorf("the paths are %v", paths)
	}
	w.wantText("the description", description.body, `"#/components/schemas/Request"`, "on_behalf_of", "Idempotency-Key", `"name":"wait"`, `"scheme":"bearer"`)
	w.wantText("/healthz", w.call("", http.MethodGet, "/healthz", "").body, "ok")
}

func TestARepeatWithoutAKeyFindsWhicheverTwinIsStillOpen(t *testing.T) {
	onEachDatabase(t, func(w *world) {
		var ids []string
		for _, key := range []string{"k1", "k2", "k3"} {
			ids = append(ids, w.propose(email, "Idempotency-Key", key).ID)
		}
		for _, id := range []string{ids[0], ids[2]} {
			w.proposal(w.call(helperToken, http.MethodPost, "/v1/proposals/"+id+"/withdraw", ""), http.StatusOK)
		}
		if repeat := w.proposal(w.post(email), http.StatusOK); repeat.ID != ids[1] {
			w.Errorf("the repeat got %s, want %s", repeat.ID, ids[1])
		}
	})
}
