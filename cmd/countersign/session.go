package main

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/adapters/client"
	"github.com/countersign-bot/countersign/bot"
)

func sessionCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "session",
		Short: "Open and end sessions, as the host of an agent",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(sessionOpenCommand(), sessionEndCommand())
	return command
}

func sessionOpenCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "open",
		Short: "Open a session, and print its id, token and expiry as JSON",
		Long:  "Open a session, and print its id, token and expiry as JSON.\n" + agentEnvironment,
		Args:  cobra.NoArgs,
	}
	flags := command.Flags()
	requester := flags.String("on-behalf-of", "",
		"the `person` who is signed in: a key of the policy's people, an e-mail address, slack:ID or discord:ID")
	pairs := flags.StringArray("subject", nil, "what the session is about, as `KEY=VALUE`; repeat it for more keys")
	expires := flags.Duration("expires", bot.DefaultSessionLife, "how long the token works; at most 24h")
	command.RunE = func(command *cobra.Command, _ []string) error {
		subject, err := readSubject(*pairs)
		if err != nil {
			return err
		}
		host, err := environmentClient()
		if err != nil {
			return err
		}
		request := client.SessionRequest{OnBehalfOf: *requester, Subject: subject, Expires: expires.String()}
		session, err := host.OpenSession(command.Context(), request)
		if err != nil {
			return err
		}
		text, err := json.Marshal(session, jsontext.WithIndent("  "))
		if err == nil {
			_, err = fmt.Fprintf(command.OutOrStdout(), "%s\n", text)
		}
		return err
	}
	return command
}

func readSubject(pairs []string) (map[string]string, error) {
	subject := map[string]string{}
	for _, pair := range pairs {
		key, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, fmt.Errorf("--subject takes KEY=VALUE, and %q has no equals sign", pair)
		}
		if _, repeated := subject[key]; repeated {
			return nil, fmt.Errorf("--subject gives %q twice", key)
		}
		subject[key] = value
	}
	return subject, nil
}

func sessionEndCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "end ID",
		Short: "End a session, so that its token stops working",
		Long:  "End a session, so that its token stops working.\n" + agentEnvironment,
		Args:  cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, words []string) error {
			host, err := environmentClient()
			if err != nil {
				return err
			}
			return host.EndSession(command.Context(), words[0])
		},
	}
}
