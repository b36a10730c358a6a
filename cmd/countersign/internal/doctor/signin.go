package doctor

import (
	"context"
	"errors"

	"github.com/countersign-bot/countersign/adapters/console"
	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/policy"
)

// signIn checks single sign-on. The rules are nil if the policy did not load.
func signIn(ctx context.Context, issuer *console.Issuer, rules *policy.Policy) []bot.Finding {
	finding := bot.Finding{Subject: "oidc", Seen: "the issuer accepts the client; its redirect URI must be " + issuer.RedirectURI()}
	if err := issuer.Examine(ctx); errors.Is(err, console.ErrClientRefused) {
		finding.Seen, finding.Fix = err.Error(), "copy `client_id` and `client_secret` from the issuer, and allow that client the authorization code flow"
	} else if err != nil {
		finding.Seen, finding.Fix = cause(err), "check that the issuer is up, and that `issuer` is exactly the one in its /.well-known/openid-configuration"
	}
	findings := []bot.Finding{finding}
	if rules != nil && rules.Emails() == 0 {
		findings = append(findings, bot.Finding{
			Subject: "oidc", Seen: "nobody in the policy has an e-mail address, so nobody can sign in this way", Fix: "give each of `people` their `email`",
		})
	}
	return findings
}
