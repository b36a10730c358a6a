// Countersign is an approval gate for AI agents: an agent proposes one exact action, and the policy allows
// it, denies it, or asks the people who own the resource.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // CRON_TZ and CEL's zones must work on hosts without a zone database

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/hook"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/shell"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/startup"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	command, err := rootCommand().ExecuteContextC(ctx)
	if exit, chosen := errors.AsType[*exitError](err); chosen {
		printError(exit.cause)
		os.Exit(exit.code)
	} else if err != nil {
		printError(err)
		os.Exit(cmp.Or(failureCodes[command.CommandPath()], 1))
	}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "countersign",
		Short:         "An approval gate for AI agents",
		Version:       thisBuild().Version,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			if command.Name() != "hook" { // it is over before a collection would pay
				startup.RestoreGC()
			}
		},
	}
	root.AddCommand(demoCommand(), withMCPImport(initCommand()), doctorCommand(), serveCommand(), mcpCommand())
	root.AddCommand(policyCommand(), auditCommand(), reportCommand())
	root.AddCommand(backupCommand(), restoreCommand(), resumeCommand(), versionCommand())
	root.AddCommand(inviteCommand(), passkeysCommand())
	root.AddCommand(agentCommands()...)
	offerCompletions(root)
	return root
}

// failureCodes replace exit code 1 for the commands whose callers would misread it. They apply to a bad flag too.
var failureCodes = map[string]int{"countersign hook": hook.Block, "countersign run": shell.NothingRan}

// exitError ends the process with a code of the command's choosing. Its cause may be nil.
type exitError struct {
	code  int
	cause error
}

func (e *exitError) Error() string { return fmt.Sprintf("exit code %d", e.code) }

func printError(err error) {
	if err == nil {
		return
	}
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintln(os.Stderr, card.Visible(strings.TrimSpace(line)))
	}
}

const defaultSettings = "countersign.yaml"

func configFlag(command *cobra.Command) *string {
	return command.Flags().String("config", defaultSettings, "the settings `file`")
}
