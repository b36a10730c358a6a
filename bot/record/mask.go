package record

import (
	"bytes"
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Masking runs on proposals that are in use, so it copies whatever it changes.

func hasSecrets(p store.Proposal, intent policy.Intent) bool {
	return !bytes.Equal(p.Wording.Secrets.Mask(intent.Args), intent.Args)
}

// mask leaves comments and the note alone: they are masked when they are written.
func (r *Record) mask(intent policy.Intent, secrets policy.Secrets) {
	scrubber := secrets.Scrubber(intent.Args)
	if intent.Call.HTTP != nil {
		request := *intent.Call.HTTP
		request.Path = r.Wording.ShownPath(intent)
		intent.Call.HTTP = &request
	}
	r.scrubTerms(scrubber.Text)
	r.Wording.Readings = nil
	r.Wording.Links = slices.DeleteFunc(slices.Clone(r.Wording.Links), func(link policy.Link) bool {
		return scrubber.Text(link.URL) != link.URL
	})
	if diff := r.Wording.Diff; diff != nil {
		r.Wording.Diff = new(scrubEdit(*diff, scrubber))
	}
	r.Amendments = slices.Clone(r.Amendments)
	for i, amendment := range r.Amendments {
		edits := slices.Clone(amendment.Edits)
		for j, edit := range edits {
			edits[j] = scrubEdit(edit, scrubber)
		}
		r.Amendments[i].Edits = edits
	}
	masked, _ := maskIntent(intent, secrets, scrubber).Freeze() // it was frozen before, and masking leaves valid JSON
	r.Intent = jsontext.Value(masked)
	r.Unverifiable = SecretsMasked
}

// maskAll hides all free text. It is for an altered intent, from which the secrets cannot be read.
func (r *Record) maskAll() {
	r.Claims = store.Claims{}
	r.Result = nil
	r.Answer = ""
	r.Amendments = nil
	r.Wording = policy.Wording{}
	hide := func(string) string { return policy.Mask }
	r.scrubTerms(hide)
	r.scrubRemarks(hide)
}

// scrubTerms cleans the prose that a proposal is admitted with.
func (r *Record) scrubTerms(clean func(string) string) {
	r.Wording.Summary = clean(r.Wording.Summary)
	r.Wording.Button = clean(r.Wording.Button)
	r.Wording.Grants = r.Wording.ScrubbedGrants(clean)
	r.Claims.Session = clean(r.Claims.Session)
	r.Verdict.Reasons = slices.Clone(r.Verdict.Reasons)
	for i, reason := range r.Verdict.Reasons {
		r.Verdict.Reasons[i].Text = clean(reason.Text)
	}
}

// scrubRemarks cleans the prose that is added later.
func (r *Record) scrubRemarks(clean func(string) string) {
	r.Note = clean(r.Note)
	r.Decisions = slices.Clone(r.Decisions)
	for i, decision := range r.Decisions {
		r.Decisions[i].Comment = clean(decision.Comment)
	}
}

func scrubEdit(edit policy.Edit, scrubber policy.Scrubber) policy.Edit {
	return policy.Edit{Path: edit.Path, Before: scrubber.JSON(edit.Before), After: scrubber.JSON(edit.After)}
}

// maskIntent hides the salt too, since with it a secret could be guessed from the digest. Of the call it keeps
// what a card shows: a template can put a secret into the rest in an encoding that no search would find.
func maskIntent(intent policy.Intent, secrets policy.Secrets, scrubber policy.Scrubber) policy.Intent {
	intent.Salt = policy.Mask
	intent.Resource = scrubber.Text(intent.Resource)
	intent.Args = scrubber.JSON(secrets.Mask(intent.Args))
	intent.Facts = scrubber.JSON(intent.Facts)
	intent.Subject = intent.Subject.Scrubbed(scrubber)
	if intent.Question != nil {
		intent.Question = new(intent.Question.Scrubbed(scrubber))
	}
	if intent.Call.HTTP != nil {
		request := *intent.Call.HTTP
		request.Path = scrubber.Text(request.Path)
		if request.Body != "" {
			request.Body = policy.Mask
		}
		request.Headers = maps.Clone(request.Headers)
		for name := range request.Headers {
			request.Headers[name] = policy.Mask
		}
		intent.Call.HTTP = &request
	}
	if intent.Call.Tool != nil {
		tool := *intent.Call.Tool
		tool.Arguments = jsontext.Value(`"` + policy.Mask + `"`)
		intent.Call.Tool = &tool
	}
	return intent
}
