package main

import "github.com/spf13/cobra"

func mcpCommand() *cobra.Command { return &cobra.Command{Use: "mcp"} }

// withMCPImport adds --mcp to init.
func withMCPImport(command *cobra.Command) *cobra.Command { return command }
