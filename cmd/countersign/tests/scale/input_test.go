package scale

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/store/storetest"
)

// BenchmarkProposalSize compares arguments of 100 KB and 1 MB.
func BenchmarkProposalSize(b *testing.B) {
	const line = `{"price":19.99},`
	text := func(size int) string { return fmt.Sprintf(`"note":%q`, strings.Repeat("some text ", size/10)) }
	list := func(size int) string { return `"lines":[` + strings.Repeat(line, size/len(line)) + `{}]` }
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) storetest.Database) {
		d := deploy(b, create(b))
		forReview := func(args string) { d.post("helper", "/v1/proposals", "refund", args, `"pending"`) }
		for _, way := range []struct {
			name string
			make func(size int) string
			send func(args string)
		}{
			{"text, for review", text, forReview},
			{"list, for review", list, forReview},
			{"text, allowed and run", text, func(args string) { d.execute("helper", "look", args) }},
			{"text, allowed and run over MCP", text, func(args string) { d.callTool("look", args) }},
		} {
			b.Run(way.name, func(b *testing.B) {
				d.B = b
				compare(b, way.make(100_000), way.make(1_000_000), 12, func(more string) time.Duration {
					args := d.order("north", more)
					return timed(func() { way.send(args) })
				})
			})
		}
	})
}
