package scale

import (
	"flag"
	"net/http"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

var finished = flag.Int("finished", 1_000_000, "finished proposals in the large history; a tenth as many are pending")

const historyTarget = 1.5

// history is a deployment with a past. The proposals that it names came after all of that.
type history struct {
	*deployment
	old, quiet string
}

func newHistory(b *testing.B, db storetest.Database, finished, pending int) history {
	d := deploy(b, db)
	o := d.makeOriginals()
	d.fill(o, finished, pending)
	d.start()
	h := history{d, string(o.finished[0]), d.propose("helper", "deploy", "finance")}
	d.slack.WaitMessage(finance, h.quiet)
	return h
}

type use struct {
	name    string
	target  float64
	measure func(history) time.Duration
}

func page(name string, target float64, who policy.Principal, path, want string) use {
	return use{"console, " + name, target, func(h history) time.Duration { return h.browse(who, path, want) }}
}

// uses has those that only read first, since the others add to the small history.
var uses = []use{
	{"list, by an agent", historyTarget, func(h history) time.Duration {
		return timed(func() { h.call("first", http.MethodGet, "/v1/proposals", "", "ship") })
	}},
	{"pending, busy groups", historyTarget, func(h history) time.Duration { return h.command(ann, "pending", "ship") }},
	{"pending, a quiet group", historyTarget, func(h history) time.Duration { return h.command(fay, "pending", h.quiet) }},
	{"pending, oversight", historyTarget, func(h history) time.Duration { return h.command(sam, "pending", "ship") }},
	{"Home tab, a quiet group", historyTarget, func(h history) time.Duration {
		return timed(func() { must(h, h.slack.OpenHome(fay).Err); h.slack.WaitHome(fay, h.quiet) })
	}},
	page("queue of busy groups", historyTarget, "ann", "/", "ship"),
	page("queue of a quiet group", historyTarget, "fay", "/", "deploy"),
	page("history", historyTarget, "ann", "/history", "ship"),
	page("history of a quiet group", noTarget, "fay", "/history", "deploy"),
	page("history of a period", noTarget, "ann", "/history?from=2000-01-01&to=2999-01-01", "ship"),
	page("search without a match", noTarget, "sam", "/history?q=absent", "absent"),
	page("reviews", noTarget, "sam", "/reviews", ""),
	page("limits", noTarget, "sam", "/limits", "credits"),
	page("policy", noTarget, "ann", "/policy", "refund"),
	{"console, proposal", noTarget, func(h history) time.Duration { return h.browse("sam", "/proposals/"+h.old, h.old) }},
	{"console, timeline", noTarget, func(h history) time.Duration { return h.browse("sam", "/proposals/"+h.old+"/timeline", h.old) }},
	{"show", noTarget, func(h history) time.Duration { return h.command(fay, "show "+h.quiet, h.quiet) }},
	{"override, listing", noTarget, func(h history) time.Duration { return h.command(commander, "override", h.quiet) }},
	{"sweep, nothing due", historyTarget, func(h history) time.Duration { return timed(h.sweeps.run) }},
	{"propose", historyTarget, func(h history) time.Duration {
		var id string
		took := timed(func() { id = h.propose("helper", "refund", "support") })
		h.slack.WaitMessage(support, id)
		return took
	}},
	{"click", historyTarget, func(h history) time.Duration {
		id := h.propose("helper", "refund", "support")
		took := h.approve(ann, h.slack.WaitMessage(support, id))
		h.slack.WaitMessage(support, id, "Executed")
		return took
	}},
	{"allowed call under a 30-day limit", historyTarget, func(h history) time.Duration {
		return timed(func() { h.execute("helper", "credit", h.order("support", usualNote)) })
	}},
	{"allowed call over MCP", noTarget, func(h history) time.Duration {
		return timed(func() { h.callTool("look", h.order("support", usualNote)) })
	}},
	{"reject-all, one of a quiet agent", noTarget, func(h history) time.Duration {
		h.propose("quiet", "refund", "north")
		return h.command(ann, "reject-all quiet not_needed", "Rejected 1 ")
	}},
	{"sweep, 20 expired", historyTarget, func(h history) time.Duration {
		var id string
		for range 20 {
			id = h.propose("helper", "hurry", "north")
		}
		time.Sleep(time.Second)
		defer h.wantStored(id, store.Expired)
		return timed(h.sweeps.run)
	}},
}

// wantStored looks behind the server, which would expire a proposal as it reads it.
func (h history) wantStored(id string, want store.State) {
	archive, err := store.OpenArchive(h.Context(), string(h.db))
	must(h, err)
	defer archive.Close()
	p, err := archive.Proposal(h.Context(), policy.ID(id))
	if must(h, err); p.State != want {
		h.Fatalf("the proposal is %s, want %s", p.State, want)
	}
}

// BenchmarkHistory compares 1,000 finished and 1,000 pending proposals with 1,000,000 and 100,000.
func BenchmarkHistory(b *testing.B) {
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) storetest.Database) {
		small, large := newHistory(b, create(b), 1000, 1000), newHistory(b, create(b), *finished, *finished/10)
		awaitIdle()
		run := func(u use) {
			b.Run(u.name, func(b *testing.B) {
				small.B, large.B = b, b
				compare(b, small, large, u.target, u.measure)
			})
		}
		for _, u := range uses {
			run(u)
		}
		run(use{"start-up, until ready", noTarget, func(h history) time.Duration {
			h.stop()
			defer h.stop()
			return timed(h.start)
		}})
		run(use{"start-up, until the backlog is checked", noTarget, func(h history) time.Duration {
			h.stop()
			return timed(func() { h.start(); awaitIdle() }) - lull
		}})
	})
}

const lull = 300 * time.Millisecond

// awaitIdle returns after a lull in the work of this process, which it tells from what is allocated.
func awaitIdle() {
	sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	for began, last, busyAt := time.Now(), uint64(0), time.Now(); time.Since(busyAt) < lull && time.Since(began) < 2*time.Minute; time.Sleep(10 * time.Millisecond) {
		if metrics.Read(sample); sample[0].Value.Uint64() > last+1<<20 {
			last, busyAt = sample[0].Value.Uint64(), time.Now()
		}
	}
}
