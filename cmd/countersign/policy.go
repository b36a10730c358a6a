package main

import (
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/policy/yamlfile"
)

func policyCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "policy", Short: "Work on a policy", Args: cobra.NoArgs,
		// Without RunE, cobra lets a misspelt subcommand succeed.
		RunE: func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(policyCheckCommand(), policyTestCommand(), policyExplainCommand())
	command.AddCommand(policyReplayCommand(), policyShadowCommand())
	return command
}

// checkReport is the output of `policy check --json`.
type checkReport struct {
	OK           bool             `json:"ok"`
	Faults       []yamlfile.Fault `json:"faults"`
	*policy.Size `json:",inline"` // nil unless the policy is sound
}

func policyCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check [FILE]",
		Short: "Compile a policy, and name each fault with its line",
		Long: "Compile a policy, and name each fault with its line.\n" +
			"It also finds what loads but cannot work: seats that nobody can fill, and owners that nothing reaches.\n" +
			"With --config, or without FILE, it is also checked against the settings.",
		Args: cobra.MaximumNArgs(1),
	}
	settingsPath := configFlag(command)
	asJSON := command.Flags().Bool("json", false, "print the result as JSON")
	command.RunE = func(command *cobra.Command, args []string) error {
		rules, err := readPolicy(args, *settingsPath, command.Flags().Changed("config"))
		if err == nil {
			err = rules.CheckWorkable()
		}
		report := checkReport{OK: err == nil}
		faults, inFile := errors.AsType[*yamlfile.Error](err)
		switch {
		case inFile && *asJSON:
			report.Faults = faults.Faults
		case err != nil:
			return err
		default:
			report.Size = new(rules.Size())
		}

		out := command.OutOrStdout()
		if *asJSON {
			return errors.Join(err, json.MarshalEncode(jsontext.NewEncoder(out, jsontext.Multiline(true)), report))
		}
		_, err = fmt.Fprintf(out, "The policy is sound: %s, %s, %s, %s, %s.\n",
			english.Plural(report.Actions, "action", ""),
			english.Plural(report.Rules, "rule", ""),
			english.Plural(report.Agents, "agent", ""),
			english.Plural(report.Groups, "group", ""),
			english.Plural(report.People, "person", "people"))
		return err
	}
	return command
}

func readPolicy(args []string, settingsPath string, settingsAsked bool) (*policy.Policy, error) {
	if len(args) == 1 && !settingsAsked {
		return settings.ReadPolicy(args[0], nil)
	}
	loaded, err := settings.Load(settingsPath)
	if err != nil {
		return nil, err
	}
	if len(args) == 1 {
		loaded.Policy = args[0]
	}
	return loaded.LoadPolicy()
}
