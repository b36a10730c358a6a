package storetest

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"testing"
)

// Thorough reports whether the slow tests run, and the others on both databases and at their largest sizes. That is
// so if COUNTERSIGN_TEST_ALL is true, or if -run picks the tests.
func Thorough() bool {
	return os.Getenv("COUNTERSIGN_TEST_ALL") == "true" || flag.Lookup("test.run").Value.String() != ""
}

// Slow skips the test, for that reason, unless the run is [Thorough] and not short.
func Slow(t *testing.T, why string) {
	t.Helper()
	if !Thorough() || testing.Short() {
		t.Skipf("%s; set COUNTERSIGN_TEST_ALL=true, or pick it with -run", why)
	}
}

// Program marks the test as [Slow], and returns the path of a program that goes by one of those names. If there is
// none it skips the test or, if CI is true, fails it.
func Program(t *testing.T, names ...string) string {
	t.Helper()
	Slow(t, "it runs "+names[0])
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	needProgram(t, fmt.Errorf("%s is %w", names[0], errNotInstalled))
	return ""
}

// Size picks the size of a test's input, by whether the run is [Thorough].
func Size[N int | uint64](quick, thorough N) N {
	if Thorough() && !testing.Short() {
		return thorough
	}
	return quick
}

// Databases says which databases a test runs on: both if the run is [Thorough], and otherwise one. PostgreSQL
// costs more, so it gets a third of the tests. A test's choice never changes.
func Databases(t *testing.T) (sqlite, postgres bool) {
	if Thorough() {
		return true, true
	}
	_, err := findPrograms()
	postgres = err == nil && crc32.ChecksumIEEE([]byte(t.Name()))%3 == 0
	return !postgres, postgres
}
