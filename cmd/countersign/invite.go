package main

import (
	"fmt"
	"io"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/gate"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/bot/signin"
)

func inviteCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "invite PERSON",
		Short: "Print a link that signs a person in and lets them add a passkey",
		Long: "Print a link that signs a person in and lets them add a passkey. It works once, for a day, and ends\n" +
			"their last invitation. PERSON is a key of `people` in the policy, or their e-mail address.",
		Args: cobra.ExactArgs(1),
	}
	path := configFlag(command)
	replace := command.Flags().Bool("replace", false,
		"first remove all of the person's passkeys and end their sessions, as after a loss")

	command.RunE = func(command *cobra.Command, args []string) error {
		return asOperator(command, *path, func(config gate.Config) error {
			operator := gate.Operator(config)
			invite := operator.Invite
			if *replace {
				invite = operator.Replace
			}
			invitation, err := invite(command.Context(), args[0])
			if err != nil {
				return err
			}
			explainInvitation(command.ErrOrStderr(), invitation)
			if _, err := passkey.For(config.PublicURL); err != nil {
				fmt.Fprintf(command.ErrOrStderr(), "It can sign them in but cannot add a passkey: %v.\n", err)
			}
			_, err = fmt.Fprintln(command.OutOrStdout(), invitation.Link)
			return err
		})
	}
	return command
}

func explainInvitation(out io.Writer, invitation signin.Invitation) {
	who := invitation.Person
	if invitation.Removed > 0 {
		fmt.Fprintf(out, "Removed %s of %s.\n", english.Plural(invitation.Removed, "passkey", ""), who)
	}
	if invitation.Kept > 0 {
		fmt.Fprintf(out, "%s already has %s. If one is lost, run this again with --replace.\n",
			who, english.Plural(invitation.Kept, "passkey", ""))
	}
	fmt.Fprintf(out, "Whoever uses this link becomes %s, so send it to them alone. It works once, until %s.\n",
		who, card.Timestamp(invitation.ExpiresAt))
}
