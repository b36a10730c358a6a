package store

import (
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/countersign-bot/countersign/policy"
)

// The terms and the progress of a proposal with secrets may quote one: in a claim, a rule's message or a target's
// reply, or from before the argument was declared secret. So their content is encrypted like the intent, in the
// field Encrypted. Names, codes and times stay readable, as they do after erasure.

type termsContent struct {
	Wording    policy.Wording  `json:"wording"`
	Claims     Claims          `json:"claims,omitzero"`
	Reasons    []policy.Reason `json:"reasons,omitempty"`
	Amendments []Amendment     `json:"amendments,omitempty"`
}

func (t *Terms) takeContent() termsContent {
	content := termsContent{t.Wording, t.Claims, t.Verdict.Reasons, t.Amendments}
	t.Wording = policy.Wording{Reversibility: t.Wording.Reversibility, Secrets: t.Wording.Secrets}
	t.Claims = Claims{}
	t.Verdict.Reasons = convert(t.Verdict.Reasons, func(r policy.Reason) policy.Reason {
		return policy.Reason{Cause: r.Cause, Rule: r.Rule}
	})
	t.Amendments = convert(t.Amendments, func(a Amendment) Amendment { return Amendment{By: a.By} })
	return content
}

func (t *Terms) putContent(c termsContent) {
	t.Wording = c.Wording
	t.Claims = c.Claims
	t.Verdict.Reasons = c.Reasons
	t.Amendments = c.Amendments
}

type progressContent struct {
	Result jsontext.Value `json:"result,omitzero"`
	Seen   jsontext.Value `json:"seen,omitzero"`
	Note   string         `json:"note,omitzero"`
	Answer string         `json:"answer,omitzero"`
	// Comments has one for each decision, and then for each closure.
	Comments []string `json:"comments,omitempty"`
}

// comments returns pointers to the comments. It first copies the decisions, which other values may share.
func (p *Progress) comments() (comments []*string) {
	p.Decisions = slices.Clone(p.Decisions)
	for i := range p.Decisions {
		comments = append(comments, &p.Decisions[i].Comment)
	}
	for _, closure := range []**Decision{&p.Override.Closure, &p.SecondLook.Closure} {
		if *closure != nil {
			*closure = new(**closure)
			comments = append(comments, &(*closure).Comment)
		}
	}
	return comments
}

func (p *Progress) takeContent() progressContent {
	content := progressContent{Result: p.Result, Seen: p.Seen, Note: p.Note, Answer: p.Answer}
	p.Result = nil
	p.Seen = nil
	p.Note = ""
	p.Answer = ""
	for _, comment := range p.comments() {
		content.Comments = append(content.Comments, *comment)
		*comment = ""
	}
	return content
}

func (p *Progress) putContent(c progressContent) {
	p.Result = c.Result
	p.Seen = c.Seen
	p.Note = c.Note
	p.Answer = c.Answer
	for i, comment := range p.comments() {
		if i < len(c.Comments) {
			*comment = c.Comments[i]
		}
	}
}

// changedRow holds a proposal's changing columns, under the key that the rest of its row has.
func (k *keyring) changedRow(p Proposal) (proposalRow, error) {
	if p.keyID == "" || p.Erased() {
		return changedRow(p)
	}
	if err := k.encryptProgress(&p); err != nil {
		return proposalRow{}, err
	}
	return changedRow(p)
}

// newRow holds a whole proposal. One with secrets that has no key yet is marked for the first process that has one.
func (k *keyring) newRow(p Proposal) (row proposalRow, err error) {
	if p.keyID == "" {
		row, err = newRow(p)
		row.KeyID.Valid = len(p.Wording.Secrets) > 0
		return row, err
	}
	if err := k.encryptProgress(&p); err != nil {
		return row, err
	}
	if p.EncryptedTerms, err = encryptJSON(k, p.keyID, p.Terms.takeContent(), "terms of "+string(p.ID)); err != nil {
		return row, err
	}
	key, _ := k.find(p.keyID) // it has just been used
	p.Intent = policy.Frozen(key.encrypt(string(p.Intent), string(p.ID)))
	row, err = newRow(p)
	row.KeyID = sql.NullString{String: p.keyID, Valid: true}
	return row, err
}

func (k *keyring) encryptProgress(p *Proposal) (err error) {
	p.EncryptedProgress, err = encryptJSON(k, p.keyID, p.Progress.takeContent(), "progress of "+string(p.ID))
	return err
}

// proposal decodes a row, and decrypts what it must.
func (k *keyring) proposal(row proposalRow) (p Proposal, err error) {
	if row.Intent, err = k.decrypt(row.Intent, row.ID); err != nil {
		return Proposal{}, unavailable(err)
	}
	p, err = row.proposal()
	if err != nil || p.EncryptedTerms == "" {
		return p, err
	}
	terms, termsErr := decryptJSON[termsContent](k, p.EncryptedTerms, "terms of "+row.ID)
	progress, progressErr := decryptJSON[progressContent](k, p.EncryptedProgress, "progress of "+row.ID)
	if err := errors.Join(termsErr, progressErr); err != nil {
		return Proposal{}, fmt.Errorf("proposal %s %w", row.ID, err)
	}
	p.keyID = keyOf(p.EncryptedTerms)
	p.EncryptedTerms, p.EncryptedProgress = "", ""
	p.Terms.putContent(terms)
	p.Progress.putContent(progress)
	return p, nil
}

func encryptJSON[Content any](k *keyring, keyID string, content Content, record string) (string, error) {
	key, err := k.find(keyID)
	if err != nil {
		return "", err
	}
	text, err := json.Marshal(content)
	return key.encrypt(string(text), record), err
}

func decryptJSON[Content any](k *keyring, stored, record string) (content Content, err error) {
	text, err := k.decrypt(stored, record)
	if err != nil {
		return content, unavailable(err)
	}
	if text == stored || json.Unmarshal([]byte(text), &content) != nil {
		return content, ErrDamaged
	}
	return content, nil
}
