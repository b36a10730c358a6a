package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/adapters/mcp"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/toolimport"
	"github.com/countersign-bot/countersign/policy"
)

func mcpCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve the agent's actions as MCP tools on stdio",
		Long:  "Serve the agent's actions as MCP tools on stdio. It reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN.",
		Args:  cobra.NoArgs,
	}
	var options mcp.Options
	command.Flags().StringVar(&options.OnBehalfOf, "on-behalf-of", "",
		"the `person` for whom the agent acts, who cannot approve")
	command.Flags().DurationVar(&options.Hold, "hold", mcp.DefaultHold,
		"how long a call waits before it answers that it is pending; keep it below the client's time-out")
	command.RunE = func(command *cobra.Command, _ []string) error {
		gate, err := client.FromEnvironment()
		if err != nil {
			return err
		}
		return mcp.Serve(command.Context(), &sdk.StdioTransport{}, gate, options)
	}
	return command
}

// withMCPImport adds --mcp to init.
func withMCPImport(command *cobra.Command) *cobra.Command {
	flags := command.Flags()
	start := command.RunE
	var startFlags []string
	flags.VisitAll(func(flag *pflag.Flag) { startFlags = append(startFlags, flag.Name) })
	executor := flags.String("mcp", "", "instead, add an action to the policy for each tool of this MCP `executor`")
	owner := flags.String("owner", "",
		"with --mcp, the `group` that reviews the tools (default: the policy's only group)")
	path := configFlag(command)
	for _, name := range startFlags {
		command.MarkFlagsMutuallyExclusive("mcp", name)
	}

	command.RunE = func(command *cobra.Command, args []string) error {
		importing := flags.Changed("mcp")
		switch {
		case !importing && (flags.Changed("owner") || flags.Changed("config")):
			return errors.New("--owner and --config go with --mcp")
		case !importing:
			return start(command, args)
		case len(args) > 0:
			return errors.New("--mcp takes no folder; name the settings with --config")
		}
		loaded, err := settings.Load(*path)
		if err != nil {
			return err
		}
		job := toolimport.Job{
			Settings: loaded,
			Executor: policy.ExecutorName(*executor),
			Owner:    policy.GroupName(*owner),
		}
		if job.Tools, err = listTools(command.Context(), loaded, job.Executor); err != nil {
			return err
		}
		return job.Run(command.OutOrStdout())
	}
	return command
}

func listTools(ctx context.Context, loaded *settings.Settings, name policy.ExecutorName) ([]mcp.Tool, error) {
	section := loaded.Executors[name]
	if section == nil || section.MCP == nil {
		return nil, fmt.Errorf("the settings have no MCP executor %q; add it under `executors`, as in\n"+
			"%s: {mcp: {command: [PROGRAM, ARGUMENT]}}", name, name)
	}
	upstream := server.Upstream(section, slog.New(slog.DiscardHandler))
	defer upstream.Close()
	ctx, cancel := context.WithTimeout(ctx, section.Timeout)
	defer cancel()
	tools, err := upstream.Tools(ctx)
	if err != nil {
		return nil, fmt.Errorf("list the tools of %s: %w", name, err)
	}
	return tools, nil
}
