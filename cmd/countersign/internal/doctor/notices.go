package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/countersign-bot/countersign/adapters/email"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/outbox"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/server"
	"github.com/countersign-bot/countersign/policy"
)

// notifierChecks connect to the mail server and to each notifier. They send no notice.
func notifierChecks(config server.Config) []check {
	var checks []check
	if mailer := config.Mailer(); mailer != nil {
		checks = append(checks, func(ctx context.Context) []bot.Finding {
			return []bot.Finding{mailServer(ctx, mailer, config.Settings.SMTP.URL.String())}
		})
	}
	for _, name := range slices.Sorted(maps.Keys(config.Settings.Notifiers)) {
		address := &config.Settings.Notifiers[name].URL.URL
		checks = append(checks, func(ctx context.Context) []bot.Finding {
			return []bot.Finding{reach(ctx, "notifiers."+string(name)+".url", address, outbox.CallTimeout)}
		})
	}
	return checks
}

func mailServer(ctx context.Context, mailer *email.Mailer, address string) bot.Finding {
	ctx, cancel := context.WithTimeout(ctx, outbox.CallTimeout)
	defer cancel()
	if err := mailer.Examine(ctx); err != nil {
		return bot.Finding{
			Subject: "smtp", Seen: address + ": " + err.Error(),
			Fix: "check `url`, `username` and `password`; port 465 usually takes smtps://, and port 587 smtp://",
		}
	}
	return bot.Finding{Subject: "smtp", Seen: address + " accepts the connection; no mail was sent"}
}

// unreached finds the groups and people that nothing would tell of a card.
func unreached(rules *policy.Policy) []bot.Finding {
	var faults []bot.Finding
	for _, group := range rules.Unreachable() {
		faults = append(faults, bot.Finding{
			Subject: "groups." + string(group),
			Seen:    "nothing tells this group of its cards and alerts, so it must keep watching the console",
			Fix:     "give it a `channel`, or `notify` (see docs/reference/notices.md)",
		})
	}
	for _, who := range rules.Unaddressed() {
		faults = append(faults, bot.Finding{
			Subject: "people." + string(who),
			Seen:    "is in a group that is notified by e-mail, and has no address",
			Fix:     "give them an `email`",
		})
	}
	return faults
}
