package demo

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestShopRefusesWithoutActing(t *testing.T) {
	for name, test := range map[string]struct {
		token, method, path, body string
		want                      int
	}{
		"another key":        {"guess", http.MethodPost, "/refunds", `{"order":"A-1042","cents":1}`, http.StatusUnauthorized},
		"more than was paid": {"key", http.MethodPost, "/refunds", `{"order":"A-1042","cents":12901}`, http.StatusUnprocessableEntity},
		"an unknown order":   {"key", http.MethodPost, "/refunds", `{"order":"Z-1","cents":1}`, http.StatusUnprocessableEntity},
		"an older version":   {"key", http.MethodPatch, "/customers/corner-cafe", `{"plan":"premium"}`, http.StatusPreconditionFailed},
		"a refund not made":  {"key", http.MethodGet, "/refunds/p1", "", http.StatusNotFound},
	} {
		t.Run(name, func(t *testing.T) {
			shop, response := newShop("key", &journal{}), httptest.NewRecorder()
			request := httptest.NewRequest(test.method, test.path, strings.NewReader(test.body))
			request.Header.Set("Authorization", "Bearer "+test.token)
			request.Header.Set("If-Match", `"0"`)
			shop.ServeHTTP(response, request)
			if done := shop.journal.read(); response.Code != test.want || len(done) > 0 {
				t.Errorf("got %d and the effects %v, want %d and none", response.Code, done, test.want)
			}
		})
	}
}
