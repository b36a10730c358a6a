package bot

import (
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const ticketLife = 5 * time.Minute

// offerSignIn lets a chat platform vouch for someone to the console.
func (c *core) offerSignIn(ctx context.Context, cmd Command) (Answer, error) {
	if cmd.By.Platform == policy.Console { // or a session could renew itself for ever
		return Answer{Kind: Refused, Text: "You are in the console already. A new sign-in link comes from chat."}, nil
	}
	who := c.vouch(ctx, cmd.By, cmd.Outsider, c.Policy.GroupNames())
	if len(who.Groups) == 0 {
		return c.refuse(ctx, who, who.explain(errInNoGroup))
	}
	if err := c.record(ctx, store.Entry{Event: store.EventTicketIssued, By: who.Who, Account: who.account}); err != nil {
		return Answer{}, err
	}
	expiresAt := c.now().Add(ticketLife)
	ticket, err := c.Store.IssueTicket(ctx, who.Who, c.now(), expiresAt)
	return replyWith(card.SignIn(c.ConsoleURL.JoinPath(SignInPath, ticket).String(), expiresAt)), err
}

// RedeemTicket uses up a sign-in link, and returns whom it stands for, or ErrBadTicket.
func (r *Reviews) RedeemTicket(ctx context.Context, ticket string) (policy.Principal, error) {
	c := r.snapshots.current()
	switch who, err := c.Store.RedeemTicket(ctx, ticket, c.now()); {
	case err != nil:
		return "", err
	case who == "":
		return "", ErrBadTicket
	default:
		return who, r.snapshots.record(ctx, store.Entry{Event: store.EventSignedIn, By: who})
	}
}
