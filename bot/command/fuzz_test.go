package command_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/bot/command"
)

func FuzzACommandKeepsItsWordsInOrderAndReadsBackTheSame(f *testing.F) {
	for _, seed := range []string{"", "7k2m", "7k2m  INC-1\u00a0outage", "a b c d", "7k2m see `runbook`", "`", "\xff \u2028x"} {
		for which := range command.Specs() {
			f.Add(uint8(which), seed)
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, typed string) {
		spec := command.Specs()[int(which)%len(command.Specs())]
		got := command.Parse(string(spec.Name) + " " + typed)
		var values []string
		for _, option := range spec.Options {
			values = append(values, got.Args[option.Name])
		}
		words, kept := strings.Fields(typed), strings.Fields(strings.Join(values, " "))
		if got.Name != spec.Name || len(kept) > len(words) || !slices.Equal(kept, words[:len(kept)]) || got.Surplus != (len(kept) < len(words)) {
			t.Fatalf("%s %q was read as %+v", spec.Name, typed, got)
		}

		got.Surplus = false
		line := command.Line(spec.Name, values...)
		for _, pasted := range []string{line, "`" + line + "`"} {
			if diff := cmp.Diff(got, command.Parse(pasted)); diff != "" {
				t.Errorf("%q: %s", pasted, diff)
			}
		}
	})
}
