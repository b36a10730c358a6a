// Package record defines what an auditor gets of a proposal, and splits it into the parts that audit entries
// hold hashes of. The lifecycle writes those hashes and the audit command checks them, both from this one definition.
//
// Stored hashes depend on how a record is masked and encoded. A field that is added must be left out of the
// JSON while it is zero, and the masking of an existing record must not change.
package record

import (
	"errors"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
	"github.com/countersign-bot/countersign/store"
)

// Record is what an auditor gets of a proposal. It lists its own fields, so that a new field of the store is
// never exported unmasked.
type Record struct {
	ID     policy.ID      `json:"id"`
	State  store.State    `json:"state"`
	Digest policy.Digest  `json:"digest"`
	Intent jsontext.Value `json:"intent,omitzero"`
	// Unverifiable says why the digest cannot be recomputed from the intent.
	Unverifiable Obstacle         `json:"unverifiable,omitzero"`
	ErasedAt     time.Time        `json:"erased_at,omitzero"`
	WasFor       policy.Principal `json:"was_for,omitzero"` // on_behalf_of, once the intent is erased

	Wording    policy.Wording    `json:"wording"`
	Claims     store.Claims      `json:"claims,omitzero"`
	Verdict    policy.Verdict    `json:"verdict"`
	Amendments []store.Amendment `json:"amendments,omitempty"`
	Decisions  []store.Decision  `json:"decisions,omitempty"`
	Answer     string            `json:"answer,omitzero"`
	Drawn      bool              `json:"drawn,omitzero"` // for a second look
	Override   store.Override    `json:"override,omitzero"`

	Attempts     []store.Attempt     `json:"attempts,omitempty"`
	Result       jsontext.Value      `json:"result,omitzero"`
	Observations []store.Observation `json:"observations,omitempty"`

	Note         string    `json:"note,omitzero"`
	Supersedes   policy.ID `json:"supersedes,omitzero"`
	SupersededBy policy.ID `json:"superseded_by,omitzero"`
	Undoes       policy.ID `json:"undoes,omitzero"`
	UndoneBy     policy.ID `json:"undone_by,omitzero"`

	// The card that a proposal shares is chosen after its terms are hashed, so only its decisions name that.
	Batch policy.ID `json:"batch,omitzero"`
	Step  int       `json:"step,omitzero"`
}

// Obstacle is why a digest cannot be recomputed.
type Obstacle string

// The obstacles.
const (
	SecretsMasked Obstacle = "secrets_masked"
	Erased        Obstacle = "erased"
	Altered       Obstacle = "altered"
)

// Of returns the proposal's record, without the secrets that its wording names.
func Of(p store.Proposal) Record {
	r := unmasked(p)
	intent, err := p.Thaw()
	switch {
	case errors.Is(err, store.ErrErased):
	case err != nil:
		r.Intent, r.Unverifiable = nil, Altered
		if len(p.Wording.Secrets) > 0 {
			r.maskAll()
		}
	case hasSecrets(p, intent):
		r.mask(intent, p.Wording.Secrets)
		if !p.Covered() { // its note was stored unmasked
			r.scrubRemarks(p.Wording.Secrets.Scrubber(intent.Args).Text)
		}
	}
	return r
}

// unmasked does not read the intent, and shares its slices with the proposal.
func unmasked(p store.Proposal) Record {
	r := Record{
		ID: p.ID, State: p.State, Digest: p.Digest, Intent: jsontext.Value(p.Intent),
		ErasedAt: p.ErasedAt, WasFor: p.WasFor,
		Wording: p.Wording, Claims: p.Claims, Verdict: p.Verdict, Amendments: p.Amendments,
		Decisions: slices.Concat(p.Decisions, p.Closures()), Drawn: p.Drawn(), Override: p.Override, Answer: p.Answer,
		Attempts: p.Attempts, Result: p.Result, Observations: p.Observations,
		Note: p.Note, Supersedes: p.Supersedes, SupersededBy: p.SupersededBy, Undoes: p.Undoes, UndoneBy: p.UndoneBy,
		Batch: p.Batch, Step: p.Step,
	}
	// The gate's own bookkeeping is left out.
	r.Verdict.Charges = nil
	r.Verdict.Shadows = nil
	r.Verdict.Idle = 0
	r.Override.Closure = nil // it is among the decisions
	if p.Erased() {
		r.Intent, r.Unverifiable = nil, Erased
	}
	// A check of the target has no audit entry of its own. It joins the record with the proposal's next entry.
	if covered := p.Coverage.Observations; p.Covered() && covered >= 0 && covered < len(p.Observations) {
		r.Observations = p.Observations[:covered]
	}
	return r
}

// ErasedGround is the text that erasure leaves of a verdict's reason.
func ErasedGround(code string) string { return "Its ground was " + code + "." }
