package guards

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
)

const (
	page = "cmd/countersign/tests/README.md"

	failureCases, fieldCases = 34, 14
)

var guarantees = []string{"G1", "G2", "G3", "G4", "G5", "G6", "G7", "G8", "G9", "G10", "G11", "G12"}

var testMention = regexp.MustCompile("`(Test\\w+)`")

func TestEveryTestThatThePageNamesExists(t *testing.T) {
	for _, found := range testMention.FindAllStringSubmatch(read(t, page), -1) {
		t.Run(found[1], func(t *testing.T) { folderOf(t, found[1]) })
	}
}

func TestThePageLeavesNoCaseWithoutATest(t *testing.T) {
	text := read(t, page)
	for label, count := range map[string]int{"%d |": failureCases, "F%d |": fieldCases} {
		for i := range count {
			if start := fmt.Sprintf(label, i+1); !testMention.MatchString(row(text, start)) {
				t.Errorf("no row that starts with %q names a test", start)
			}
		}
	}
}

func TestThePageListsExactlyTheGuardsThatAreRemoved(t *testing.T) {
	text, listed := read(t, page), 0
	for _, guarantee := range guarantees {
		guards := testMention.FindAllString(row(text, "**"+guarantee+".**"), -1)
		if len(guards) == 0 {
			t.Errorf("the row of %s names no test", guarantee)
		}
		listed += len(guards)
	}
	if listed != len(removals) {
		t.Errorf("the page lists %d guards, and %d are removed", listed, len(removals))
	}
	for _, r := range removals {
		want := r.guard + ": `" + r.testName() + "`"
		if !strings.Contains(strings.ToLower(row(text, "**"+r.guarantee+".**")), strings.ToLower(want)) {
			t.Errorf("the row of %s lacks %s", r.guarantee, want)
		}
	}
}

// row returns the rest of the table's row that starts so, or nothing.
func row(text, start string) string {
	_, rest, _ := strings.Cut(text, "\n| "+start)
	line, _, _ := strings.Cut(rest, "\n")
	return line
}
