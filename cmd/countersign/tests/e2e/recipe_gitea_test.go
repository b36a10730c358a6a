package e2e

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	giteaBranch = "fix/cart/rounding"
	giteaMerge  = `{"action": "pull.merge", "args": {"number": 1}}`
	giteaDelete = `{"action": "branch.delete", "args": {"branch": "` + giteaBranch + `"}}`

	giteaPace = 100 * time.Millisecond // between two looks, since each makes Gitea run git
)

// TestGiteaRecipe follows one pull request from its first commit to its branch's deletion. The stories build on each
// other, because every commit takes Gitea a while.
func TestGiteaRecipe(t *testing.T) {
	gitea := startGitea(t)
	onRecipe(t, "gitea", gitea.newRepository, func(w *world, repo *giteaRepository) {
		repo.openPull(w)
		giteaDeniesAFailedCommit(w, repo)
		successor := giteaAsksAgainAfterAPush(w, repo)
		giteaRefusesALastMomentPush(w, repo, successor)
		giteaMergesTheReviewedCommit(w, repo)
		giteaRestoresADeletedBranch(w, repo)
	})
}

func giteaDeniesAFailedCommit(w *world, repo *giteaRepository) {
	repo.reportCI(w, "failure")
	w.giteaDenies(giteaMerge, "CI failed on "+repo.head[:7])
}

func giteaAsksAgainAfterAPush(w *world, repo *giteaRepository) (successor string) {
	reviewed := repo.head
	repo.reportCI(w, "success")
	p, card := w.ask(recipeChannel, giteaMerge)
	w.wantText("the card", card.Text,
		"Merge #1 at "+reviewed[:7]+" into main", "Links: Pull request", "ci.state: success", "+return floor(price)")

	var prices strings.Builder
	for i := range 500 {
		fmt.Fprintf(&prices, "item-%d,%d\n", i, i*7)
	}
	repo.push(w, "prices.csv", prices.String())
	w.approve(recipeMaya, card)
	next := w.wantState(w.giteaEnds(p.ID, client.Superseded).SupersededBy, client.Pending)
	w.recipeWant("the successor's approvals", next.Approvals.Have, 0)
	w.recipeWant("the calls to merge", repo.merges.Load(), int32(0))

	card = w.giteaCard(next.ID)
	w.wantText("the successor's card", card.Text, "Changed since the last card", "CI has not passed",
		"pull.head.sha: "+reviewed+" → "+repo.head, "ci.state: success → empty text",
		"Only the start of this change", "+ diff --git a/prices.csv b/prices.csv")
	diff := repo.call(http.MethodGet, "/pulls/1.diff", nil).body
	w.wantText("Gitea's diff", diff, "+return floor(price)", "+item-499,3493")
	indented := strings.ReplaceAll(strings.TrimSpace(diff), "\n", "\n    ")
	hasDiff := func(file slacktest.File) bool { return strings.Contains(string(file.Data), indented) }
	if !slices.ContainsFunc(card.Files, hasDiff) {
		w.Errorf("none of the card's %d files has the whole diff", len(card.Files))
	}
	return next.ID
}

// giteaRefusesALastMomentPush pushes after Countersign's last look at the facts, where only Gitea can notice.
func giteaRefusesALastMomentPush(w *world, repo *giteaRepository, id string) {
	release := repo.holdMerges(w)
	w.approve(recipeMaya, w.giteaCard(id))
	w.eventually("the merge is on its way", func() bool { return repo.merges.Load() > 0 })
	repo.push(w, "NEWS", "Prices are rounded down.\n")
	release()
	w.wantText("Gitea's refusal", string(w.giteaEnds(id, client.Failed).Result), "head out of date")
}

func giteaMergesTheReviewedCommit(w *world, repo *giteaRepository) {
	repo.reportCI(w, "success")
	id := w.propose(giteaMerge).ID
	w.approve(recipeMaya, w.giteaCard(id))
	w.giteaEnds(id, client.Verified)

	type commit struct{ Parents []struct{ SHA string } }
	parents := decode[commit](w, repo.call(http.MethodGet, "/git/commits/main", nil), http.StatusOK).Parents
	if len(parents) != 2 || parents[1].SHA != repo.head {
		w.Errorf("main has the parents %v, want a merge of %s", parents, repo.head)
	}
	w.giteaDenies(giteaMerge, "Only an open pull request can be merged.")
}

func giteaRestoresADeletedBranch(w *world, repo *giteaRepository) {
	w.giteaDenies(strings.Replace(giteaDelete, "cart", "basket", 1), "There is no branch fix/basket/rounding.")

	p, card := w.ask(recipeChannel, giteaDelete)
	w.wantText("the card", card.Text, "Delete the branch "+giteaBranch, repo.head)
	w.approve(recipeMaya, card)
	w.giteaEnds(p.ID, client.Verified)
	w.recipeWant("Gitea's answer for the branch", repo.branch().status, http.StatusNotFound)

	w.answered(recipeMaya, w.card(recipeChannel, p.ID, "Executed and verified"), "Undo", "Nothing changes until")
	restore := "Restore the branch " + giteaBranch + " at " + repo.head[:7]
	w.approve(recipeOmar, w.giteaCardWith(restore, "Needs approval"))
	w.giteaCardWith(restore, "Executed and verified")
	restored := decode[struct{ Commit struct{ ID string } }](w, repo.branch(), http.StatusOK)
	w.recipeWant("the branch's commit", restored.Commit.ID, repo.head)
}

func (w *world) giteaDenies(request, why string) {
	w.Helper()
	w.wantText("the denial", w.wantState(w.propose(request).ID, client.Denied).Message, why)
}

// giteaCard returns the card once its files are there, and it can be approved.
func (w *world) giteaCard(id string) slacktest.Message {
	w.Helper()
	w.eventually("the card is posted", func() bool { return w.get(id).Delivery == "posted" })
	var card slacktest.Message
	w.inTime("the card can be approved", func() bool {
		card = w.card(recipeChannel, id)
		return slices.Contains(card.Buttons, "Approve and merge")
	})
	return card
}

// giteaCardWith finds a card by its text, since the agent cannot look up an undo.
func (w *world) giteaCardWith(parts ...string) slacktest.Message {
	w.Helper()
	var card slacktest.Message
	w.eventually("a card shows "+strings.Join(parts, " and "), func() bool {
		for _, card = range w.slack.Messages(recipeChannel) {
			if card.Contains(parts...) {
				return true
			}
		}
		return false
	})
	return card
}

// giteaEnds is [world.ends] with the clock standing still, so that no deadline passes while Gitea works.
func (w *world) giteaEnds(id string, want client.State) client.Proposal {
	w.Helper()
	w.eventually("the proposal is done", func() bool { return w.get(id).Done })
	return w.wantState(id, want)
}

// giteaRepository is one world's own repository. It passes the recipe's calls for acme/shop on to that repository.
type giteaRepository struct {
	server *giteaServer
	name   string
	head   string // the branch's latest commit

	merges atomic.Int32 // how many calls to merge have arrived
	held   sync.Mutex   // they wait while it is locked
}

func (g *giteaServer) newRepository() *giteaRepository {
	return &giteaRepository{server: g, name: "shop-" + rand.Text()}
}

func (r *giteaRepository) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if !strings.HasSuffix(request.URL.Path, "/merge") {
		r.forward(w, request)
		return
	}
	r.merges.Add(1)
	r.held.Lock()
	defer r.held.Unlock()

	// Gitea turns a merge away while it looks for conflicts, and does not say when that look is yet to start.
	body, _ := io.ReadAll(request.Body)
	for range time.Tick(giteaPace) {
		answer := httptest.NewRecorder()
		request.Body = io.NopCloser(bytes.NewReader(body))
		r.forward(answer, request)
		if !strings.Contains(answer.Body.String(), "Please try again later") {
			maps.Copy(w.Header(), answer.Header())
			w.WriteHeader(answer.Code)
			_, _ = answer.Body.WriteTo(w)
			return
		}
	}
}

func (r *giteaRepository) forward(w http.ResponseWriter, request *http.Request) {
	rename := strings.NewReplacer("/acme/shop/", "/acme/"+r.name+"/", recipeKey, r.server.token).Replace
	proxy := httputil.ReverseProxy{Rewrite: func(call *httputil.ProxyRequest) {
		call.SetURL(r.server.url)
		call.Out.URL.Path = rename(call.Out.URL.Path)
		call.Out.URL.RawPath = rename(call.Out.URL.RawPath)
		call.Out.Header.Set("Authorization", rename(call.In.Header.Get("Authorization")))
	}}
	proxy.ServeHTTP(w, request)
}

func (r *giteaRepository) holdMerges(w *world) (release func()) {
	r.held.Lock()
	release = sync.OnceFunc(r.held.Unlock)
	w.Cleanup(release)
	return release
}

func (r *giteaRepository) call(method, path string, body any) reply {
	return r.server.call(method, "/repos/acme/"+r.name+path, body)
}

// post creates something, and returns the commit that this made, if any.
func (r *giteaRepository) post(w *world, path string, body recipeObject) string {
	w.Helper()
	type created struct{ Commit struct{ SHA string } }
	return decode[created](w, r.call(http.MethodPost, path, body), http.StatusCreated).Commit.SHA
}

// openPull creates the repository, with pull request 1.
func (r *giteaRepository) openPull(w *world) {
	w.Helper()
	options := recipeObject{"name": r.name, "private": true, "auto_init": true, "default_branch": "main"}
	decode[any](w, r.server.call(http.MethodPost, "/user/repos", options), http.StatusCreated)
	file := recipeObject{"new_branch": giteaBranch, "content": []byte("return floor(price)\n")}
	r.head = r.post(w, "/contents/price.go", file)
	r.post(w, "/pulls", recipeObject{"title": "Round prices down", "base": "main", "head": giteaBranch})
	r.awaitPull(w)
}

// push adds a file to the pull request.
func (r *giteaRepository) push(w *world, file, content string) {
	w.Helper()
	r.head = r.post(w, "/contents/"+file, recipeObject{"branch": giteaBranch, "content": []byte(content)})
	r.awaitPull(w)
}

// awaitPull waits until Gitea has moved the pull request's ref, which it does in the background.
func (r *giteaRepository) awaitPull(w *world) {
	w.Helper()
	pace := time.Tick(giteaPace)
	w.eventually("the pull request is at "+r.head, func() bool {
		<-pace
		return strings.Contains(r.call(http.MethodGet, "/git/refs/pull/1/head", nil).body, r.head)
	})
}

func (r *giteaRepository) reportCI(w *world, state string) {
	w.Helper()
	r.post(w, "/statuses/"+r.head, recipeObject{"context": "tests", "state": state})
}

func (r *giteaRepository) branch() reply {
	return r.call(http.MethodGet, "/branches/"+giteaBranch, nil)
}
