package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/hook"
)

func hookCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "hook",
		Short: "Gate the tool calls of Claude Code, Codex or Gemini CLI",
		Long: "Gate the tool calls of Claude Code, Codex or Gemini CLI, as their hook before and after each call.\n" +
			"Any failure before a call exits with 2, which blocks it.\n" +
			"`countersign init` prints the settings, with --claude-code, --codex or --gemini.\n" +
			agentEnvironment,
		Args: cobra.NoArgs,
	}
	q := &ask.Question{Progress: io.Discard} // the model reads standard error, and only once the wait is over
	command.Flags().DurationVar(&q.Wait, "wait", hook.DefaultWait,
		"how long to wait before withdrawing; keep it 30s below the hook's timeout")
	requesterFlag(command, q)

	command.SetFlagErrorFunc(func(_ *cobra.Command, err error) error { return hookBroken(err) })
	command.RunE = func(command *cobra.Command, _ []string) (err error) {
		defer func() {
			if cause := recover(); cause != nil {
				err = hookBroken(fmt.Errorf("panic: %v", cause))
			}
		}()
		if q.Wait == 0 {
			return hookBroken(errors.New("--wait must be more than 0"))
		}
		if err := connect(q); err != nil {
			return hookBroken(err)
		}
		ctx, stop := untilHangUp(command.Context())
		defer stop()
		return hook.Answer(ctx, *q, command.InOrStdin(), command.OutOrStdout())
	}
	return command
}

func hookBroken(err error) error {
	return fmt.Errorf("the Countersign hook is not working; do not work round it, but stop and tell the user: %w", err)
}
