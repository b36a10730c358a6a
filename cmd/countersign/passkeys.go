package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize/english"
	"github.com/jonboulle/clockwork"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/signin"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/offline"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/store"
)

func passkeysCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "passkeys",
		Short: "List people's passkeys, remove one, or confirm them after a restore",
		Args:  cobra.NoArgs,
		RunE:  func(command *cobra.Command, _ []string) error { return command.Help() },
	}
	command.AddCommand(listPasskeysCommand(), removePasskeysCommand(), confirmPasskeysCommand())
	return command
}

// asOperator runs work on the database that the settings name, whether or not a server is using it.
func asOperator(command *cobra.Command, settingsPath string, work func(gate.Config) error) error {
	loaded, err := settings.Load(settingsPath)
	if err != nil {
		return err
	}
	return offline.Do(command.Context(), loaded, clockwork.NewRealClock(), work)
}

func listPasskeysCommand() *cobra.Command {
	command := &cobra.Command{Use: "list", Short: "List everybody's passkeys", Args: cobra.NoArgs}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, _ []string) error {
		return asOperator(command, *path, func(config gate.Config) error {
			keys, err := gate.Operator(config).Passkeys(command.Context())
			if err != nil {
				return err
			}
			return writePasskeys(command.OutOrStdout(), keys)
		})
	}
	return command
}

func writePasskeys(out io.Writer, keys []store.Passkey) error {
	if len(keys) == 0 {
		_, err := fmt.Fprintln(out, "Nobody has a passkey. `countersign invite PERSON` lets someone add one.")
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PERSON\tFINGERPRINT\tSTATE\tSITE\tADDED\tLAST USED\tNAME")
	for _, key := range keys {
		used := "never"
		if !key.UsedAt.IsZero() {
			used = key.UsedAt.Format(time.DateOnly)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\t%s\n", key.Person, key.Fingerprint, key.State, key.RelyingParty,
			key.AddedAt.Format(time.DateOnly), used, card.Visible(key.Label))
	}
	return table.Flush()
}

func removePasskeysCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "remove FINGERPRINT...",
		Short: "Remove passkeys for good, and end the sessions that they began",
		Args:  cobra.MinimumNArgs(1),
	}
	path := configFlag(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		return asOperator(command, *path, func(config gate.Config) error {
			if err := gate.Operator(config).Remove(command.Context(), fingerprintsIn(args)); err != nil {
				return err
			}
			_, err := fmt.Fprintf(command.OutOrStdout(), "Removed %s.\n", english.Plural(len(args), "passkey", ""))
			return err
		})
	}
	return command
}

func confirmPasskeysCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "confirm [FINGERPRINT...]",
		Short: "Make passkeys count again that a restore has suspended",
		Long: "Make passkeys count again that a restore or a failover has suspended.\n" +
			"The database may have forgotten that a passkey was removed, so remove any such passkey first.",
	}
	path := configFlag(command)
	all := command.Flags().Bool("all", false, "confirm every suspended passkey")
	command.RunE = func(command *cobra.Command, args []string) error {
		if *all == (len(args) > 0) {
			return errors.New("give either fingerprints or --all")
		}
		return asOperator(command, *path, func(config gate.Config) (err error) {
			operator := gate.Operator(config)
			fingerprints := fingerprintsIn(args)
			if *all {
				if fingerprints, err = suspendedPasskeys(command.Context(), operator); err != nil {
					return err
				}
			}
			if err := operator.Confirm(command.Context(), fingerprints); err != nil {
				return err
			}
			_, err = fmt.Fprintf(command.OutOrStdout(), "Confirmed %s.\n", english.Plural(len(fingerprints), "passkey", ""))
			return err
		})
	}
	return command
}

func suspendedPasskeys(ctx context.Context, operator signin.Operator) (suspended []store.KeyFingerprint, _ error) {
	keys, err := operator.Passkeys(ctx)
	for _, key := range keys {
		if key.State == store.PasskeySuspended {
			suspended = append(suspended, key.Fingerprint)
		}
	}
	return suspended, err
}

func fingerprintsIn(args []string) (fingerprints []store.KeyFingerprint) {
	for _, arg := range args {
		fingerprints = append(fingerprints, store.KeyFingerprint(arg))
	}
	return fingerprints
}
