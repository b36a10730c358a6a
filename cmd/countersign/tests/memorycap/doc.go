// Package memorycap holds the tests that load the real program with large, slow and unfinished requests, and
// fail if its resident memory passes a cap. They read /proc, and so run only on Linux.
package memorycap
