package main

import "github.com/spf13/cobra"

// offerCompletions makes the shell offer only YAML files to flags that take them, and no file to a command that
// takes none.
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
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(command.RegisterFlagCompletionFunc(flag, complete))
}
