package scale

import (
	"io"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/countersign-bot/countersign/bot/measure"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/audit"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
	"github.com/countersign-bot/countersign/store/storetest"
)

// archive is a history in which every digest and hash holds, as the commands that only read see it.
type archive struct {
	*store.Archive
	rules    *policy.Policy
	exported string
	latest   policy.ID
	since    time.Time // only the latest came after this
}

func newArchive(b *testing.B, db storetest.Database, size int) (a archive) {
	d := deploy(b, db)
	o := d.makeOriginals()
	d.stop()
	d.clone(o.finished, size)
	d.start()
	a.since = time.Now().Truncate(time.Millisecond)
	a.latest = policy.ID(d.execute("helper", "look", d.order("north", usualNote)))
	d.stop()

	var err error
	a.rules, err = d.settings.LoadPolicy()
	must(b, err)
	a.Archive, err = store.OpenArchive(b.Context(), string(db))
	must(b, err)
	b.Cleanup(func() { _ = a.Close() })
	a.exported = filepath.Join(b.TempDir(), "trail.jsonl")
	file, err := os.Create(a.exported)
	must(b, err)
	defer file.Close()
	must(b, sound(audit.Export(b.Context(), a.Archive, audit.Selection{}, audit.JSONL, file, func(int64) {})))
	return a
}

func sound(report *audit.Report, err error) error {
	if err != nil {
		return err
	}
	return report.Err()
}

// BenchmarkArchive compares 2,000 finished proposals with 40,000, in time and in the most memory that is live.
func BenchmarkArchive(b *testing.B) {
	ctx, quiet := b.Context(), func(int64) {}
	export := func(a archive, selection audit.Selection, format audit.Format) error {
		return sound(audit.Export(ctx, a.Archive, selection, format, io.Discard, quiet))
	}
	commands := []struct {
		name string
		run  func(archive) error
	}{
		{"audit verify", func(a archive) error { return sound(audit.Verify(ctx, a.Archive, nil, quiet)) }},
		{"audit verify --file", func(a archive) error {
			file, err := os.Open(a.exported)
			if err != nil {
				return err
			}
			defer file.Close()
			return sound(audit.VerifyExport(ctx, file, nil, quiet))
		}},
		{"audit export", func(a archive) error { return export(a, audit.Selection{}, audit.JSONL) }},
		{"audit export --format csv", func(a archive) error { return export(a, audit.Selection{}, audit.CSV) }},
		{"audit export --id, the latest", func(a archive) error { return export(a, audit.Selection{ID: a.latest}, audit.JSONL) }},
		{"audit export --from, the latest", func(a archive) error { return export(a, audit.Selection{From: a.since}, audit.JSONL) }},
		{"report", func(a archive) error {
			now := time.Now()
			_, err := measure.Read(ctx, a.MeasureSource(), measure.Period{From: now.Add(-measure.Day), To: now}, measure.ByTier, now)
			return err
		}},
		{"policy replay", func(a archive) error {
			_, err := policytool.Replay(a.Proposals(ctx), a.rules)
			return err
		}},
	}
	onEachDatabase(b, func(b *testing.B, create func(testing.TB) storetest.Database) {
		small, large := newArchive(b, create(b), 2000), newArchive(b, create(b), 40_000)
		for _, command := range commands {
			b.Run(command.name, func(b *testing.B) {
				peaks := map[archive]uint64{}
				compare(b, small, large, noTarget, func(a archive) (took time.Duration) {
					peaks[a] = max(peaks[a], peakHeap(func() { took = timed(func() { must(b, command.run(a)) }) }))
					return took
				})
				b.ReportMetric(float64(peaks[small])/1e6, "small-MB")
				b.ReportMetric(float64(peaks[large])/1e6, "large-MB")
			})
		}
	})
}

// peakHeap returns the most that a collection found live during the work.
func peakHeap(work func()) uint64 {
	runtime.GC()
	done, result := make(chan struct{}), make(chan uint64, 1)
	go func() {
		sample, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
		for {
			metrics.Read(sample)
			peak = max(peak, sample[0].Value.Uint64())
			select {
			case <-time.After(5 * time.Millisecond):
			case <-done:
				result <- peak
				return
			}
		}
	}()
	work()
	close(done)
	return <-result
}
