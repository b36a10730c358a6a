package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/countersign-bot/countersign/adapters/client"
)

// withShop adds the executor shop, and the action shop.call with those keys.
func withShop(handler http.HandlerFunc, keys string) option {
	return func(w *world) {
		shop := httptest.NewServer(handler)
		w.Cleanup(shop.Close)
		w.settings += fmt.Sprintf("  shop: {url: %q, headers: {X-Key: key-of-the-shop}}\n", shop.URL)
		withShopAction(keys)(w)
	}
}

func withShopAction(keys string) option {
	const action = "shop.call: {tier: change, resource: order/1, schema: {type: object, additionalProperties: true}, "
	return withPolicy("\nactions:\n", "\nactions:\n  "+action+keys+"}\n")
}

const shopCall = `{"action": "shop.call", "args": {}}`

func TestADeletionIsVerified(t *testing.T) {
	t.Parallel()
	const keys = `execute: {executor: shop, method: DELETE, path: /orders/1},
    verify: {path: /orders/1, matches: response.status == 404, within: 5s}`
	for name, c := range map[string]struct {
		deletes, replies bool
		want             client.State
	}{
		"it is gone":                       {true, true, client.Verified},
		"it is gone, with no reply":        {true, false, client.Verified},
		"it is still there":                {false, true, client.Contradictory},
		"it is still there, with no reply": {false, false, client.Indeterminate},
	} {
		t.Run(name, func(t *testing.T) {
			onEachDatabase(t, func(w *world) {
				w.ends(w.approved(shopCall).ID, c.want)
			}, func(w *world) {
				var gone atomic.Bool
				withShop(func(rw http.ResponseWriter, r *http.Request) {
					if r.Method == http.MethodDelete {
						gone.Store(c.deletes)
						if !c.replies {
							panic(http.ErrAbortHandler)
						}
					} else if gone.Load() {
						http.NotFound(rw, r)
					}
				}, keys)(w)
			})
		})
	}
}
