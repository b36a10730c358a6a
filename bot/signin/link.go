package signin

import (
	"cmp"
	"context"
	"time"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/card"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

const ticketLife = 5 * time.Minute

const badTicket policy.Ground = "bad_ticket"

// OfferLink answers `/countersign console`, by which a chat platform vouches for someone to the console.
func (s *Service) OfferLink(ctx context.Context, snap *engine.Snapshot, cmd bot.Command) (bot.Answer, error) {
	if cmd.By.Platform == policy.Console { // or a session could renew itself for ever
		const text = "You are in the console already. A new sign-in link comes from chat."
		return bot.Answer{Kind: bot.Refused, Text: text}, nil
	}
	who := snap.Directory.Person(ctx, cmd.By, cmd.Outsider, snap.Policy.GroupNames())
	if refusal := snap.Access.CheckMember(who); refusal != nil {
		return snap.Records.Refuse(ctx, who, refusal)
	}
	entry := store.Entry{Event: store.EventTicketIssued, By: who.Who, Account: who.Account}
	if err := snap.Records.Audit(ctx, entry); err != nil {
		return bot.Answer{}, err
	}

	now := snap.Now()
	expiresAt := now.Add(ticketLife)
	ticket, err := s.Store.IssueTicket(ctx, who.Who, now, expiresAt)
	link := s.ConsoleURL.JoinPath(bot.SignInPath, ticket).String()
	return bot.Answer{Kind: bot.Reply, Card: new(card.SignIn(link, expiresAt))}, err
}

// RedeemTicket uses up a sign-in link, and returns whom it stands for, or [bot.ErrBadTicket].
func (s *Service) RedeemTicket(ctx context.Context, ticket string) (policy.Principal, error) {
	who, err := s.Store.RedeemTicket(ctx, ticket, s.Policies.Current().Now())
	if err != nil {
		return "", err
	}
	if who == "" {
		return "", cmp.Or(s.auditRefusal(ctx, "", byLink, badTicket), bot.ErrBadTicket)
	}
	return who, s.Policies.Audit(ctx, store.Entry{Event: store.EventSignedIn, By: who})
}
