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
	findings := []bot.Finding{examineIssuer(ctx, issuer)}
	if rules != nil && rules.Emails() == 0 {
		findings = append(findings, bot.Finding{
			Subject: "oidc",
			Seen:    "nobody in the policy has an e-mail address, so nobody can sign in this way",
			Fix:     "give each of `people` their `email`",
		})
	}
	return findings
}

func examineIssuer(ctx context.Context, issuer *console.Issuer) bot.Finding {
	finding := bot.Finding{Subject: "oidc"}
	err := issuer.Examine(ctx)
	switch {
	case err == nil:
		finding.Seen = "the issuer has no objection to the client; its redirect URI must be " + issuer.RedirectURI()
	case errors.Is(err, console.ErrClientRefused):
		finding.Seen = err.Error()
		finding.Fix = "copy `client_id` and `client_secret` from the issuer, " +
			"and allow that client the authorization code flow"
	case errors.Is(err, console.ErrRedirectRefused):
		finding.Seen = err.Error()
		finding.Fix = "register " + issuer.RedirectURI() + " for the client, or correct `public_url`"
	default:
		finding.Seen = cause(err)
		finding.Fix = "check that the issuer is up, " +
			"and that `issuer` is exactly the one in its /.well-known/openid-configuration"
	}
	return finding
}
