package server

import (
	"github.com/countersign-bot/countersign/adapters/email"
	"github.com/countersign-bot/countersign/adapters/notifier"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// Mailer returns the settings' mail server, or nil.
func (c Config) Mailer() *email.Mailer {
	section := c.Settings.SMTP
	if section == nil {
		return nil
	}
	security := email.StartTLS
	switch {
	case section.URL.Scheme == "smtps":
		security = email.ImplicitTLS
	case section.URL.OnLoopback():
		security = email.Cleartext
	}
	return email.New(email.Config{
		Server: section.URL.Host, Security: security, From: section.From,
		Username: section.Username, Password: section.Password.Reader(), Clock: c.Clock,
	})
}

func (c Config) notifiers() map[policy.NotifierName]bot.Notifier {
	notifiers := map[policy.NotifierName]bot.Notifier{}
	if mailer := c.Mailer(); mailer != nil {
		notifiers[policy.ByMail] = mailer
	}
	for name, section := range c.Settings.Notifiers {
		notifiers[name] = notifier.Webhook{
			URL: &section.URL.URL, Secret: section.Secret.Reader(), Headers: readers(section.Headers),
			Template: section.Template, Clock: c.Clock,
		}
	}
	return notifiers
}
