// Countersign is an approval gate for AI agents: an agent proposes one exact action, and the policy allows
// it, denies it, or asks the people who own the resource.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	_ "time/tzdata" // CRON_TZ and CEL's zones must work on hosts without a zone database

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	root := &cobra.Command{
		Use:           "countersign",
		Short:         "An approval gate for AI agents",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(demoCommand(), withMCPImport(initCommand()), doctorCommand(), serveCommand(), policyCommand(), mcpCommand())
	root.AddCommand(agentCommands()...)
	if err := root.ExecuteContext(ctx); err != nil {
		for line := range strings.SplitSeq(err.Error(), "\n") {
			fmt.Fprintln(os.Stderr, card.Visible(strings.TrimSpace(line)))
		}
		os.Exit(1)
	}
}

const defaultSettings = "countersign.yaml"

func configFlag(command *cobra.Command) *string {
	return command.Flags().String("config", defaultSettings, "the settings `file`")
}
