// Package scale holds the benchmarks that time each interface on a small and a large input. They report both
// figures, and any target for their ratio, as metrics, which cmd/bench turns into tables.
package scale
