package mcp

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/countersign-bot/countersign/adapters/client"
)

type serverKey struct{}

type handler struct {
	api      inProcess
	maxBody  int64
	protocol http.Handler
	calls    openCalls
}

// NewHandler returns the handler of /mcp, in front of that of the agents' API. It keeps no session, so any
// replica can answer any request.
func NewHandler(api http.Handler, maxBody int64) http.Handler {
	serverOf := func(r *http.Request) *sdk.Server { return r.Context().Value(serverKey{}).(*sdk.Server) }
	h := &handler{api: inProcess{api}, maxBody: maxBody, calls: openCalls{calls: map[callID][]*context.CancelFunc{}}, protocol: sdk.NewStreamableHTTPHandler(serverOf, &sdk.StreamableHTTPOptions{
		Stateless: true, JSONResponse: true, MaxRequestBodyBytes: maxBody,
		// It would refuse a reverse proxy on this host. A page that rebinds its name still has no token.
		DisableLocalhostProtection: true,
	})}
	return http.NewCrossOriginProtection().Handler(h) // the protocol requires it, and the SDK leaves it out
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	listening, giveUp := context.WithCancel(r.Context())
	defer giveUp()
	token := bearerToken(r)
	hold, _ := time.ParseDuration(cmp.Or(r.URL.Query().Get("hold"), DefaultHold.String())) // garbled, it is zero and is refused
	a, err := newAgent(listening, client.Config{URL: "http://countersign", Token: token, Transport: h.api}, Options{hold, r.URL.Query().Get("on_behalf_of")})
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	if _, err := a.gate.Actions(listening); err != nil { // only the API knows the tokens, and nothing else fails this call
		w.Header().Set("WWW-Authenticate", "Bearer")
		http.Error(w, "Send an agent's token as Authorization: Bearer TOKEN.", http.StatusUnauthorized)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, h.maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		http.Error(w, fmt.Sprintf("Not run: the body is larger than max_body, %d bytes.", h.maxBody), http.StatusRequestEntityTooLarge)
		return
	} else if err != nil {
		http.Error(w, "Not run: the body broke off.", http.StatusBadRequest)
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
