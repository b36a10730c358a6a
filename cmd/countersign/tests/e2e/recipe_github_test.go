package e2e

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

const (
	githubRequest = `{"action": "shop.deploy", "args": {"branch": "main", "environment": "production"}}`

	githubReviewed = "1a2b3c4d5e6f1a2b3c4d5e6f1a2b3c4d5e6f1a2b"
	githubPushed   = "9f8e7d6c5b4a9f8e7d6c5b4a9f8e7d6c5b4a9f8e"

	githubFirstRun int64 = 21_000_000_001 // long enough to be spoilt if it is printed as a float
)

func TestGitHubRecipeRunsTheReviewedCommit(t *testing.T) {
	onRecipe(t, "github-workflow", newGitHubAPI, func(w *world, github *githubAPI) {
		p, card := w.ask(recipeChannel, githubRequest)
		w.wantText("the card", card.Text, "Deploy main at 1a2b3c4 to production", githubReviewed)
		w.approve(recipeMaya, card)

		w.wantText("the result", string(w.ends(p.ID, client.Verified).Result), fmt.Sprint(`"run":`, githubFirstRun))
		github.wantOneRun(w, githubReviewed)
	})
}

func TestGitHubRecipeAsksAgainIfTheBranchMovesAfterApproval(t *testing.T) {
	onRecipe(t, "github-workflow", newGitHubAPI, func(w *world, github *githubAPI) {
		p := w.recipeHeldBack(&github.recipeService, githubRequest)
		github.locked(func() { github.head = githubPushed })

		next := w.wantState(w.ends(p.ID, client.Superseded).SupersededBy, client.Pending)
		w.recipeWant("the successor's approvals", next.Approvals.Have, 0)
		w.approve(recipeMaya, w.card(recipeChannel, next.ID, githubPushed))
		w.ends(next.ID, client.Verified)
		github.wantOneRun(w, githubPushed)
	})
}

func TestGitHubRecipeRefusesNamesThatGitForbids(t *testing.T) {
	onRecipe(t, "github-workflow", newGitHubAPI, func(w *world, _ *githubAPI) {
		for branch, refused := range map[string]bool{"release-1.20": false, "release-1..2": true, "release-1.": true} {
			answer := w.post(strings.Replace(githubRequest, "main", branch, 1))
			w.recipeWant("whether "+branch+" is refused", answer.status == http.StatusUnprocessableEntity, refused)
		}
	})
}

func TestGitHubRecipeNeverDispatchesTwice(t *testing.T) {
	onRecipe(t, "github-workflow", newGitHubAPI, func(w *world, github *githubAPI) {
		github.failNextWrite(recipeLostReply)
		w.ends(w.recipeApproved(githubRequest).ID, client.Indeterminate)
		github.wantOneRun(w, githubReviewed)
	})
}

// githubAPI stands in for GitHub, with one branch and one workflow, which requires both of its inputs.
type githubAPI struct {
	recipeService
	head string
	runs []githubRun
}

type githubRun struct {
	head   string
	inputs githubInputs
}

type githubInputs struct{ Environment, Commit string }

func newGitHubAPI() *githubAPI {
	g := &githubAPI{head: githubReviewed}
	g.refuseKey = func(*http.Request) (int, any) { return githubError(http.StatusUnauthorized, "bad credentials") }
	g.route("GET /repos/acme/shop/git/ref/heads/main", g.getRef)
	g.route("POST /repos/acme/shop/actions/workflows/deploy.yml/dispatches", g.dispatch)
	g.route("GET /repos/acme/shop/actions/runs/{id}", g.getRun)
	return g
}

func githubError(status int, message string) (int, any) {
	return status, recipeObject{"message": message}
}

func (g *githubAPI) getRef(*http.Request) (int, any) {
	return http.StatusOK, recipeObject{"ref": "refs/heads/main", "object": recipeObject{"type": "commit", "sha": g.head}}
}

func (g *githubAPI) dispatch(r *http.Request) (int, any) {
	var request struct {
		Ref        string
		Inputs     githubInputs
		RunDetails bool `json:"return_run_details"`
	}
	switch {
	case !recipeDecode(r, &request):
		return githubError(http.StatusUnprocessableEntity, "invalid request")
	case request.Ref != "main":
		return githubError(http.StatusUnprocessableEntity, "no such branch or tag")
	case request.Inputs.Environment == "" || request.Inputs.Commit == "":
		return githubError(http.StatusUnprocessableEntity, "a required input is missing")
	}
	id := githubFirstRun + int64(len(g.runs))
	g.runs = append(g.runs, githubRun{g.head, request.Inputs})
	if !request.RunDetails {
		return http.StatusNoContent, nil
	}
	return http.StatusOK, recipeObject{"workflow_run_id": id, "html_url": fmt.Sprint("https://github.example/acme/shop/actions/runs/", id)}
}

func (g *githubAPI) getRun(r *http.Request) (int, any) {
	id, err := strconv.ParseInt(r.PathValue("id"), 10, 64)
	i := id - githubFirstRun
	if err != nil || i < 0 || i >= int64(len(g.runs)) {
		return githubError(http.StatusNotFound, "no such run")
	}
	return http.StatusOK, recipeObject{"id": id, "status": "queued", "head_sha": g.runs[i].head}
}

func (g *githubAPI) wantOneRun(w *world, commit string) {
	w.Helper()
	w.stopAll()
	want := []githubRun{{commit, githubInputs{Environment: "production", Commit: commit}}}
	g.locked(func() { w.recipeWant("the runs", g.runs, want) })
}
