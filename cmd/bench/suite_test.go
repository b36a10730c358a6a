package main

import "testing"

var comparison = suite{
	label: "Whole", method: "Medians.",
	columns: []column{figure("Large", "large-ms"), ratio("Ratio", "large-ms", "small-ms", 0)},
}

func TestResultsAreHeldToTheirTargets(t *testing.T) {
	got, err := comparison.table(`goos: linux
BenchmarkHistory/SQLite/reject-all,_30-day-2   	       9	  3.000 large-ms	  2.000 small-ms	  1.500 target
BenchmarkHistory/SQLite/click-2   	       9	  1234.6 large-ms	  100 small-ms	  1.500 target
BenchmarkHistory   	       9	  0.01234 large-ms	  0.01 small-ms	  0 target
PASS
`)
	want := `|  | Large | Ratio | Target |
| --- | --: | --: | --: |
| SQLite: reject-all, 30-day | 3.00 | 1.50× | 1.5×, met |
| SQLite: click | 1235 | 12.35× | 1.5×, **missed** |
| Whole | 0.0123 | 1.23× | – |

Medians.`
	if err != nil || got != want {
		t.Errorf("got %v\n%s", err, got)
	}
}

func TestAMissingFigureMeetsNoTarget(t *testing.T) {
	for _, output := range []string{"PASS\n", "BenchmarkHistory/click-2 9 2.0 small-ms 1.5 target\n"} {
		if got, err := comparison.table(output); err == nil {
			t.Errorf("%q gave a table:\n%s", output, got)
		}
	}
}
