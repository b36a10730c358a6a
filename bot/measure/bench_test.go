package measure_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store/storetest"
)

// BenchmarkReport reads proposals that were each approved and run, which makes four entries.
func BenchmarkReport(b *testing.B) {
	for _, size := range []int{1000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			h := newHistory(b, storetest.SQLite(b))
			for i := range size {
				h.now = start.Add(time.Duration(i) * time.Minute)
				h.run(h.propose(policy.ActionName(fmt.Sprint("action", i%20)), policy.Change))
			}
			h.commit()
			b.Run("all", func(b *testing.B) {
				for b.Loop() {
					h.readAll()
				}
			})
			b.Run("100 in the middle", func(b *testing.B) {
				from := start.Add(time.Duration(size/2) * time.Minute)
				for b.Loop() {
					h.read(from, from.Add(100*time.Minute))
				}
			})
		})
	}
}

func BenchmarkQueuesWith100000Pending(b *testing.B) {
	h := newHistory(b, storetest.SQLite(b))
	for range 100_000 {
		h.propose("pay", policy.Change)
	}
	h.commit()
	rules, err := policy.Parse("policy.yaml", []byte(`
people: {ann: {name: Ann}}
groups: {support: {members: [ann]}, finance: {members: [ann]}}
agents: {helper: {actions: [pay]}}
actions: {pay: {tier: observe, resource: pay, schema: {type: object}, execute: caller}}
`), nil)
	h.must(err)
	read := func(queues *measure.Queues) {
		read, err := queues.Read(b.Context(), h.MeasureSource(), rules, h.now)
		if h.must(err); read["support"].Waiting != 100_000 {
			b.Fatalf("the queues are %v", read)
		}
	}
	b.Run("first", func(b *testing.B) {
		for b.Loop() {
			read(new(measure.Queues))
		}
	})
	b.Run("later", func(b *testing.B) {
		var queues measure.Queues
		read(&queues)
		for b.Loop() {
			read(&queues)
		}
	})
}
