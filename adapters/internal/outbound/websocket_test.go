package outbound_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/adapters/internal/outbound"
)

func TestAHandshakeThatHangsEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done()
	}))
	defer server.Close()
	_, err := outbound.DialSocket(ctx, "ws"+strings.TrimPrefix(server.URL, "http"), 10*time.Second)
	if err == nil || !strings.Contains(err.Error(), "closed") {
		t.Errorf("got %v, want the connection to be closed before it times out", err)
	}
}
