package main

import "context"

// part is one table, with its method.
type part struct {
	name, title string
	measure     func(ctx context.Context, opts options, dir string) (string, error)
}

const scalePackage = "./cmd/countersign/tests/scale"

var allParts = []part{
	{"lifecycle", "Lifecycles", measureLifecycles},
	{"history", "Long histories", suite{
		pkg: scalePackage, benchmark: "BenchmarkHistory", flags: []string{"-benchtime=1s", "-turns=5"},
		columns: []column{
			figure("Small, ms", "small-ms"), figure("Large, ms", "large-ms"),
			ratio("Large ÷ small", "large-ms", "small-ms", 0),
		},
		method: "Small is 1,000 finished and 1,000 pending proposals. " +
			"Large is 1,000,000 and 100,000, with 1,100,000 charges against the limit. " +
			"Two servers run in the benchmark's process, with a fake Slack, and are asked in turns over HTTP; " +
			"the figures are medians. " +
			"The backlog has no cards in Slack, and all of it expires before what the quiet group waits for.",
	}.measure},
	{"hang", "While something hangs", suite{
		pkg: scalePackage, benchmark: "BenchmarkHang", flags: []string{"-benchtime=2x"},
		columns: []column{bounded("Slowest answer, ms", "slowest-ms", 3000)},
		method: "40 clicks and 3 commands arrive at once, on SQLite, at a server that has looked nobody up. " +
			"Slack is a fake.",
	}.measure},
	{"noisy", "Beside a noisy agent", measureNoisy},
	{"policy", "Large policies", suite{
		pkg: "./policy", benchmark: "BenchmarkJudgeBySizeOfPolicy", flags: []string{"-benchtime=2s"},
		label: "Drafting and judging",
		columns: []column{
			figure("10 actions, ms", "small-ms"), figure("1,000 actions, ms", "large-ms"),
			ratio("Large ÷ small", "large-ms", "small-ms", 2),
		},
		method: "Each action has five rules, and one rule in a hundred covers every action: " +
			"6 are evaluated in the small policy, and 55 in the large one. Medians.",
	}.measure},
	{"size", "Large proposals", suite{
		pkg: scalePackage, benchmark: "BenchmarkProposalSize", flags: []string{"-benchtime=11x"},
		columns: []column{
			figure("100 KB, ms", "small-ms"), figure("1 MB, ms", "large-ms"),
			ratio("Large ÷ small", "large-ms", "small-ms", 12),
		},
		method: "From the request to its answer, over HTTP. " +
			"A list is of small objects, each checked against the schema. Medians.",
	}.measure},
	{"facts", "Many facts", suite{
		pkg: scalePackage, benchmark: "BenchmarkFacts", flags: []string{"-benchtime=21x"},
		columns: []column{
			figure("One fact, ms", "small-ms"), figure("Many, ms", "large-ms"),
			ratio("Many ÷ one", "large-ms", "small-ms", 1.2),
		},
		method: "From the request to its answer, over HTTP. The target takes 50 ms for each read. Medians.",
	}.measure},
	{"batch", "Batches", suite{
		pkg: scalePackage, benchmark: "BenchmarkBatch", flags: []string{"-benchtime=11x"},
		columns: []column{
			figure("A batch of 200, ms", "small-ms"), figure("200 proposals, ms", "large-ms"),
			ratio("Batch ÷ proposals", "small-ms", "large-ms", 0.25),
		},
		method: "From the request to its answer, over HTTP. The single proposals are made one after another. " +
			"Each item needs review, by a group that decides in the console. Medians.",
	}.measure},
	{"hook", "The hook", suite{
		pkg: "./cmd/countersign", benchmark: "BenchmarkHookStartUp", flags: []string{"-benchtime=100x"},
		label: "An allowed shell command",
		columns: []column{
			figure("Empty Go program, ms", "empty-ms"), figure("`hook`, ms", "hook-ms"),
			ratio("`hook` ÷ empty", "hook-ms", "empty-ms", 12),
		},
		method: "Whole processes, in turns, against a server on SQLite. Medians.",
	}.measure},
	{"archive", "Commands that read the history", suite{
		pkg: scalePackage, benchmark: "BenchmarkArchive", flags: []string{"-benchtime=1x"},
		columns: []column{
			figure("2,000 proposals, ms", "small-ms"), figure("40,000, ms", "large-ms"),
			figure("2,000, live MB", "small-MB"), figure("40,000, live MB", "large-MB"),
		},
		method: "One run of each command's function, on a history whose every digest and hash holds. " +
			"Memory is the most that a collection found live.",
	}.measure},
}
