package main

import (
	"context"
	"errors"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/ask"
)

const agentEnvironment = "It reads COUNTERSIGN_URL and COUNTERSIGN_TOKEN."

func agentCommands() []*cobra.Command {
	return []*cobra.Command{proposeCommand(), runCommand(), hookCommand(), sessionCommand()}
}

// questionFlags adds the flags that propose and run share.
func questionFlags(command *cobra.Command) *ask.Question {
	q := new(ask.Question)
	flags := command.Flags()
	flags.StringVar(&q.Request.Action, "action", "", "the action's `name` in the policy")
	flags.StringVar(&q.Request.Why, "why", "", "a `reason` for reviewers to read")
	flags.StringVar(&q.Request.Session, "session", "", "the `id` of the agent's conversation or run")
	flags.StringVar(&q.Key, "key", "", "an idempotency `key`: the same request under it gets the same proposal")
	flags.DurationVar(&q.Wait, "wait", time.Hour, "how long to wait before withdrawing; 0 neither waits nor withdraws")
	requesterFlag(command, q)
	return q
}

func requesterFlag(command *cobra.Command, q *ask.Question) {
	command.Flags().StringVar(&q.Request.OnBehalfOf, "on-behalf-of", "",
		"the `person` asking: a key of the policy's people, an e-mail address, slack:ID or discord:ID")
}

// connect checks the flags, and sets q.Gate to a client for the gate that the environment names.
func connect(q *ask.Question) (err error) {
	if q.Wait < 0 {
		return errors.New("--wait cannot be negative")
	}
	q.Gate, err = environmentClient()
	return err
}

func environmentClient() (*client.Client, error) {
	config, err := client.FromEnvironment()
	if err != nil {
		return nil, err
	}
	return client.New(config)
}

// untilHangUp ends ctx when the terminal closes, except under nohup.
func untilHangUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if signal.Ignored(syscall.SIGHUP) {
		return context.WithCancel(ctx)
	}
	return signal.NotifyContext(ctx, syscall.SIGHUP)
}
