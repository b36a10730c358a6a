package main

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/slack-go/slack"

	"github.com/countersign-bot/countersign/cmd/bench/internal/wiring"
)

const maxBody = 1 << 20

func (g *gate) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /readyz", func(http.ResponseWriter, *http.Request) {})
	mux.HandleFunc("POST /v1/proposals", g.propose)
	mux.HandleFunc("POST /slack", g.click)
	return http.MaxBytesHandler(mux, maxBody)
}

// propose answers once the workflow and its input are committed.
func (g *gate) propose(w http.ResponseWriter, r *http.Request) {
	if subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+g.settings.AgentToken)) != 1 {
		http.Error(w, "unknown agent", http.StatusUnauthorized)
		return
	}
	var p proposal
	digest := sha256.New()
	if err := json.NewDecoder(io.TeeReader(r.Body, digest)).Decode(&p); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.ID = rand.Text()
	p.Digest = hex.EncodeToString(digest.Sum(nil))

	if _, err := dbos.RunWorkflow(g.engine, g.review, p, dbos.WithWorkflowID(p.ID)); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(http.StatusCreated)
	fmt.Fprintf(w, `{"id":%q,"state":"pending"}`, p.ID)
}

// click answers once the signal to the workflow is committed.
func (g *gate) click(w http.ResponseWriter, r *http.Request) {
	callback, err := g.verifiedCallback(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusUnauthorized)
		return
	}
	actions := callback.ActionCallback.BlockActions
	if len(actions) != 1 || callback.User.ID != wiring.Reviewer || callback.User.TeamID != wiring.Team {
		http.Error(w, "not a reviewer's click", http.StatusForbidden)
		return
	}
	value, approves := strings.CutPrefix(actions[0].Value, "approve:")
	if !approves {
		http.Error(w, "not an approval", http.StatusBadRequest)
		return
	}
	id, digest, _ := strings.Cut(value, ":")
	if err := dbos.Send(g.engine, id, approval{By: callback.User.ID, Digest: digest}, approvalTopic); err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
	}
}

func (g *gate) verifiedCallback(r *http.Request) (slack.InteractionCallback, error) {
	verifier, err := slack.NewSecretsVerifier(r.Header, g.settings.SigningSecret)
	if err != nil {
		return slack.InteractionCallback{}, err
	}
	r.Body = io.NopCloser(io.TeeReader(r.Body, &verifier))
	callback, err := slack.InteractionCallbackParse(r)
	if err != nil {
		return slack.InteractionCallback{}, err
	}
	return callback, verifier.Ensure()
}
