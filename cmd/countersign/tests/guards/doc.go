// Package guards tests the tests: it removes each guard that ../README.md lists in turn, and requires that
// the test which stands for it fails. That takes a build for each, so it runs only on request:
//
//	go test ./cmd/countersign/tests/guards -remove -v -timeout 30m
package guards
