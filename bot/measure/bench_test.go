package measure_test

import (
	"testing"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store/storetest"
)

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
		h.must(err)
		if read["support"].Waiting != 100_000 {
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
