package main

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/disk"
	"github.com/shirou/gopsutil/v4/mem"
)

const absent = "–"

type row struct {
	target  target
	figures figures
}

// markdownTable has names in its first column, and figures in the others.
type markdownTable struct{ strings.Builder }

func newMarkdownTable(headings ...string) *markdownTable {
	t := new(markdownTable)
	t.row(headings...)
	t.row(append([]string{"---"}, slices.Repeat([]string{"--:"}, len(headings)-1)...)...)
	return t
}

func (t *markdownTable) row(cells ...string) { fmt.Fprintf(t, "| %s |\n", strings.Join(cells, " | ")) }

func table(rows []row, opts options) string {
	out := newMarkdownTable("", "Proposal → card, p50 ms", "Click → executor, p50 ms", "Both hops ÷ peer",
		fmt.Sprintf("Lifecycles/s, %d clients", opts.clients), "Lifecycles/s ÷ peer",
		"Resident MB, idle", "Resident MB, loaded", fmt.Sprintf("Resident MB, %d waiting", opts.waiting))

	peerRow := slices.IndexFunc(rows, func(r row) bool { return r.target.program == peer })
	for _, r := range rows {
		f := r.figures
		hopsRatio, rateRatio := absent, absent
		if peerRow >= 0 {
			base := rows[peerRow].figures
			hopsRatio = fmt.Sprintf("%.2f×", f.bothHops().Seconds()/base.bothHops().Seconds())
			rateRatio = fmt.Sprintf("%.2f×", f.perSecond/base.perSecond)
		}
		out.row(r.target.String(), milliseconds(f.proposalToCard), milliseconds(f.clickToExecutor), hopsRatio,
			fmt.Sprintf("%.0f", f.perSecond), rateRatio,
			megabytes(f.idleBytes), megabytes(f.loadedBytes), megabytes(f.crowdBytes))
	}
	return out.String()
}

// conditions says what a reader needs to compare the table with another.
func conditions(opts options, versions []string) string {
	return fmt.Sprintf("%s. Runs: %d (medians), of %s after a %s warm-up.",
		strings.Join(versions, ", "), opts.runs, opts.duration, opts.warmup)
}

// hardware leaves out what the system does not tell.
func hardware(dir string) string {
	facts := []string{runtime.GOOS + "/" + runtime.GOARCH, fmt.Sprintf("%d cores", runtime.NumCPU())}
	if processors, err := cpu.Info(); err == nil && len(processors) > 0 {
		facts = append(facts, processors[0].ModelName)
	}
	if memory, err := mem.VirtualMemory(); err == nil {
		facts = append(facts, fmt.Sprintf("%.0f GiB", float64(memory.Total)/(1<<30)))
	}
	// Flushes cost nothing on tmpfs, which would flatter every figure.
	if usage, err := disk.Usage(dir); err == nil {
		facts = append(facts, "files on "+usage.Fstype)
	}
	return strings.Join(facts, ", ")
}

func milliseconds(d time.Duration) string {
	return fmt.Sprintf("%.2f", d.Seconds()*1000)
}

func megabytes(bytes uint64) string {
	if bytes == 0 {
		return absent
	}
	return fmt.Sprintf("%.0f", float64(bytes)/1e6)
}
