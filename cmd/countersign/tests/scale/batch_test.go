package scale

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store/storetest"
)

// BenchmarkBatch compares a full batch with the same proposals, made one after another.
func BenchmarkBatch(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) storetest.Database) {
		d := deploy(b, create(b))
		asBatch := func(items []string) {
			body := `{"items":[` + strings.Join(items, ",") + `]}`
			d.call("helper", http.MethodPost, "/v1/batches", body, fmt.Sprintf("%d pending", len(items)))
		}
		singly := func(items []string) {
			for _, item := range items {
				d.call("helper", http.MethodPost, "/v1/proposals", item, `"pending"`)
			}
		}
		compare(b, asBatch, singly, noTarget, func(send func(items []string)) time.Duration {
			items := make([]string, policy.MaxBatch)
			for i := range items {
				items[i] = fmt.Sprintf(`{"action":"recall","args":%s}`, d.order("north", usualNote))
			}
			return timed(func() { send(items) })
		})
	})
}
