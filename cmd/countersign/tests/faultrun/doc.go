// Package faultrun holds the fault run: the real binary under load, while its processes are killed or stopped, its
// database fails over or loses packets, an agent makes noise, and its disk, chat and executor fail. What agents,
// reviewers, the chat and the executor saw is then held against what the gate says. It runs on Linux, on loopback,
// and in real time.
//
// Without flags it is a short run on SQLite. Sizes are for each database:
//
//	go test ./cmd/countersign/tests/faultrun -v -timeout 30m \
//		-databases sqlite,postgres -proposals 50000 -kills 100 -seed 1
//
// The seed fixes the work, and after which proposal each fault strikes; the machine decides what is in flight then.
package faultrun
