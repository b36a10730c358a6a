package main

import "github.com/spf13/cobra"

// offerCompletions has the shell offer only YAML files where those are wanted, and no file to a command that takes none.
func offerCompletions(command *cobra.Command) {
	for _, flag := range []string{"config", "policy"} {
		if command.Flags().Lookup(flag) != nil {
			cobra.CheckErr(command.MarkFlagFilename(flag, "yaml", "yml"))
		}
	}
	if command.Use == command.Name() && command.ValidArgsFunction == nil {
		command.ValidArgsFunction = cobra.NoFileCompletions
	}
	for _, child := range command.Commands() {
		offerCompletions(child)
	}
}

func completeWith(command *cobra.Command, flag string, values ...string) {
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)))
}
