package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/slack/slacktest"
	"github.com/countersign-bot/countersign/store/storetest"
)

// The people and the channel of every recipe, and the key that its service takes.
const (
	recipeMaya, recipeOmar = "U0000000001", "U0000000002"
	recipeChannel          = "C0000000001"
	recipeKey              = "key_of_the_service_0123456789"
)

var recipeOrigin = regexp.MustCompile(`url: https://[^/\s]+`)

// onRecipe tells the story on each database, with a recipe's own files and a stand-in for its service.
func onRecipe[S http.Handler](t *testing.T, name string, newService func() S, story func(*world, S)) {
	t.Parallel()
	storetest.EachMigrated(t, func(t *testing.T, db storetest.Database) {
		service := newService()
		server := httptest.NewServer(service)
		t.Cleanup(server.Close)

		w := newWorld(t, db)
		w.slack.SetUsers(slacktest.User{ID: recipeMaya}, slacktest.User{ID: recipeOmar})
		w.slack.AddChannel(recipeChannel)
		w.overSocket = true
		w.policy = w.recipeFile(name, "policy.yaml")
		w.settings = recipeOrigin.ReplaceAllLiteralString(w.recipeFile(name, "countersign.yaml"), "url: "+server.URL)
		withSettings("private/countersign.db", fmt.Sprintf("%q", db))(w)
		withSettings("slack:\n", fmt.Sprintf("slack:\n  api_url: %q\n", w.slack.APIURL()))(w)
		withRecipeCredentials(w)
		if strings.Contains(w.settings, "https://") {
			t.Fatalf("the settings still name a real service:\n%s", w.settings)
		}
		w.start()
		story(w, service)
	})
}

func (w *world) recipeFile(recipe, name string) string {
	w.Helper()
	text, err := os.ReadFile(filepath.Join("../../../../manifests/recipes", recipe, name))
	w.must(err)
	return string(text)
}

// withRecipeCredentials writes what a recipe keeps under private/, and points the settings at it.
func withRecipeCredentials(w *world) {
	dir := w.TempDir()
	for name, text := range map[string]string{
		"slack-bot-token": slacktest.BotToken, "slack-app-token": slacktest.AppToken,
		"agent-token": helperToken, "authorization": "Bearer " + recipeKey,
	} {
		path := filepath.Join(dir, name)
		w.must(os.WriteFile(path, []byte(text), 0o600))
		withSettings("private/"+name, fmt.Sprintf("%q", path))(w)
	}
}

// recipeApproved proposes, and has Maya approve.
func (w *world) recipeApproved(request string) client.Proposal {
	w.Helper()
	p, card := w.ask(recipeChannel, request)
	w.approve(recipeMaya, card)
	return p
}

// recipeHeldBack leaves a proposal approved and not yet run, until the clock moves.
func (w *world) recipeHeldBack(service *recipeService, request string) client.Proposal {
	w.Helper()
	service.failNextWrite(recipeRateLimit)
	p := w.recipeApproved(request)
	w.eventually("the service turns it away", func() bool { return service.writes() > 0 && w.get(p.ID).State == client.Approved })
	return p
}

func (w *world) recipeWant(what string, got, want any) {
	w.Helper()
	if !reflect.DeepEqual(got, want) {
		w.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// recipeFault is what goes wrong with a write.
type recipeFault int

const (
	recipeNoFault     recipeFault = iota
	recipeRateLimit               // a 429, with no effect
	recipeLostRequest             // no effect, and no answer
	recipeLostReply               // the effect, and no answer
)

type (
	recipeObject  = map[string]any
	recipeHandler func(*http.Request) (status int, body any)
)

// recipeService is what the stand-ins share: a JSON API behind a bearer key, which takes one request at a time.
type recipeService struct {
	http.ServeMux
	refuseKey recipeHandler

	mu         sync.Mutex // also guards the stand-in's own fields
	keyRevoked bool
	nextFault  recipeFault
	writeCount int
}

func (s *recipeService) route(pattern string, handle recipeHandler) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		status, body := s.answer(r, handle)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(body) // it fails only if the caller has gone
	})
}

func (s *recipeService) answer(r *http.Request, handle recipeHandler) (status int, body any) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.keyRevoked || r.Header.Get("Authorization") != "Bearer "+recipeKey {
		return s.refuseKey(r)
	}
	if r.Method == http.MethodGet {
		return handle(r)
	}

	fault := s.nextFault
	s.nextFault = recipeNoFault
	s.writeCount++
	switch fault {
	case recipeRateLimit:
		return http.StatusTooManyRequests, recipeObject{"message": "Too many requests."}
	case recipeLostRequest:
		panic(http.ErrAbortHandler)
	case recipeLostReply:
		handle(r)
		panic(http.ErrAbortHandler)
	default:
		return handle(r)
	}
}

// locked lets a test read or change the stand-in between two requests.
func (s *recipeService) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *recipeService) failNextWrite(fault recipeFault) { s.locked(func() { s.nextFault = fault }) }

// writes counts the writes that came with the key, whatever became of them.
func (s *recipeService) writes() (n int) {
	s.locked(func() { n = s.writeCount })
	return n
}

// recipeDecode reports whether the request is JSON that has only the fields of into.
func recipeDecode(r *http.Request, into any) bool {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	return r.Header.Get("Content-Type") == "application/json" && decoder.Decode(into) == nil
}
