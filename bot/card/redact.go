package card

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Redact hides what the policy has declared secret since the proposal was made.
func (b Builder) Redact(p store.Proposal) store.Proposal {
	added := b.addedSecrets(p)
	if len(added) == 0 {
		return p
	}
	intent, _ := p.Thaw() // an altered intent is not shown at all
	scrubber := added.Scrubber(intent.Args)
	p.Amendments = slices.Clone(p.Amendments)
	for i := range p.Amendments {
		p.Amendments[i].Edits = added.MaskEdits(p.Amendments[i].Edits)
	}
	p.Wording.Readings = nil
	p.Wording.Diff = nil
	p.Wording.FactChanges = nil
	p.Wording.Links = nil // one may hold the secret in a form that no search would find
	p.Wording.Secrets = slices.Concat(p.Wording.Secrets, added)
	p.Wording.Summary = scrubber.Text(p.Wording.Summary)
	p.Wording.Button = scrubber.Text(p.Wording.Button)
	p.Wording.Grants = p.Wording.ScrubbedGrants(scrubber.Text)
	p.Wording.MaskedPath = scrubber.Text(p.Wording.MaskedPath)
	p.Claims = ScrubClaims(p.Claims, scrubber)
	p.Result = scrubber.JSON(p.Result)
	p.Seen = scrubber.JSON(p.Seen)
	p.Note = scrubber.Text(p.Note)
	p.Answer = scrubber.Text(p.Answer)
	p.Decisions = slices.Clone(p.Decisions)
	for i := range p.Decisions {
		p.Decisions[i].Comment = scrubber.Text(p.Decisions[i].Comment)
	}
	return p
}

func (b Builder) addedSecrets(p store.Proposal) policy.Secrets {
	return slices.DeleteFunc(b.Policy.Secrets(p.Action), func(path string) bool {
		return slices.Contains(p.Wording.Secrets, path)
	})
}

const maxHeadline = 200

// Headline names a proposal in an alert. Alerts are written inside a transaction, where masking would be too
// slow. So if the summary may quote something that has since become secret, Headline gives only the action.
func (b Builder) Headline(p store.Proposal) string {
	if len(b.addedSecrets(p)) > 0 {
		return "Run " + string(p.Action)
	}
	start := fmt.Sprintf("%.*s", maxHeadline+1, p.Wording.Summary)
	return clip(strings.ReplaceAll(start, "\n", " "), maxHeadline)
}

// ScrubClaims keeps an agent from quoting a secret argument in its own words.
func ScrubClaims(claims store.Claims, secrets policy.Scrubber) store.Claims {
	claims.Why = secrets.Text(claims.Why)
	claims.Doubts = slices.Clone(claims.Doubts)
	claims.Evidence = slices.Clone(claims.Evidence)
	for i, doubt := range claims.Doubts {
		claims.Doubts[i] = secrets.Text(doubt)
	}
	for i, evidence := range claims.Evidence {
		claims.Evidence[i] = store.Evidence{Title: secrets.Text(evidence.Title), URL: secrets.Text(evidence.URL)}
	}
	return claims
}
