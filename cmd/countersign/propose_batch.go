package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
	"github.com/countersign-bot/countersign/policy"
)

// withBatches adds --batch and --plan to propose.
func withBatches(command *cobra.Command, q *ask.Question, asJSON *bool) *cobra.Command {
	flags := command.Flags()
	batch := flags.String("batch", "",
		"instead, propose each item of this JSON `file`, a list of {action, args}; - is standard input")
	plan := flags.String("plan", "", "as --batch, but the items of the `file` are approved as a whole and run in order")
	proposeOne := command.RunE

	command.RunE = func(command *cobra.Command, words []string) error {
		isBatch := flags.Changed("batch")
		isPlan := flags.Changed("plan")
		switch {
		case !isBatch && !isPlan:
			return proposeOne(command, words)
		case isBatch && isPlan:
			return errors.New("give --batch or --plan, but not both")
		case len(words) > 0 || flags.Changed("action") || flags.Changed("args"):
			return errors.New("with --batch or --plan, the actions and their arguments come only from the file")
		case isPlan:
			return proposeItems(command, q, *plan, isPlan, *asJSON)
		default:
			return proposeItems(command, q, *batch, isPlan, *asJSON)
		}
	}
	return command
}

func proposeItems(command *cobra.Command, q *ask.Question, path string, inOrder, asJSON bool) error {
	items, err := readItems(command.Context(), path, command.InOrStdin())
	if err != nil {
		return err
	}
	q.Progress = command.ErrOrStderr()
	if err := connect(q); err != nil {
		return err
	}
	ctx, stop := untilHangUp(command.Context())
	defer stop()
	b, err := q.AskBatch(ctx, items, inOrder)
	switch {
	case err != nil:
	case b.Ran():
		fmt.Fprintln(q.Progress, card.Visible(fmt.Sprintf("Done with %s. %s", ask.NameOf(b), b.Message)))
	default:
		err = ask.BatchError(b)
	}
	return errors.Join(err, printBatch(command.OutOrStdout(), b, asJSON))
}

func readItems(ctx context.Context, path string, stdin io.Reader) (_ []client.Item, err error) {
	var text []byte
	if path == "-" {
		text, err = ask.ReadInput(ctx, stdin)
	} else {
		text, err = os.ReadFile(path)
	}
	if err == nil {
		err = policy.CheckJSON(text)
	}
	if err != nil {
		return nil, fmt.Errorf("the items cannot be read: %w", err)
	}

	var list []jsontext.Value
	if json.Unmarshal(text, &list) != nil {
		return nil, errors.New(`the items must be a JSON list, such as [{"action": "NAME", "args": {}}]`)
	}
	items := make([]client.Item, len(list))
	for i, item := range list {
		items[i].Args = []byte("{}")
		if json.Unmarshal(item, &items[i], json.RejectUnknownMembers(true)) != nil {
			return nil, fmt.Errorf("items[%d] must be an object with only action and args", i)
		}
	}
	return items, nil
}

// itemLine is what propose prints of one item.
type itemLine struct {
	ID     string         `json:"id"`
	Action string         `json:"action"`
	State  client.State   `json:"state"`
	Result jsontext.Value `json:"result,omitzero"`
}

func printBatch(out io.Writer, b client.Batch, whole bool) error {
	if whole && b.ID != "" {
		return printJSON(out, b, jsontext.WithIndent("  "))
	}
	for _, p := range b.Proposals {
		if err := printJSON(out, itemLine{p.ID, p.Action, p.State, jsontext.Value(p.Result)}); err != nil {
			return err
		}
	}
	return nil
}

func printJSON(out io.Writer, value any, options ...json.Options) error {
	text, err := json.Marshal(value, options...)
	if err == nil {
		_, err = fmt.Fprintf(out, "%s\n", card.VisibleJSON(text))
	}
	return err
}
