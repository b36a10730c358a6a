package doctor

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// waysIn holds all that decides who can sign in.
type waysIn struct {
	settings *settings.Settings
	rules    *policy.Policy
	keys     []store.Passkey
}

func (w waysIn) examine() []bot.Finding { return slices.Concat(w.address(), w.groups(), w.passkeys()) }

// storedPasskeys returns none if the database is new, or cannot be read. The check of the database says which.
func storedPasskeys(ctx context.Context, loaded *settings.Settings) []store.Passkey {
	archive, err := store.OpenArchive(ctx, loaded.Database, loaded.DataKeys()...)
	if err != nil {
		return nil
	}
	defer archive.Close()
	keys, _ := archive.Passkeys(ctx)
	return keys
}

// address says nothing of a set-up that has no use for passkeys.
func (w waysIn) address() []bot.Finding {
	needed := slices.ContainsFunc(w.keys, store.Passkey.Active) || len(w.lockedOut()) > 0
	if !needed {
		return nil
	}
	party, err := passkey.For(w.settings.Public())
	if err != nil {
		const fix = "set it to the https address at which people open the console, or to http://localhost and the port"
		return []bot.Finding{{Subject: "public_url", Seen: err.Error(), Fix: fix}}
	}
	return []bot.Finding{{Subject: "public_url", Seen: "passkeys work at " + party.Origin}}
}

func (w waysIn) groups() (faults []bot.Finding) {
	for _, group := range w.lockedOut() {
		members, _ := w.rules.Members(group)
		faults = append(faults, bot.Finding{
			Subject: "groups." + string(group),
			Seen:    "nobody in this group has a passkey, a chat account or single sign-on to sign in with",
			Fix: fmt.Sprintf("start the server, run `countersign invite %s`, and have them add a passkey",
				members[0]),
		})
	}
	return faults
}

// lockedOut returns the groups for which nobody can sign in. Each of them lists a member.
func (w waysIn) lockedOut() []policy.GroupName {
	return slices.DeleteFunc(w.rules.GroupNames(), func(group policy.GroupName) bool {
		members, linked := w.rules.Members(group)
		return linked || slices.ContainsFunc(members, w.canSignIn)
	})
}

func (w waysIn) canSignIn(who policy.Principal) bool {
	inChat := slices.ContainsFunc(w.rules.Accounts(who), func(account policy.Account) bool {
		return slices.Contains(w.settings.Platforms(), account.Platform)
	})
	byIssuer := w.settings.OIDC != nil && w.rules.HasEmail(who)
	byPasskey := slices.ContainsFunc(w.keys, func(key store.Passkey) bool {
		return key.Person == who && w.site().Accepts(key)
	})
	return inChat || byIssuer || byPasskey
}

// site is zero if the address allows no passkeys.
func (w waysIn) site() passkey.RelyingParty {
	party, _ := passkey.For(w.settings.Public())
	return party
}

// passkeys reports each one that cannot be used.
func (w waysIn) passkeys() (faults []bot.Finding) {
	for _, key := range w.keys {
		remove := fmt.Sprintf("run `countersign passkeys remove %s`", key.Fingerprint)
		fault := bot.Finding{Subject: "passkey of " + string(key.Person)}
		switch {
		case key.State == store.PasskeyRemoved:
			continue
		case !w.rules.Listed(key.Person):
			fault.Seen = "its person is not in the policy, and it would sign in whoever is given that key next"
			fault.Fix = remove
		case key.State == store.PasskeySuspended:
			fault.Seen = "is suspended since the database was restored"
			fault.Fix = fmt.Sprintf("if it should count, run `countersign passkeys confirm %s`; if not, %s",
				key.Fingerprint, remove)
		case w.site().ID != "" && !w.site().Accepts(key):
			fault.Seen = fmt.Sprintf("was made for %s, and does not work at %s", key.RelyingParty, w.site().ID)
			fault.Fix = "put `public_url` back, or " + remove + " and invite them again"
		default:
			continue
		}
		faults = append(faults, fault)
	}
	return faults
}
