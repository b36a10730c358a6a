package e2e

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
)

const (
	nodeExamples = "../../../../manifests/agents"
	nodeRefund   = "Refunding 2500 cents of order A-1"
)

var nodeRefundLine = regexp.MustCompile(`(?m)^Refunding .*$`)

// nodeExample is one framework's example, and a gate that has the examples' own policy.
type nodeExample struct {
	*world
	file string
}

func nodeOnEachFramework(t *testing.T, story func(nodeExample), options ...option) {
	nodeNeeded(t, nodeExamples)
	t.Parallel()
	for _, file := range []string{"langchain.js", "openai-agents.js"} {
		t.Run(file, func(t *testing.T) {
			story(nodeExample{nodeWorld(t, slices.Concat([]option{nodeExamplePolicy}, options)...), file})
		})
	}
}

func nodeExamplePolicy(w *world) {
	policy, err := os.ReadFile(filepath.Join(nodeExamples, "policy.yaml"))
	w.must(err)
	w.policy = string(policy)
	withSettings("  helper:", "  helpdesk-agent:")(w)
	w.slack.SetUsers(slacktest.User{ID: recipeMaya})
	w.slack.AddChannel(recipeChannel)
}

func (e nodeExample) run(gateURL string, args ...string) *nodeProcess {
	e.Helper()
	return e.nodeStart(gateURL, nodeExamples, "node", append([]string{e.file}, args...)...)
}

func (e nodeExample) pendingCard() (string, slacktest.Message) {
	e.Helper()
	id := e.nodePending("orders.refund")
	return id, e.card(recipeChannel, id)
}

func (e nodeExample) approves() string {
	e.Helper()
	id, card := e.pendingCard()
	e.approve(recipeMaya, card)
	return id
}

func (e nodeExample) wantRefunds(output string, want ...string) {
	e.Helper()
	if got := nodeRefundLine.FindAllString(output, -1); !slices.Equal(got, want) {
		e.Errorf("the tool did %q, want %q", got, want)
	}
}

func (e nodeExample) wantTold(output string, parts ...string) {
	e.Helper()
	_, told, _ := strings.Cut(output, "The model was told: ")
	e.wantText("what the model was told", told, parts...)
}

// proxy returns another address of the gate, where calls to one endpoint first meet before.
func (e nodeExample) proxy(endpoint string, before func(*http.Request)) string {
	gate, err := url.Parse(e.url)
	e.must(err)
	forward := httputil.NewSingleHostReverseProxy(gate)
	forward.Transport = agentClient.Transport
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, endpoint) {
			before(r)
		}
		forward.ServeHTTP(w, r)
	}))
	e.Cleanup(server.Close)
	return server.URL
}

func nodeHangUp(*http.Request) { panic(http.ErrAbortHandler) }

func TestAFrameworkActsOnApprovalAndItsNextRunReadsARejection(t *testing.T) {
	nodeOnEachFramework(t, func(e nodeExample) {
		agent := e.run(e.url)
		id := e.approves()
		output := agent.succeeds()
		e.wantRefunds(output, nodeRefund)
		e.wantTold(output, "Do not repeat it", `"refunded":2500`)
		e.wantAudit(id, "proposed", "approved", "reserved", "answered:accepted")

		// The scripted model gives its call the same id again.
		agent = e.run(e.url)
		id, card := e.pendingCard()
		e.decide(recipeMaya, card, "Reject", "wrong_target", "That order was refunded just now")
		output = agent.succeeds()
		e.wantRefunds(output)
		e.wantTold(output, "That order was refunded just now", "Do not send it again")
		e.wantState(id, client.Rejected)
	})
}

func TestAFrameworkRunsTheEditedArguments(t *testing.T) {
	nodeOnEachFramework(t, func(e nodeExample) {
		agent := e.run(e.url)
		old, card := e.pendingCard()
		e.edits(recipeMaya, shownInSlack(card), map[string]string{"arg_0": "1000"})
		e.wantState(old, client.Superseded)
		id := e.approves()

		output := agent.succeeds()
		e.wantRefunds(output, "Refunding 1000 cents of order A-1")
		e.wantTold(output, "edited cents", `"refunded":1000`)
		e.wantState(id, client.Executed)
	}, onSlack)
}

func TestAFrameworkRunsNothingWhileTheGateIsAway(t *testing.T) {
	nodeOnEachFramework(t, func(e nodeExample) {
		saved := filepath.Join(e.TempDir(), "paused.run")
		e.stopAll()
		output := e.run(e.url, saved).fails()
		e.wantRefunds(output)
		e.wantText("the error", output, "Countersign could not be reached")

		e.start()
		agent := e.run(e.proxy("/claim", nodeHangUp), saved)
		id := e.approves()
		output = agent.succeeds()
		e.wantRefunds(output)
		e.wantTold(output, "ran nothing", "could not be reached")
		e.wantState(id, client.Approved)

		// A lost report must not look like a tool that failed, which a model would call again.
		output = e.run(e.proxy("/outcome", nodeHangUp), saved).succeeds()
		e.wantRefunds(output, nodeRefund)
		e.wantTold(output, "Do not repeat it", "executed")
	})
}

func TestAFrameworksSavedRunIsResumedTwiceAndActsOnce(t *testing.T) {
	nodeOnEachFramework(t, func(e nodeExample) {
		saved := filepath.Join(e.TempDir(), "paused.run")
		e.run(e.proxy("/proposals", nodeHangUp), saved).fails()

		// Both get as far as the tool before either claim is answered.
		var claims atomic.Int32
		both := make(chan struct{})
		gate := e.proxy("/claim", func(*http.Request) {
			if claims.Add(1) == 2 {
				close(both)
			}
			select {
			case <-both:
			case <-e.Context().Done():
			}
		})
		first := e.run(gate, saved)
		first.prints("It has not run")
		second := e.run(gate, saved)
		second.prints("repeats an earlier proposal")
		id := e.approves()
		output := first.succeeds() + second.succeeds()
		e.wantRefunds(output, nodeRefund)
		e.wantText("the two runs' output", output, "claimed already")

		output = e.run(e.url, saved).succeeds()
		e.wantRefunds(output)
		e.wantTold(output, "Do not repeat it", `"refunded":2500`)
		e.wantState(id, client.Executed)
		if proposals := e.nodeProposals(); len(proposals) != 1 {
			e.Errorf("there are %d proposals, want 1", len(proposals))
		}
	})
}

func TestAFrameworksModelIsToldWhichArgumentIsRefused(t *testing.T) {
	nodeOnEachFramework(t, func(e nodeExample) {
		output := e.run(e.url).succeeds()
		e.wantRefunds(output)
		e.wantTold(output, "It did not run", "cents")
		e.wantNoProposals()
	}, withPolicy("minimum: 1", "maximum: 100"))
}
