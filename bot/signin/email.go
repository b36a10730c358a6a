package signin

import (
	"context"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/internal/engine"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// byOIDC marks the audit entries of sign-ins through the issuer.
const byOIDC = "oidc"

var (
	errUnverifiedEmail = policy.Refuse("unverified_email",
		"Your identity provider does not say that your e-mail address is verified. "+
			"With Microsoft Entra ID, an administrator must add the optional claims "+
			"email and xms_edov to the ID token.")
	errUnknownEmail = policy.Refuse("unknown_email", "Nobody under people in the policy has your e-mail address.")
)

// AdmitByEmail returns the person whose verified address it is, or a [bot.NotAdmittedError]. Either is audited.
func (s *Service) AdmitByEmail(ctx context.Context, email bot.Email) (policy.Principal, error) {
	return engine.Under(s.Policies, func(snap *engine.Snapshot) (policy.Principal, error) {
		who, refusal := holderOf(ctx, snap, email)
		if refusal == nil {
			entry := store.Entry{Event: store.EventSignedIn, By: who.Who, Groups: who.Groups, Codes: []string{byOIDC}}
			return who.Who, snap.Records.Audit(ctx, entry)
		}
		entry := who.Refused(refusal).Entry()
		entry.Codes = append(entry.Codes, byOIDC)
		if err := snap.Records.Audit(ctx, entry); err != nil {
			return "", err
		}
		return "", bot.NotAdmittedError{Refusal: refusal}
	})
}

func holderOf(ctx context.Context, snap *engine.Snapshot, email bot.Email) (engine.Person, *policy.Refusal) {
	listed := snap.Policy.ByEmail(email.Address)
	switch {
	case !email.Verified:
		return engine.Person{}, errUnverifiedEmail
	case listed == "":
		return engine.Person{}, errUnknownEmail
	}
	who := snap.Directory.Viewer(ctx, policy.Account{Platform: policy.Console, ID: string(listed)})
	return who, snap.Access.CheckMember(who)
}
