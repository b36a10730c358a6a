package doctor

import (
	"fmt"
	"slices"

	"github.com/countersign-bot/countersign/bot"
	"github.com/countersign-bot/countersign/bot/passkey"
	"github.com/countersign-bot/countersign/cmd/countersign/internal/settings"
	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// signing checks that the proposals which need a passkey can get one.
func signing(loaded *settings.Settings, rules *policy.Policy, keys []store.Passkey) []bot.Finding {
	const subject = "confirm: passkey"
	groups := rules.SigningGroups()
	if len(groups) == 0 {
		return nil
	}
	site, err := passkey.For(loaded.Public())
	if err != nil {
		return []bot.Finding{{
			Subject: subject,
			Seen:    "proposals that need a signature will wait, because " + err.Error(),
			Fix:     "set `public_url` to the address at which reviewers open the console",
		}}
	}

	var findings []bot.Finding
	for _, group := range groups {
		listed, others := rules.Panel(policy.Verdict{Seats: []policy.GroupName{group}}, "").Candidates(group)
		couldSign := func(key store.Passkey) bool {
			return site.Accepts(key) && (others || slices.Contains(listed, key.Person))
		}
		finding := bot.Finding{Subject: subject, Seen: fmt.Sprintf("there is a passkey that may sign for %s", group)}
		if !slices.ContainsFunc(keys, couldSign) {
			finding.Seen = fmt.Sprintf("nobody in %s has a passkey for %s, so what they must sign will wait", group, site.ID)
			finding.Fix = "run `countersign invite PERSON` for its members, and have them add one"
		}
		findings = append(findings, finding)
	}
	return findings
}
