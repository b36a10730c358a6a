package command_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/countersign-bot/countersign/bot/command"
)

func TestALineIsReadAsPeopleTypeAndPasteIt(t *testing.T) {
	type args = map[command.Param]string
	for line, want := range map[string]command.Invocation{
		"":                                   {Name: command.Help, Args: args{}},
		"Override\u00a07K2M  INC-1 outage ":  {Name: command.Override, Args: args{"id": "7K2M", "incident": "INC-1", "code": "outage"}},
		"`/countersign close 7k2m It  held`": {Name: command.Close, Args: args{"id": "7k2m", "comment": "It  held"}},
		"close 7k2m see `runbook`":           {Name: command.Close, Args: args{"id": "7k2m", "comment": "see `runbook`"}},
		"pause all the things":               {Name: command.Pause, Args: args{"scope": "all"}, Surplus: true},
		"overide 7k2m":                       {Name: "overide", Args: args{}, Surplus: true},
	} {
		if diff := cmp.Diff(want, command.Parse(line)); diff != "" {
			t.Errorf("%q: %s", line, diff)
		}
	}
}

func FuzzParsingLosesNoWordSilently(f *testing.F) {
	f.Add("pause a b")
	f.Fuzz(func(t *testing.T, rest string) {
		if got := command.Parse("revoke id extra " + rest); !got.Surplus || got.Args[command.ID] != "id" {
			t.Errorf("got %+v", got)
		}
	})
}
