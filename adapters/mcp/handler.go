package mcp

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

type serverKey struct{}

// API is the agents' API, which knows the tokens and each agent's share of memory.
type API interface {
	// Relay refuses the request, or gives serve its body and a handler for the API calls that answer it.
	Relay(w http.ResponseWriter, r *http.Request, serve func(body []byte, calls http.Handler))
}

type handler struct {
	api      API
	protocol http.Handler
	calls    openCalls
}

// NewHandler returns the handler of /mcp, in front of that of the agents' API. It keeps no session, so any
// replica can answer any request.
func NewHandler(api API, maxBody int64) http.Handler {
	serverOf := func(r *http.Request) *sdk.Server { return r.Context().Value(serverKey{}).(*sdk.Server) }
	protocol := sdk.NewStreamableHTTPHandler(serverOf, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxBody,
		// That protection would refuse a reverse proxy on this host. A DNS rebinding attack still has no token.
		DisableLocalhostProtection: true,
	})
	h := &handler{api: api, protocol: protocol, calls: openCalls{calls: map[callID][]*context.CancelFunc{}}}
	return http.NewCrossOriginProtection().Handler(h) // the protocol requires it, and the SDK leaves it out
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	h.api.Relay(w, r, func(body []byte, calls http.Handler) { h.serve(w, r, body, inProcess{calls}) })
}

func (h *handler) serve(w http.ResponseWriter, r *http.Request, body []byte, api inProcess) {
	listening, giveUp := context.WithCancel(r.Context())
	defer giveUp()
	token := bearerToken(r)
	query := r.URL.Query()
	// A malformed hold comes out as zero, which newAgent refuses.
	hold, _ := time.ParseDuration(cmp.Or(query.Get("hold"), DefaultHold.String()))
	config := client.Config{URL: "http://countersign", Token: token, Transport: api}
	a, err := newAgent(listening, config, Options{Hold: hold, OnBehalfOf: query.Get("on_behalf_of")})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer h.calls.track(token, body, giveUp)()

	r = r.WithContext(context.WithValue(r.Context(), serverKey{}, newServer(a, sdk.ToolCapabilities{})))
	r.Body = io.NopCloser(bytes.NewReader(body))
	h.protocol.ServeHTTP(w, r)
}

func bearerToken(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	return ""
}
