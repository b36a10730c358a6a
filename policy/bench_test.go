package policy_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
)

func BenchmarkDraftAndJudge(b *testing.B) {
	p := parse(b, withAction("change",
		"properties: {amount: {type: integer}, currency: {enum: [USD], default: USD}, pin: {type: string}, note: {type: string},"+
			" lines: {type: array, default: [], items: {type: object, properties: {price: {type: number}, count: {type: integer, default: 1}}}}}",
		"secret: [pin]", "summary: Refund {{ money(args.amount, args.currency) }}")+withRules(
		"{name: large, when: args.amount > 50000, then: review, tier: commit}",
		"{name: negative, when: 'args.lines.exists(l, l.price < 0)', then: deny}"))
	for _, size := range []struct{ name, args string }{
		{"small", `{"amount":4000,"pin":"1234","note":"Arrived broken"}`},
		{"1MB_text", fmt.Sprintf(`{"amount":4000,"note":%q}`, strings.Repeat("a", 1<<20))},
		{"100KB_list", fmt.Sprintf(`{"amount":4000,"lines":%s}`, listOf(`{"price":19.99}`, 100<<10/16))},
		{"1MB_list", fmt.Sprintf(`{"amount":4000,"lines":%s}`, listOf(`{"price":19.99}`, 1<<20/16))},
	} {
		b.Run(size.name, func(b *testing.B) {
			r := request(size.args)
			b.SetBytes(int64(len(size.args)))
			b.ReportAllocs()
			for b.Loop() {
				if verdict := draft(b, p, r).Judge(policy.Situation{Now: noon}); verdict.Outcome != policy.Review {
					b.Fatal(verdict.Explain())
				}
			}
		})
	}
}

// largePolicy has five rules for each action. One rule in a hundred covers every action.
func largePolicy(actions int) string {
	var text strings.Builder
	text.WriteString(office + "actions:\n")
	for i := range actions {
		fmt.Fprintf(&text, "  app%d.run: {tier: change, schema: {type: object, properties: {n: {type: integer, maximum: %[1]d}}},"+
			" resource: 'order/{{ args.n }}', execute: {executor: shop}}\n", i)
	}
	text.WriteString("rules:\n")
	for i := range 5 * actions {
		if i%100 == 0 {
			fmt.Fprintf(&text, "  - {name: r%d, when: session == 's%[1]d', then: deny}\n", i)
		} else {
			fmt.Fprintf(&text, "  - {name: r%d, actions: [app%d.*], when: args.n > %[1]d, then: review}\n", i, i/5)
		}
	}
	return text.String()
}

func BenchmarkParse(b *testing.B) {
	for _, actions := range []int{100, 1000} {
		b.Run(fmt.Sprintf("%d_actions_%d_rules", actions, 5*actions), func(b *testing.B) {
			text := largePolicy(actions)
			b.ReportAllocs()
			for b.Loop() {
				parse(b, text)
			}
		})
	}
}

// BenchmarkJudgeBySizeOfPolicy alternates between the two policies, and reports their medians for cmd/bench.
func BenchmarkJudgeBySizeOfPolicy(b *testing.B) {
	const perRound = 20
	policies := map[string]*policy.Policy{"small-ms": parse(b, largePolicy(10)), "large-ms": parse(b, largePolicy(1000))}
	r, times := request(`{"n":3}`), map[string][]time.Duration{}
	r.Action = "app7.run"
	for b.Loop() {
		for unit, p := range policies {
			began := time.Now()
			for range perRound {
				if verdict := draft(b, p, r).Judge(policy.Situation{Now: noon}); verdict.Outcome != policy.Review {
					b.Fatal(verdict.Explain())
				}
			}
			times[unit] = append(times[unit], time.Since(began))
		}
	}
	for unit, rounds := range times {
		slices.Sort(rounds)
		b.ReportMetric(rounds[len(rounds)/2].Seconds()*1000/perRound, unit)
	}
	b.ReportMetric(0, "ns/op")
}
