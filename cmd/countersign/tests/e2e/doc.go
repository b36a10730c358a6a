// Package e2e holds the tests that drive a whole server as agents and people would: through its API and
// fakes of the chat platforms, on real databases, counting effects at the executor.
package e2e
