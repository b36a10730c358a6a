package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/policytool"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

func policyTestCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "test CASES...",
		Short: "Run files of cases against a policy",
		Long: "Run files of cases against a policy, and name each that fails.\n" +
			"It needs no settings, database or network.",
		Args: cobra.MinimumNArgs(1),
	}
	policyPath := policyFlag(command)
	out := outputFlag(command)
	command.RunE = func(_ *cobra.Command, paths []string) error {
		var results policytool.Results
		for _, path := range paths {
			suite, rules, err := loadCases(path, *policyPath)
			if err != nil {
				return out.fail(err)
			}
			results.Run(suite, rules)
		}
		if err := out.write(&results); err != nil || results.Failed == 0 {
			return err
		}
		return fmt.Errorf("%s failed", english.Plural(results.Failed, "case", ""))
	}
	return command
}

func policyExplainCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "explain {CASES [NAME] | --id ID}",
		Short: "Show a verdict and its grounds as a tree",
		Long: "Show a verdict and its grounds as a tree: " +
			"the one that a case gets, or the one that a stored proposal got.",
		Args: cobra.MaximumNArgs(2),
	}
	policyPath := policyFlag(command)
	settingsPath := configFlag(command)
	out := outputFlag(command)
	id := command.Flags().String("id", "", "the `id` of a stored proposal")
	command.MarkFlagsMutuallyExclusive("id", "policy")
	command.RunE = func(command *cobra.Command, args []string) error {
		if (*id == "") == (len(args) == 0) {
			return errors.New("give either a file of cases, or --id")
		}
		if *id == "" {
			var name string
			if len(args) == 2 {
				name = args[1]
			}
			return out.result(explainCase(args[0], name, *policyPath))
		}
		explain := func(loaded *settings.Settings, archive *store.Archive) (report, error) {
			current, err := loaded.LoadPolicy()
			if err != nil {
				return nil, err
			}
			p, err := archive.Proposal(command.Context(), policy.ID(*id))
			return policytool.Explain(p, current), err
		}
		return out.result(fromArchive(command.Context(), *settingsPath, explain))
	}
	return command
}

func explainCase(path, name, policyPath string) (report, error) {
	suite, rules, err := loadCases(path, policyPath)
	if err != nil {
		return nil, err
	}
	c, err := suite.Find(name)
	if err != nil {
		return nil, err
	}
	explanation, err := c.Explain(rules)
	if err != nil {
		return nil, fmt.Errorf("the proposal would be refused as invalid: %w", err)
	}
	return explanation, nil
}

func policyFlag(command *cobra.Command) *string {
	return command.Flags().String("policy", "", "the policy `file`, instead of the one that the cases name")
}

func loadCases(path, policyPath string) (policytool.Suite, *policy.Policy, error) {
	suite, err := policytool.Load(path)
	if err != nil {
		return policytool.Suite{}, nil, err
	}
	rules, err := settings.ReadPolicy(cmp.Or(policyPath, suite.Policy), nil)
	return suite, rules, err
}
