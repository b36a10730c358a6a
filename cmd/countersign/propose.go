package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
	"github.com/countersign-bot/countersign/policy"
)

func proposeCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "propose ACTION [ARGS_JSON | -]",
		Short: "Propose an action, wait for it, and print its result",
		Long: "Propose an action, wait for it, and print its result. It exits with 0 only if the action ran,\n" +
			"or was signed off or answered.\n" +
			"With --batch or --plan, it prints a line for each item, and exits with 0 only if all of them ran.\n" +
			agentEnvironment,
	}
	q := questionFlags(command)
	args := command.Flags().String("args", "", "the arguments as a `JSON` object, or - for standard input (default {})")
	asJSON := command.Flags().Bool("json", false, "print the whole proposal or batch, whatever came of it")

	command.RunE = func(command *cobra.Command, words []string) (err error) {
		if q.Request.Action == "" && len(words) > 0 {
			q.Request.Action, words = words[0], words[1:]
		}
		if !command.Flags().Changed("args") {
			*args = "{}"
			if len(words) > 0 {
				*args, words = words[0], words[1:]
			}
		}
		if q.Request.Action == "" || len(words) > 0 {
			return errors.New("give one action, and its arguments at most once: countersign " + command.Use)
		}
		if q.Request.Args, err = readArgs(command.Context(), *args, command.InOrStdin()); err != nil {
			return err
		}
		q.Progress = command.ErrOrStderr()
		if err := connect(q); err != nil {
			return err
		}
		ctx, stop := untilHangUp(command.Context())
		defer stop()
		p, err := q.Ask(ctx)
		if err == nil && !p.Ran() {
			err = ask.StateError(p)
		} else if err == nil {
			fmt.Fprintln(q.Progress, card.Visible("Proposal "+p.ID+": "+p.Message))
		}
		return errors.Join(err, printProposal(command.OutOrStdout(), p, *asJSON))
	}
	return withBatches(command, q, asJSON)
}

func readArgs(ctx context.Context, given string, stdin io.Reader) (args []byte, err error) {
	args = []byte(given)
	if given == "-" {
		if args, err = ask.ReadInput(ctx, stdin); err != nil {
			return nil, err
		}
	}
	if err := policy.CheckJSON(args); err != nil {
		return nil, fmt.Errorf("the arguments cannot be read: %w", err)
	}
	if jsontext.Value(args).Kind() != '{' {
		return nil, errors.New("the arguments must be a JSON object")
	}
	return args, nil
}

func printProposal(out io.Writer, p client.Proposal, whole bool) (err error) {
	text := p.Result
	if whole && p.ID != "" {
		text, err = json.Marshal(p, jsontext.WithIndent("  "))
	}
	if err == nil && len(text) > 0 {
		_, err = fmt.Fprintf(out, "%s\n", card.VisibleJSON(text))
	}
	return err
}
